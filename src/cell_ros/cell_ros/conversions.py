"""Stamps and poses, between messages and plain numbers."""

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, Vector3
from std_msgs.msg import Header

from cell_core.arrays import Floats
from cell_core.poses import from_quaternion, quaternion_of

NANOSECONDS = 10**9


def to_seconds(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec / NANOSECONDS)


def to_stamp(seconds: float) -> Time:
    return Time(**_split(seconds))


def to_duration(seconds: float) -> Duration:
    return Duration(**_split(seconds))


def to_header(seconds: float, frame: str) -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def to_pose(matrix: Floats) -> Pose:
    return Pose(position=Point(**_axes(matrix[:3, 3])), orientation=_rotation(matrix))


def to_transform(matrix: Floats) -> Transform:
    return Transform(translation=Vector3(**_axes(matrix[:3, 3])), rotation=_rotation(matrix))


def from_pose(pose: Pose) -> Floats:
    return _matrix(pose.position, pose.orientation)


def from_transform(transform: Transform) -> Floats:
    return _matrix(transform.translation, transform.rotation)


def _split(seconds: float) -> dict[str, int]:
    whole, nanoseconds = divmod(round(seconds * NANOSECONDS), NANOSECONDS)
    return {"sec": whole, "nanosec": nanoseconds}


def _axes(values: Floats) -> dict[str, float]:
    return {axis: float(value) for axis, value in zip("xyzw", values, strict=False)}


def _rotation(matrix: Floats) -> Quaternion:
    return Quaternion(**_axes(quaternion_of(matrix)))


def _matrix(xyz: Point | Vector3, turn: Quaternion) -> Floats:
    return from_quaternion((xyz.x, xyz.y, xyz.z), (turn.x, turn.y, turn.z, turn.w))
