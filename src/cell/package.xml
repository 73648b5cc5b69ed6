<?xml version="1.0"?>
<package format="3">
  <name>cell</name>
  <version>0.1.0</version>
  <description>The cell command, the graph of nodes, its launch file and the benchmarks.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_detection</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_grasping</exec_depend>
  <exec_depend>cell_interfaces</exec_depend>
  <exec_depend>cell_learn</exec_depend>
  <exec_depend>cell_localization</exec_depend>
  <exec_depend>cell_matching</exec_depend>
  <exec_depend>cell_motion</exec_depend>
  <exec_depend>cell_orientation</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>cell_sim</exec_depend>
  <exec_depend>cell_teach</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>launch_pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
