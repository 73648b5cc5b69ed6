# A box for collision checks, centred on its pose. Metres.
string name
geometry_msgs/Pose pose
float64[3] size
