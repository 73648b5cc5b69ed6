# The next piece of a `stream` goal's path.
string run  # As in the goal. A segment of any other run is ignored.
uint32 number  # From 0, with none left out.
geometry_msgs/Pose[] poses  # Of the tool, onwards from where the last segment ended.
bool last
