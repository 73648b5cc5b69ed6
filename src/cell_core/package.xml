<?xml version="1.0"?>
<package format="3">
  <name>cell_core</name>
  <version>0.1.0</version>
  <description>Poses, the camera model, the cell file, the part bundle and the protocols.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
