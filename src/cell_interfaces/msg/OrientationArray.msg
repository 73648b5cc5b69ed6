# The image travels with what was found in it, so that matching cannot be given another.
sensor_msgs/Image image
Orientation[] orientations
