float64[6] joints  # Radians, from shoulder_pan_joint to wrist_3_joint.
