# Strike a puck so that it comes to rest at a goal beyond the arm's reach.
extends: fetch_push
environment: {id: FetchSlide-v4}
steps: 300000
agent: {discount: 0.98}
