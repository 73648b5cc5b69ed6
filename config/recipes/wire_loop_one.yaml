# One wire in as few episodes as may be: a denser reward, and no time spent on random actions.
extends: wire_loop_polar_3
environment: {options: {reward: pace}}
steps: 5000
updates_per_step: 4
updates_after: 15
agent: {temperature: 0.03}
collection: {random_steps: 15}
