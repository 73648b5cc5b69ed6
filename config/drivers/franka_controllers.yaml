# franka.launch.py configures no trajectory controller, so this file stands alone.
controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    # The robot paces the loop.
    overruns: {manage: false, print_warnings: false}
    fr3_arm_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster

fr3_arm_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    # Franka's own values: Nm/rad and Nm s/rad.
    gains:
      fr3_joint1: &large {p: 600.0, d: 30.0}
      fr3_joint2: *large
      fr3_joint3: *large
      fr3_joint4: *large
      fr3_joint5: {p: 250.0, d: 10.0}
      fr3_joint6: {p: 150.0, d: 10.0}
      fr3_joint7: {p: 50.0, d: 5.0}
    constraints:
      decelerate_on_cancel: true
      stopped_velocity_tolerance: 0.2
      # Radians. Franka sets none, so that a blocked arm would push on and then report success.
      fr3_joint1: &joint {trajectory: 0.2, goal: 0.1, max_deceleration_on_cancel: 10.0}
      fr3_joint2: *joint
      fr3_joint3: *joint
      fr3_joint4: *joint
      fr3_joint5: *joint
      fr3_joint6: *joint
      fr3_joint7: *joint
