# How MoveIt plans a move's free section. The robot and the scene come from the cell file.
# docs/moveit.md explains each key.

# Take the direct way or an arch over the table if MoveIt finds it free. If false, OMPL plans all.
simple_ways_first: true

planning_time: 3.0  # seconds, for all attempts together
attempts: 3  # the path that is quickest to travel is taken
resolution: 0.02  # radians, summed over the joints, between the postures that OMPL checks

# One entry of `planner_configs`, as in MoveIt's ompl_planning.yaml.
ompl:
  type: geometric::RRTConnect
  range: 1.0
