"""Names of the endpoints that several packages share. All are relative to the cell's namespace."""

DEFAULT_NAMESPACE = "cell"

# The drivers, or the simulator that plays them.
JOINT_STATES = "joint_states"
ARM_STATES = {"ur": JOINT_STATES, "franka": "franka/joint_states"}
"""Franka's `joint_states` is a merged copy at 30 Hz."""
ARM_CONTROLLERS = {"ur": "scaled_joint_trajectory_controller", "franka": "fr3_arm_controller"}
FOLLOW_TRAJECTORY = {
    vendor: f"{name}/follow_joint_trajectory" for vendor, name in ARM_CONTROLLERS.items()
}
WRENCH = {
    "ur": "force_torque_sensor_broadcaster/wrench",
    "franka": "franka_robot_state_broadcaster/external_wrench_in_stiffness_frame",
}
GRIPPER_CONTROLLERS = {
    "parallel": "gripper_controller",
    "robotiq_2f85": "robotiq_gripper_controller",
    "robotiq_2f140": "robotiq_gripper_controller",
}
"""Their joints are reported on the same topic as the arm's."""
GRIPPER_COMMAND = {driver: f"{name}/gripper_cmd" for driver, name in GRIPPER_CONTROLLERS.items()}

UR_SPEED_SCALING = "speed_scaling_state_broadcaster/speed_scaling"
UR_SAFETY_MODE = "io_and_status_controller/safety_mode"
UR_ROBOT_MODE = "io_and_status_controller/robot_mode"
UR_PROGRAM_RUNNING = "io_and_status_controller/robot_program_running"
UR_IO_STATES = "io_and_status_controller/io_states"
UR_SET_IO = "io_and_status_controller/set_io"
UR_SET_PAYLOAD = "io_and_status_controller/set_payload"
UR_SET_MODE = "ur_robot_state_helper/set_mode"
UR_STOP_PROGRAM = "dashboard_client/stop"

FRANKA_STATE = "franka_robot_state_broadcaster/robot_state"
FRANKA_RECOVERY = "action_server/error_recovery"
FRANKA_SET_LOAD = "service_server/set_load"
FRANKA_HARDWARE = "FrankaHardwareInterface"
FRANKA_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")
FRANKA_HAND_STATES = "franka_gripper/joint_states"
FRANKA_FINGER = "fr3_finger_joint1"
FRANKA_GRASP = "franka_gripper/grasp"
FRANKA_MOVE = "franka_gripper/move"
SET_HARDWARE_STATE = "controller_manager/set_hardware_component_state"
SWITCH_CONTROLLERS = "controller_manager/switch_controller"

SIMULATED_PINS = "simulator/pins"
SIMULATED_OUTPUT = "simulator/set_output_{pin}"
"""A digital gripper's wires in standard types, so that simulation needs no vendor's package.

The pins are the buttons of a sensor_msgs/Joy, outputs before inputs; an output is a SetBool.
"""

COLOUR_IMAGE = "camera/color/image_raw"
CAMERA_INFO = "camera/color/camera_info"
DEPTH_IMAGE = "camera/aligned_depth_to_color/image_raw"
DEPTH_INFO = "camera/aligned_depth_to_color/camera_info"
LOAD_SCENE = "simulator/load_scene"
INJECT_FAULT = "simulator/inject_fault"
AUDIT = "simulator/audit"

STARTED = "started"
"""Each node latches its name, parameters and a random `process` here as JSON, as it starts."""
READY = "ready"
"""Each node latches its name here once it can serve."""

# Perception.
DETECTIONS = "detections"
ORIENTATIONS = "orientations"
GET_ORIENTATION = "get_orientation"
LOCATE = "locate"
CONVERT_POINT = "convert_point"
PARTS = "parts"
LOOKS = "looks"

# The operator's.
GRASP = "grasp"
PICK_AND_PLACE = "pick_and_place"
CLEAR_TABLE = "clear_table"
EMPTY_TARGETS = "empty_targets"
FRESH_TRAY = "fresh_tray"
RELEASE = "release"
HOME = "home"
RETREAT = "retreat"
LOAD_BUNDLE = "load_bundle"
PREPARE_BUNDLE = "{node}/prepare_bundle"
STEP = "step"
STATE = "state"
CHOICE = "choice"
MARKERS = "markers"
PLC_WATCHING = "plc/watching"
"""Each tick of the plc node. Motion stops the arm when they cease."""
DIAGNOSTICS = "/diagnostics"

# Motion.
MOVE = "move"
FOLLOW = "follow"
GRIP = "grip"
STREAM = "stream"
SEGMENTS = "segments"
CHECK_MOVES = "check_moves"
GET_JOINTS = "get_joints"
GET_GAP = "get_gap"
STOP = "stop"
RESET = "reset"
FAULT = "fault"

RUN_POLICY = "run_policy"
CURVES = "curves"

_SERVED = {
    "matching": (GET_ORIENTATION,),
    "localization": (LOCATE, CONVERT_POINT),
    "motion": (MOVE, FOLLOW, STREAM, GRIP, CHECK_MOVES, GET_JOINTS, GET_GAP, STOP, RESET),
    "grasping": (
        *(GRASP, PICK_AND_PLACE, CLEAR_TABLE, EMPTY_TARGETS, FRESH_TRAY),
        *(RELEASE, HOME, RETREAT, LOAD_BUNDLE, STEP),
    ),
}
SERVERS = {endpoint: node for node, endpoints in _SERVED.items() for endpoint in endpoints}
"""Only nodes of every cell that picks. Until one gives the roster, they are expected."""
