"""CAD analysis, grasps, rendering and kinematics."""
