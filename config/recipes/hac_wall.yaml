# Lift a block over a wall, in 1,000 episodes. With transfer.folder set to a run of
# hac_pick_and_place it starts from that run's lower level, and otherwise from scratch.
extends: hac_pick_and_place
environment: {id: cell/FetchPickAndPlaceWall-v0}
steps: 50000
hierarchy: {updates_per_step: 2}
