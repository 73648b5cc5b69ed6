"""The reach task's numbers, which hold for the arm that shows it and for the one that learns."""

MAX_STEPS = 50
MAX_ACTION = 0.1
"""Of a joint in one step, rad."""
START_SPREAD = 0.5
"""Each joint starts up to this far from home, rad."""
ARRIVED = 0.02
"""Metres from the goal."""
GOALS = ((0.2, -0.4, 0.1), (0.6, 0.4, 0.6))
"""The corners of the box that goals are drawn from, m. An FR3 and a UR5e reach all of it."""
