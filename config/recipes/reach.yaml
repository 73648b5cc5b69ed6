# A point moves to a goal in a plane. It trains in seconds, to try the tools on.
environment: {id: cell/PointReach-v0}
steps: 2000
updates_per_step: 1
updates_after: 200
agent: {learning_rate: 0.003, discount: 0.9}
network: {hidden: [32, 32]}
replay: {capacity: 10000, batch: 64}
collection: {random_steps: 200}
evaluation: {every: 500, episodes: 20}
