# A part on the table.
string part  # Empty where matching refused the detection.
uint16 resting_pose
geometry_msgs/Pose pose  # Of the resting frame, in the world.
float64 score  # The share of its outline that was found; in real-time mode, the network's belief.
