<?xml version="1.0"?>
<package format="3">
  <name>cell_policy</name>
  <version>0.1.0</version>
  <description>Runs learned policies, and streams their motion to the motion node.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_interfaces</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
