"""MoveIt 2 as a planner."""
