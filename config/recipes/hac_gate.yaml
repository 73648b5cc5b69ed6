# Push a block onto a switch that removes a barrier, and then to its goal.
extends: hac_gap
environment: {id: cell/FetchPushGate-v0}
hierarchy: {top_only: [gate]}
