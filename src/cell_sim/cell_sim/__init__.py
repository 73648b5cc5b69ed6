"""A PyBullet cell that plays the arm, gripper and camera drivers."""
