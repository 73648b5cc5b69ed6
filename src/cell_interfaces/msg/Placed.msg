# What was placed where. Poses are of the part's resting frame, in the world.
string part
string target
uint16 resting_pose
geometry_msgs/Pose picked_from
geometry_msgs/Pose placed_at
uint32 tries
float64 seconds  # From request to ready.
bool verified  # The gripper confirmed that it held the part. One with no sensors cannot.
