"""Plans, checks and executes the motion of the arm and the gripper."""
