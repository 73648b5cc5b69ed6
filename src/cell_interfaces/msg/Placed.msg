# What was placed where. Poses are of the part's resting frame, in the world.
string part
string target
string slot  # The target, or one pocket of a tray, such as tray/3.
uint16 resting_pose  # In which it was found.
geometry_msgs/Pose picked_from
geometry_msgs/Pose placed_at
uint32 tries
uint32 regrasps  # How often it was set down on the way, to turn it.
float64 seconds  # From request to ready.
bool verified  # The gripper confirmed that it held the part. One with no sensors cannot.
