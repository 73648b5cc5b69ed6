# Three machined parts go from the table into the pockets of a tray. docs/trays.md explains it.
format: 1

arm:
  model: ur5e
  home: [0.1258, -1.5506, 2.0069, -2.0271, -1.5708, 0.1258]

tool:
  mass: 1.1
  finger: [0.012, 0.02, 0.075]
  pad: [0.01, 0.03]
  finger_meshes: {left: tray_job/left_finger.stl, right: tray_job/right_finger.stl, units: mm}

camera:
  mount: fixed
  pose: {xyz: [0.45, -0.15, 0.85], rpy: [3.14159265, 0.0, 1.57079633]}
  focal_length: 1150

table: {x: [-0.25, 0.95], y: [-0.65, 0.65], height: 0.0}
workspace: {x: [0.1, 0.85], y: [-0.55, 0.55], z: [0.0, 0.6]}
obstacles:
  camera_body: {xyz: [0.45, -0.15, 0.88], size: [0.04, 0.1, 0.05]}

pick_region: {x: [0.3, 0.6], y: [-0.35, 0.05]}

targets:
  tray:
    mesh: tray_job/tray.stl
    units: mm
    # Three corners of its top, and where `cell touch tray` would find them.
    marks: [[0, 0, 0.01], [0.17, 0, 0.01], [0, 0.23, 0.01]]
    touched: [[0.37, 0.12, 0.01], [0.53979, 0.1285, 0.01], [0.3585, 0.34971, 0.01]]
    slots:
      - {part: housing, first: {xyz: [0.045, 0.04, 0.005]}, count: [2, 1], pitch: [0.08, 0]}
      - {part: fork, first: {xyz: [0.045, 0.115, 0.005]}, count: [2, 1], pitch: [0.08, 0]}
      - {part: link, first: {xyz: [0.045, 0.19, 0.005]}, count: [2, 1], pitch: [0.08, 0]}

# Taught from the STL files beside it.
bundle: tray_job/bundle

jobs:
  1: {housing: tray, fork: tray, link: tray}
