# A gripper has a controller manager of its own, so that its serial line never delays the arm.
# The controller's name, joint, force and speed come from the cell file.
gripper_manager:
  ros__parameters:
    update_rate: 100
    gripper_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}

controller:
  type: parallel_gripper_action_controller/GripperActionController
  ros__parameters:
    # The Robotiq driver always reports zero speed, so any move that outlasts this counts as a
    # stall, and the controller then aborts or succeeds in mid-travel. The cell goes by the gap.
    stall_timeout: 5.0
    allow_stalling: true
    goal_tolerance: 0.0001
