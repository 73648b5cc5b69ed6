<?xml version="1.0"?>
<package format="3">
  <name>cell_motion</name>
  <version>0.1.0</version>
  <description>Plans, checks and executes the motion of the arm and the gripper.</description>
  <maintainer email="maintainers@example.invalid">Cell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>cell_core</exec_depend>
  <exec_depend>cell_geometry</exec_depend>
  <exec_depend>cell_interfaces</exec_depend>
  <exec_depend>cell_ros</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>moveit_kinematics</exec_depend>
  <exec_depend>moveit_msgs</exec_depend>
  <exec_depend>moveit_planners_ompl</exec_depend>
  <exec_depend>moveit_py</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>shape_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>ur_dashboard_msgs</exec_depend>
  <exec_depend>ur_msgs</exec_depend>

  <test_depend>controller_manager</test_depend>
  <test_depend>gripper_controllers</test_depend>
  <test_depend>joint_state_broadcaster</test_depend>
  <test_depend>joint_trajectory_controller</test_depend>
  <test_depend>parallel_gripper_controller</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>robot_state_publisher</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
