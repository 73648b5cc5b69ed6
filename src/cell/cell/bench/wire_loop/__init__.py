"""The wire loop: a policy in its game and in the cell, and the studies of how to learn it."""
