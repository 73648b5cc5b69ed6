# Hierarchical Actor-Critic on FetchPickAndPlace: two levels, for 5,500 episodes.
extends: fetch_pick_and_place
steps: 275000
hierarchy: {}
