# Hierarchical Actor-Critic on FetchPush: two levels, for 2,000 episodes.
extends: fetch_push
steps: 100000
hierarchy: {}
