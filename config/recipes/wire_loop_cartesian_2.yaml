# The wire loop in quadratic Bézier curves with Cartesian control points.
extends: wire_loop_polar_3
environment: {options: {actions: cartesian, degree: 2}}
