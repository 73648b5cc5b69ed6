# Laid over ur_robot_driver's own ur_controllers.yaml, which lists every controller that it starts.
scaled_joint_trajectory_controller:
  ros__parameters:
    # A braking trajectory continues from the last command, not from the lagging measurement.
    interpolate_from_desired_state: true
    constraints:
      # A cancelled goal ramps down, where by default the arm would be told to hold at once.
      decelerate_on_cancel: true
      # The stock tolerances stay: the cell's executor judges the path and the arrival more tightly.
      shoulder_pan_joint: &joint {max_deceleration_on_cancel: 10.0}
      shoulder_lift_joint: *joint
      elbow_joint: *joint
      wrist_1_joint: *joint
      wrist_2_joint: *joint
      wrist_3_joint: *joint
