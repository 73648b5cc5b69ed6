"""The wire loop: a policy in its game and in the cell, and the studies of how to learn it."""

STOP = 0.1
"""The share of the speed limit below which the loop counts as stopped."""
