<?xml version="1.0"?>
<package format="3">
  <name>cell_localization</name>
  <version>0.1.0</version>
  <description>Turns what the camera sees into poses in the world.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_interfaces</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
