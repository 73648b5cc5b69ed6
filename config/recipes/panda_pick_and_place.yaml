# Carry a cube to a goal that is mostly in the air.
extends: panda_push
environment: {id: PandaPickAndPlace-v3}
steps: 160000
replay:
  mirror: {observation: [1, 4, 8, 10, 12, 14, 16, 18]}  # the fingers' gap is column 6
