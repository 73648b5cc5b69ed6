# Hierarchical Actor-Critic on FetchPickAndPlace: two levels, for 4,000 episodes.
extends: fetch_pick_and_place
steps: 200000
hierarchy: {}
