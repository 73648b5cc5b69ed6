"""Names of the endpoints that several packages share. All are relative to the cell's namespace."""

DEFAULT_NAMESPACE = "cell"

# The drivers, or the simulator that plays them.
JOINT_STATES = "joint_states"
ARM_STATES = {"ur": JOINT_STATES, "franka": "franka/joint_states"}
"""Franka's `joint_states` is a merged copy at 30 Hz."""
FOLLOW_TRAJECTORY = "scaled_joint_trajectory_controller/follow_joint_trajectory"
GRIPPER_COMMAND = "gripper_controller/gripper_cmd"
COLOUR_IMAGE = "camera/color/image_raw"
CAMERA_INFO = "camera/color/camera_info"
DEPTH_IMAGE = "camera/aligned_depth_to_color/image_raw"
DEPTH_INFO = "camera/aligned_depth_to_color/camera_info"
LOAD_SCENE = "simulator/load_scene"

READY = "ready"
"""Each node latches its name here once it can serve."""

# Perception.
DETECTIONS = "detections"
ORIENTATIONS = "orientations"
GET_ORIENTATION = "get_orientation"
LOCATE = "locate"
CONVERT_POINT = "convert_point"
PARTS = "parts"

# The operator's.
GRASP = "grasp"
PICK_AND_PLACE = "pick_and_place"
CLEAR_TABLE = "clear_table"
EMPTY_TARGETS = "empty_targets"
RELEASE = "release"
STEP = "step"
STATE = "state"

# Motion.
MOVE = "move"
FOLLOW = "follow"
GRIP = "grip"
CHECK_MOVES = "check_moves"
GET_JOINTS = "get_joints"
GET_GAP = "get_gap"
STOP = "stop"
RESET = "reset"
FAULT = "fault"
