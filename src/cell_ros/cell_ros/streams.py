"""Streams and policy runs, between messages and plain values."""

import numpy as np

from cell_core.streams import PolicyRun, Segment, Stream
from cell_interfaces import msg
from cell_interfaces.action import FollowStream, RunPolicy
from cell_ros.conversions import from_pose, to_pose
from cell_ros.moves import from_blocks, from_held, to_blocks


def to_stream(stream: Stream, run: str) -> FollowStream.Goal:
    return FollowStream.Goal(
        run=run,
        speed=float(stream.speed),
        turn_speed=float(stream.turn_speed),
        probing=stream.probing,
        seen=to_blocks(*stream.seen),
        held=to_blocks(stream.held),
        contacts=list(stream.contacts),
    )


def from_stream(goal: FollowStream.Goal) -> Stream:
    seen, held = from_blocks(goal.seen), from_held(goal.held)
    return Stream(goal.speed, goal.turn_speed, seen, held, tuple(goal.contacts), goal.probing)


def to_segment(segment: Segment, run: str) -> msg.Segment:
    poses = [to_pose(pose) for pose in segment.poses]
    return msg.Segment(run=run, number=segment.number, poses=poses, last=segment.last)


def from_segment(message: msg.Segment) -> Segment:
    return Segment(message.number, np.array([from_pose(p) for p in message.poses]), message.last)


def to_policy_run(run: PolicyRun) -> RunPolicy.Goal:
    return RunPolicy.Goal(
        slot=run.slot,
        seated=to_pose(run.seated),
        backwards=run.backwards,
        seen=to_blocks(*run.seen),
        held=to_blocks(run.held),
        contacts=list(run.contacts),
    )


def from_policy_run(goal: RunPolicy.Goal) -> PolicyRun:
    seen, held = from_blocks(goal.seen), from_held(goal.held)
    return PolicyRun(
        goal.slot, from_pose(goal.seated), seen, held, tuple(goal.contacts), goal.backwards
    )
