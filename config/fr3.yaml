# A Franka FR3 with the Franka Hand, and a camera fixed above the pick region.
# Metres and radians in fr3_link0. docs/configuration.md lists every key.
format: 1

arm:
  model: fr3
  # Tool down, 0.15 m above the targets, out of the camera's way.
  home: [0.3976, 0.2314, 0.0, -2.2465, 0.0, 2.4779, 0.0]

tool:
  driver: franka_hand
  # fr3_hand is turned by -45 degrees and closes along its y. A tool here closes along its x.
  mount: {xyz: [0.0, 0.0, 0.0], rpy: [0.0, 0.0, 0.78539816]}
  mass: 0.73
  stroke: 0.08
  speed: 0.1
  body: [0.208, 0.064, 0.066]
  # As wide as the pad, and as thick as the finger is at its root.
  finger: [0.026, 0.018, 0.047]

# The hand's body is wide, and passes 48 mm above the table. Keep anything taller than this away.
perception: {stranger_height: 0.045}

camera:
  mount: fixed
  pose: {xyz: [0.5, -0.15, 0.85], rpy: [3.14159265, 0.0, 1.57079633]}
  focal_length: 1150

table: {x: [-0.25, 0.95], y: [-0.65, 0.65], height: 0.0}
workspace: {x: [0.1, 0.85], y: [-0.55, 0.55], z: [0.0, 0.6]}
obstacles:
  camera_body: {xyz: [0.5, -0.15, 0.88], size: [0.04, 0.1, 0.05]}

pick_region: {x: [0.35, 0.65], y: [-0.35, 0.05]}

targets:
  a: {x: 0.44, y: 0.15}
  b: {x: 0.56, y: 0.15}
  c: {x: 0.32, y: 0.15}
  d: {x: 0.68, y: 0.15}
  e: {x: 0.44, y: 0.27}
  f: {x: 0.56, y: 0.27}
  g: {x: 0.32, y: 0.27}
  h: {x: 0.68, y: 0.27}
