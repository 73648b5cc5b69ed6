# The default cell, but with the camera on the wrist.
# Metres and radians in base_link. docs/configuration.md lists every key.
format: 1

arm:
  model: ur5e
  # Tool down, 0.15 m above the targets.
  home: [0.1258, -1.5506, 2.0069, -2.0271, -1.5708, 0.1258]
  # The camera 0.56 m above the middle of the pick region.
  view: [-0.7169, -1.7623, 1.3702, -1.1787, -1.5708, -0.7169]

camera:
  mount: wrist
  pose: {xyz: [0.0, -0.075, 0.07]}  # in tool0: beside the gripper, with the fingers out of sight
  focal_length: 740

table: {x: [-0.25, 0.95], y: [-0.65, 0.65], height: 0.0}
workspace: {x: [0.1, 0.85], y: [-0.55, 0.55], z: [0.0, 0.6]}

pick_region: {x: [0.3, 0.6], y: [-0.35, 0.05]}

targets:
  a: {x: 0.39, y: 0.15}
  b: {x: 0.51, y: 0.15}
  c: {x: 0.27, y: 0.15}
  d: {x: 0.63, y: 0.15}
  e: {x: 0.39, y: 0.27}
  f: {x: 0.51, y: 0.27}
  g: {x: 0.27, y: 0.27}
  h: {x: 0.63, y: 0.27}
