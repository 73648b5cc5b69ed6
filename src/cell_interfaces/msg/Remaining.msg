# Something that clear_table left in the pick region.
string part  # Empty for an unknown object.
geometry_msgs/Point position  # In the world.
uint8 code  # Why; see Code.
string message
