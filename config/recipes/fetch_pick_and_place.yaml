# Carry a block to a goal that is in the air half the time, and hold it there.
extends: fetch_push
environment: {id: FetchPickAndPlace-v4}
steps: 300000
