"""Off-policy reinforcement learning. `agents`, `replay` and `collection` meet in `training`."""
