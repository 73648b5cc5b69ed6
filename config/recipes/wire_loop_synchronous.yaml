# The wire loop's baseline: look, take one straight step, and stop.
extends: wire_loop_polar_3
environment: {options: {actions: straight, asynchronous: false, beta: 0.5}}
