# Lead a loop along a wire, from images, in cubic Bézier curves with polar control points.
environment:
  id: cell/WireLoop-v0
  options: {actions: polar, degree: 3}
steps: 100000
agent: {discount: 0.9}
replay: {capacity: 100000, batch: 64, her: null}
collection: {noise_correlation: 0.3, stepping_stones: 0}
evaluation: {every: 5000, episodes: 20}
