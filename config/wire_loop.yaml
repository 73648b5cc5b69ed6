# The arm leads a loop along a wire, by a learned policy. docs/wire-loop.md explains it.
format: 1

arm:
  model: ur5e
  # Tool down and above the reset plane, with the wrist in the middle of its range.
  home: [-0.75, -1.45, 1.85, -1.9708, -1.5708, 0.0]

# The loop: two thin fingers 40 mm apart, on a stem that leans back past the camera.
tool:
  stroke: 0.04
  finger: [0.004, 0.004, 0.03]
  body: [0.048, 0.004, 0.004]
  mount: {xyz: [0.0, 0.045, 0.126]}
  bracket: {xyz: [0.0, -0.0225, -0.063], rpy: [-0.343, 0.0, 0.0], size: [0.004, 0.004, 0.13]}
  mass: 0.3

camera:
  mount: wrist
  pose: {xyz: [0.0, 0.03, 0.035], rpy: [0.349066, 0.0, 3.14159265]}
  width: 64
  height: 64
  focal_length: 61

table: {x: [-0.25, 0.95], y: [-0.65, 0.65], height: 0.0}
workspace: {x: [0.1, 0.85], y: [-0.6, 0.55], z: [0.0, 0.6]}

wire_loop:
  policy: wire_loop
  region: {x: [0.22, 0.78], y: [-0.45, 0.35]}
  height: 0.05
  start: [0.48, -0.3, 1.5708]
  goal: [0.48, 0.15]

# The force that counts as a touch.
grasping: {seating_force: 6}
