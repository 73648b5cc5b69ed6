# Roll a ball round a wall to a goal.
environment:
  id: cell/PointMazeWall-v0
  reward_offset: -1  # from 0 and 1 to the -1 and 0 of the other tasks
  hold: 5            # a step lasts 10 ms, too short for one action to matter
steps: 100000
updates_per_step: 1
agent: {discount: 0.98}
