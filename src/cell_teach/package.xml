<?xml version="1.0"?>
<package format="3">
  <name>cell_teach</name>
  <version>0.1.0</version>
  <description>Synthetic images, training and export of a part bundle.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>AGPL-3.0-only</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_detection</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_orientation</exec_depend>
  <exec_depend>cell_sim</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
