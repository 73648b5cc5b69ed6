# SAC with HER as in chapter 5 of Horváth's thesis, with none of the default recipe's additions.
environment: {id: PandaPush-v3}
steps: 500000
updates_per_step: 1
updates_after: 100
agent:
  discount: 0.95
  learning_rate: 0.001
  final_learning_rate: 1
  target_rate: 0.005
  critics: 2
  pessimistic: true
  bound_targets: false
  actor_every: 1
  temperature: 0.1
  target_entropy: null
  entropy_in_target: true
  action_noise: 0.1
  saturation_penalty: 0
network: {hidden: [256, 256, 256], layer_norm: false, normalise: false, goal_offset: false}
replay:
  batch: 256
  her: {strategy: final, goals: 4, skip_unmoved: false, resting: 1}
collection: {random_steps: 1000, noise_correlation: 0, stepping_stones: 0}
evaluation: {episodes: 100}
