"""The soak benchmark: a cell that picks through the ROS graph while things go wrong."""
