# The default cell, where a learned policy picks a block. docs/reuse.md explains it.
format: 1

arm:
  model: ur5e
  # Tool down, 0.15 m above the targets, out of the camera's way.
  home: [0.1258, -1.5506, 2.0069, -2.0271, -1.5708, 0.1258]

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
  a: {x: 0.39, y: 0.15}
  b: {x: 0.51, y: 0.15}
  c: {x: 0.27, y: 0.15}
  d: {x: 0.63, y: 0.15}

bundle: tray_job/bundle
parts:
  housing: {policy: blocks}
jobs:
  1: {housing: a}
