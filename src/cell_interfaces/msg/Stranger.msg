# Something on the table that is no taught part, or does not fit its model.
geometry_msgs/Point[] footprint  # Convex, in the world; z is unused.
string resembles  # The part that it was taken for until matching refused it, if any.
float64 height  # Of its top above the table, where depth has measured it; otherwise 0.
bool stacked  # A taught part that does not lie on the table itself, or has something on top.
