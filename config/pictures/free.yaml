# For a camera whose place is not known: upright views from anywhere above the table.
extends: default
detector: large
camera: {distance: [3, 6], tilt: [0, 1.2], roll: [-0.4, 0.4]}
# With the distance unknown, size tells nothing, and small parts need pictures from close by too.
objects: {balance: parts, length: [0.35, 1], distractors: 0.25}
scatter: {objects: 14}
surfaces: {greys: 0.75, metal: 0.45, metalness: [0.2, 0.9], dark: 0.3, camouflaged: 0.05, bold: 0.1}
light: {lamps: 4, diffuse: [0.1, 0.5], shadow: [0.7, 1], brightness: [0.8, 1.6]}
noise: {exposure: [0.3, 0.6], grain: [0.01, 0.05], specks: null}
labels: {min_visible: 0.4}
