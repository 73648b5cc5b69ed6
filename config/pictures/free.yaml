# The default pictures from anywhere above the table, for a camera whose place is not known.
extends: default
camera: {}
labels: {min_visible: 0.25}
