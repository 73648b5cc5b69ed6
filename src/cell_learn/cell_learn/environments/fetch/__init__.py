"""Tasks made from Gymnasium-Robotics' Fetch."""
