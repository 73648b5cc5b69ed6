# The grasp that the arm is going for. Poses are of the point between the finger tips, in the world.
Placement placement  # Its part is empty while there is none.
geometry_msgs/Pose pick
geometry_msgs/Pose place
float64 opening  # Between the fingers as they come down, m.
float64 width  # As they hold the part, m.
string slot  # Empty if the part goes back onto the table.
