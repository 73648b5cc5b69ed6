# S2R-ObjDet's best zero-shot recipe (Horváth 2024, section 3.7.1).
# The thesis gives no value where a line says "chosen".
format: 1

image: {width: [640, 1300], height: [640, 1300]}

grid:
  size: 2
  spacing: 1.7  # chosen
  disturbance: [0.1, 0.1, 0]

objects:
  balance: parts
  distractors: equal
  distractor_shapes: cuboids
  empty: equal
  rotation: {}
  height: 0.2  # chosen

gravity: {}

camera:
  field_of_view: 0.7854
  tilt: [-0.17, 0.17]
  roll: 0
  distance: [4, 7]  # chosen
  keep_in_view: true

# Generated patterns stand in for the thesis's three collections of textures.
surfaces:
  colours: any
  textured: 0.8
  bold: 1
  contrast: 1
  texture_size: [0.1, 1]  # chosen
  gloss: 0.05
  metal: 0
  camouflaged: 0

# Chosen to be like PyBullet's: one white light that stays in place and casts no shadow.
light: {azimuth: 2.6, elevation: 1.1, diffuse: 0.65, brightness: 1, tint: 0, shadow: 0}

noise:
  pepper_and_salt:
    probability: 1
    share: [0.01, 0.1]  # chosen
  blur:
    probability: 0.5
    sigma: [0.8, 2]  # chosen
  uneven_light: false
  grain: null
  specks: null
