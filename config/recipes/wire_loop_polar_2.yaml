# The wire loop in quadratic Bézier curves with polar control points.
extends: wire_loop_polar_3
environment: {options: {actions: polar, degree: 2}}
