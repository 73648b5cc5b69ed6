"""Resting pose and yaw of each detection, from a crop of the image."""
