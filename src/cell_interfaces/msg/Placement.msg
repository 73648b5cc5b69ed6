# A part on the table.
string part  # Empty where matching refused the detection.
uint16 resting_pose
geometry_msgs/Pose pose  # Of the resting frame, in the world.
float64 score  # The share of its edges that was found; in real-time mode, the network's belief.
bool ambiguous  # Another part, resting pose or yaw fits about as well from this side.
