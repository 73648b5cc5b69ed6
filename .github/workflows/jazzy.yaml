name: Jazzy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Make room for ROS and PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - name: Build the development image, on top of the run image
        run: docker build -f docker/Dockerfile --target dev -t cell-dev .
      # The image has no real photographs, no Gazebo and none of Franka's packages.
      # Any other skipped test fails, be it of launch, MoveIt, ros2_control or cv_bridge.
      - name: Lint, types and tests, under launch_pytest
        run: >-
          docker run --rm --shm-size 1g
          --env "PYTEST_ADDOPTS=--may-skip=CELL_REAL_DATA|CELL_GAZEBO|Gazebo|franka_"
          cell-dev .ci/run
