# Push a cube to a goal on the table. Settings that are not given are the defaults.
environment: {id: PandaPush-v3}
steps: 100000
network: {tool_position: 0}
replay:
  # The scene is alike on both sides of y = 0. These are the columns that change sign across it:
  # positions and velocities along y, and angles and angular velocities about x and z.
  mirror:
    observation: [1, 4, 7, 9, 11, 13, 15, 17]
    achieved_goal: [1]
    desired_goal: [1]
    action: [1]
