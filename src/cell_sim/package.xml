<?xml version="1.0"?>
<package format="3">
  <name>cell_sim</name>
  <version>0.1.0</version>
  <description>A PyBullet cell that plays the drivers of the arm, the gripper and the camera.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_interfaces</exec_depend>
  <exec_depend>cell_localization</exec_depend>
  <exec_depend>cell_motion</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>ur_dashboard_msgs</exec_depend>
  <exec_depend>ur_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
