# Three parts go into fixtures that no straight push would seat them in. docs/assembly.md explains it.
format: 1

arm:
  model: ur5e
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

# Each fixture is drawn in its part's frame, and reaches 12 mm below it.
targets:
  lip:
    mesh: assembly/lip.stl
    units: mm
    pose: {xyz: [0.31, 0.2, 0.012]}
    slots: [{part: flange, first: {xyz: [0, 0, 0]}, policy: assembly/lip}]
  hook:
    mesh: assembly/hook.stl
    units: mm
    pose: {xyz: [0.45, 0.2, 0.012]}
    slots: [{part: cleat, first: {xyz: [0, 0, 0]}, policy: assembly/hook}]
  stud:
    mesh: assembly/stud.stl
    units: mm
    pose: {xyz: [0.59, 0.2, 0.012]}
    slots: [{part: clamp, first: {xyz: [0, 0, 0]}, policy: assembly/stud}]

jobs:
  1: {flange: lip, cleat: hook, clamp: stud}

# These flat parts cannot be turned over by way of an edge.
simulation: {presented: true}
