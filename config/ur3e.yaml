# A UR3e, with a camera fixed above a pick region that its short reach covers.
# Metres and radians in base_link. docs/configuration.md lists every key.
format: 1

arm:
  model: ur3e
  # Tool down, 0.12 m above the targets, out of the camera's way.
  home: [0.2728, -1.3639, 1.4254, -1.6323, -1.5708, 0.2728]

camera:
  mount: fixed
  pose: {xyz: [0.33, -0.13, 0.85], rpy: [3.14159265, 0.0, 1.57079633]}
  focal_length: 1150

table: {x: [-0.25, 0.95], y: [-0.65, 0.65], height: 0.0}
workspace: {x: [0.05, 0.6], y: [-0.45, 0.45], z: [0.0, 0.45]}
obstacles:
  camera_body: {xyz: [0.33, -0.13, 0.88], size: [0.04, 0.1, 0.05]}

pick_region: {x: [0.21, 0.46], y: [-0.29, 0.03]}

targets:
  a: {x: 0.34, y: 0.17}
  b: {x: 0.46, y: 0.17}
  c: {x: 0.22, y: 0.17}
  d: {x: 0.34, y: 0.29}
  e: {x: 0.22, y: 0.29}
  f: {x: 0.1, y: 0.29}
