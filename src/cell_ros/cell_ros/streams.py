"""Streams and policy runs, between messages and plain values."""

import numpy as np

from cell_core.errors import Code, Failure
from cell_core.streams import PickRun, PolicyRun, Segment, Stream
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


def to_policy_run(run: PolicyRun | PickRun) -> RunPolicy.Goal:
    goal = RunPolicy.Goal(
        seated=to_pose(run.seated), seen=to_blocks(*run.seen), held=to_blocks(run.held)
    )
    if isinstance(run, PickRun):
        goal.part, goal.grasp, goal.carry = run.part, to_pose(run.grasp), run.carry
    else:
        goal.slot, goal.backwards, goal.contacts = run.slot, run.backwards, list(run.contacts)
    return goal


def from_policy_run(goal: RunPolicy.Goal) -> PolicyRun | PickRun:
    seated, seen, held = from_pose(goal.seated), from_blocks(goal.seen), from_held(goal.held)
    if not goal.part:
        return PolicyRun(goal.slot, seated, seen, held, tuple(goal.contacts), goal.backwards)
    if goal.slot or held is None:
        raise Failure(Code.BAD_REQUEST, "With a part, give its box as held, and name no slot.")
    return PickRun(goal.part, from_pose(goal.grasp), seated, held, seen, goal.carry)
