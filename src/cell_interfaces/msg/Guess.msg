# One reading of a detection.
string part
uint16 resting_pose
float64 angle  # Of the resting frame's x axis in the image, from image x towards image y; radians.
float64 probability
