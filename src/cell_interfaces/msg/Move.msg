# Straight back along the tool's axis, freely through space, then straight in to the goal.
# Metres and radians, in the frame of the arm's base.

float64[] joints  # The goal, from the base to the wrist. Empty: use the pose.
geometry_msgs/Pose pose  # Of the point between the finger tips.
float64 retreat  # Length of the first straight section.
float64 approach  # Length of the last straight section.
float64 probe  # The last so much of the approach is slow, and ends early at a touch.
float64 pace 1.0  # The most that it may use of the arm's limits, as a share.
float64 gap  # Between the fingers. Only a check reads it: a real move uses the measured gap.
Block[] seen  # Loose objects, besides what the cell file describes.
Block[<=1] held  # In the tool frame.
string[] contacts  # What the fingers and the held part may touch, on the straight sections only.
