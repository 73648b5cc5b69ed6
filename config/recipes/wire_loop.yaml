# Lead a loop along any wire, from pictures. The shipped policy was trained by this recipe.
environment:
  id: cell/WireLoop-v0
  options:
    actions: polar
    degree: 3
    turn_lag: 0.008
    lead: 0.03
    pixels: 40
    reward: pace
    caution: 0.005
    drills: 0.9
    speed: 0.08
    latency: [0.01, 0.2]
steps: 80000
updates_after: 500
agent: {discount: 0.8, target_entropy: -1.5}
network: {perception: {}}
replay: {batch: 128, her: null}
collection: {random_steps: 500, noise_correlation: 0, stepping_stones: 0}
evaluation: {every: 20000, episodes: 20}
