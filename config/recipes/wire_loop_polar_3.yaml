# One wire on one rig, with the reward of Bitter's thesis, in cubic curves with polar control points.
extends: wire_loop
environment:
  options:
    wire: 0
    reward: checkpoints
    caution: 0
    drills: 0
    speed: 0.05
    latency: [0.01, 0.15]
    appearance: {colour: 0, light: 0}
steps: 6000
updates_per_step: 2
updates_after: 100
agent: {target_entropy: -1}
network:
  perception: {examples: 20000, epochs: 8, shuffle_colours: false}
replay: {batch: 64}
collection: {random_steps: 100}
evaluation: {every: 500, episodes: 10}
