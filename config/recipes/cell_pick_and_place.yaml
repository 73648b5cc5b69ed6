# FetchPickAndPlace without velocities and with a two-state gripper, for the cell's policy node.
extends: fetch_pick_and_place
environment: {wrappers: ["cell_learn.environments.fetch.as_in_the_cell:AsInTheCell"]}
steps: 200000
replay:
  mirror: {observation: [1, 4, 7], achieved_goal: [1], desired_goal: [1]}
