# One frame, and what perception made of it. It is enough to work the poses out again.
sensor_msgs/Image image
sensor_msgs/Image[<=1] depth
sensor_msgs/CameraInfo camera_info
geometry_msgs/Pose camera_pose  # Of the optical frame in the world, at the image's stamp.
vision_msgs/Detection2D[] detections
Placement[] parts
Stranger[] strangers
