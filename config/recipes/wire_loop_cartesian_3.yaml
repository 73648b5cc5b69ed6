# The wire loop in cubic Bézier curves with Cartesian control points.
extends: wire_loop_polar_3
environment: {options: {actions: cartesian, degree: 3}}
