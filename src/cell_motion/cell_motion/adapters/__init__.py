"""What each maker's driver needs done, as plain logic over a small port.

`cell_motion.drivers` implements the ports over ROS, and `cell_sim` in one process.
"""
