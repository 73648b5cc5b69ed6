<?xml version="1.0"?>
<package format="3">
  <name>cell</name>
  <version>0.1.0</version>
  <description>The cell command, the graph of nodes, its launch file and the benchmarks.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>cell_camera</exec_depend>
  <exec_depend>cell_console</exec_depend>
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
  <exec_depend>cell_policy</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>cell_sim</exec_depend>
  <exec_depend>cell_teach</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_trajectory_controller</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>parallel_gripper_controller</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>realsense2_camera</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>robotiq_description</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2service</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>ur_robot_driver</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>launch_pytest</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
