# Push a block to a goal on the table. It must still be there at the last step.
environment: {id: FetchPush-v4}
steps: 200000
replay:
  # As for the Panda, but the scene is alike on both sides of y = 0.749 m.
  mirror:
    observation: [[1, 0.749], [4, 0.749], 7, 11, 13, 15, 17, 19, 21]
    achieved_goal: [[1, 0.749]]
    desired_goal: [[1, 0.749]]
    action: [1]
