<?xml version="1.0"?>
<package format="3">
  <name>cell_learn</name>
  <version>0.1.0</version>
  <description>Reinforcement learning: agents, replay, collection and statistics.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_motion</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
