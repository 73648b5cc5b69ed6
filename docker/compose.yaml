# docker compose -f docker/compose.yaml up simulation
# ROBOT=ur5e ROBOT_IP=192.168.1.10 ARGUMENTS="config:=my_cell.yaml" \
#     docker compose -f docker/compose.yaml up hardware
# docker compose -f docker/compose.yaml exec hardware /opt/cell/cell doctor
name: cell

x-common: &common
  # Bundles, cell files and calibrations. Relative paths in the container start here.
  volumes: ["${CELL_DATA:-.}:/data"]
  # Each process takes 8 MB for Fast DDS, and Docker's default is 64 MB in all.
  shm_size: 1gb
  stop_grace_period: 40s

services:
  simulation:
    <<: *common
    image: cell
    build: &run {context: .., dockerfile: docker/Dockerfile, target: run}
    network_mode: none
    command: ros2 launch cell bringup.launch.py ${ARGUMENTS:-}

  hardware:
    <<: *common
    profiles: [hardware]
    image: cell
    build: *run
    # A UR connects back to its driver. ROS discovery still stays on this machine.
    network_mode: host
    # Fast DDS takes processes on one network for users of one shared memory.
    ipc: host
    volumes: ["${CELL_DATA:-.}:/data", "/dev:/dev"]
    # Video, USB serial and raw USB devices.
    device_cgroup_rules: ["c 81:* rmw", "c 188:* rmw", "c 189:* rmw"]
    ulimits: {rtprio: 99, memlock: -1}
    # With no value, launch refuses the argument and nothing starts.
    command: >-
      ros2 launch cell bringup.launch.py robot:=${ROBOT:-} robot_ip:=${ROBOT_IP:-} ${ARGUMENTS:-}

  dev:
    <<: *common
    profiles: [dev]
    image: cell-dev
    build: {<<: *run, target: dev}
    # The checkout is live, and the image's prepared environment lies over its own.
    volumes: ["..:/opt/cell", "environment:/opt/cell/.cell"]
    stdin_open: true
    tty: true

volumes:
  environment:
