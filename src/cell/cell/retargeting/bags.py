"""An arm's joint states in MCAP files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cell.retargeting.recording import Recording, checked, find_joints, wanted_joints
from cell_camera.bag import reading
from cell_core.config import ArmConfig
from cell_core.errors import UserError

JOINT_STATE = "sensor_msgs/msg/JointState"

Sample = tuple[int, list[float]]
"""Nanoseconds, and the arm's joints."""


def read_bag(name: Path, files: Sequence[Path], arm: ArmConfig, topic: str | None) -> Recording:
    topics = _samples(files, arm, topic)
    if not topics:
        where = f" on {topic}" if topic else ""
        raise UserError(
            f"{name} holds no joint states{where} with {wanted_joints(arm)}. "
            "Record /joint_states, or check --from and --topic."
        )
    if len(topics) > 1:
        raise UserError(
            f"{name} has the arm on several topics. Give --topic {' or '.join(topics)}."
        )
    # A bag is in order of arrival, which need not be the order of measurement.
    samples = sorted(topics.popitem()[1])
    times = np.array([stamp - samples[0][0] for stamp, _ in samples]) / 1e9
    joints = np.array([positions for _, positions in samples])
    return checked(times, joints, arm, name, [f"{time:.3f} s in" for time in times])


def _samples(files: Sequence[Path], arm: ArmConfig, topic: str | None) -> dict[str, list[Sample]]:
    """By topic. Messages without the whole arm, such as a gripper's, are left out."""
    topics: dict[str, list[Sample]] = {}
    columns: dict[tuple[str, ...], list[int] | None] = {}
    for path in files:
        with reading(path) as reader:
            if (summary := reader.get_summary()) is None:
                raise UserError(f"{path} has no index. Add one with `mcap recover`.")
            wanted = [
                channel.topic
                for channel in summary.channels.values()
                if (schema := summary.schemas.get(channel.schema_id))
                and schema.name == JOINT_STATE
                and (topic or channel.topic).strip("/") == channel.topic.strip("/")
            ]
            # To the reader, no topics means all of them.
            for _, channel, record, state in reader.iter_decoded_messages(wanted) if wanted else ():
                if (names := tuple(state.name)) not in columns:
                    columns[names] = find_joints(names, arm, path)
                if (indices := columns[names]) and len(state.position) == len(names):
                    stamp = state.header.stamp.sec * 10**9 + state.header.stamp.nanosec
                    sample = stamp or record.log_time, [state.position[n] for n in indices]
                    topics.setdefault(channel.topic, []).append(sample)
    return topics
