# Push a block round a gap, in 1,000 episodes. To transfer, name a run of hac_push.
extends: hac_push
environment: {id: cell/FetchPushGap-v0}
hierarchy: {updates_per_step: 2}
