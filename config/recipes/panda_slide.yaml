# Strike a puck so that it slides to a goal beyond the arm's reach.
extends: panda_push
environment: {id: PandaSlide-v3}
steps: 500000
