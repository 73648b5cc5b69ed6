# Lift a block onto a second table.
extends: hac_wall
environment: {id: cell/FetchPickAndPlaceTable-v0}
