"""Planning, timing, the safety gate, and the one executor that moves the arm and gripper."""
