"""Inserting a held part by its slot's policy, and backing it out again."""

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.poses import invert
from cell_core.protocols import Streamer
from cell_core.slots import slots_of
from cell_core.streams import PolicyRun, Stream
from cell_geometry.assembly.insertion import Insertion, load_insertion
from cell_geometry.assembly.task import Task
from cell_geometry.kinematics import Kinematics
from cell_policy.feeding import feed

SPEED, TURN_SPEED = 0.015, 0.3
"""m/s and rad/s. The arm runs on for about 0.3 mm before it has noticed a contact and stopped."""
OVERRUN = 0.0026
"""Straight down from the end of the policy's way, feeling for the floor, m."""
FREE_IT = "Jog it free, or hold it and call release."


class Inserter:
    """The policy reads nothing but the part's pose, and the arm goes where it is told.

    So all its steps are taken, and checked against the meshes, before the arm makes the first.
    """

    def __init__(self, config: CellConfig, arm: Streamer) -> None:
        self._arm, self._kinematics = arm, Kinematics(config)
        self._slots = {name: slot for name, slot in slots_of(config).items() if slot.policy}
        self._insertions = {name: load_insertion(slot.policy) for name, slot in self._slots.items()}

    def run(self, run: PolicyRun) -> None:
        if not (slot := self._slots.get(run.slot)):
            known = ", ".join(self._slots)
            reason = f"The slot '{run.slot}' has no policy. Choose from {known}."
            raise Failure(Code.UNKNOWN_TARGET, reason)
        if not np.isfinite(run.seated).all():
            raise Failure(Code.BAD_REQUEST, "The tool's seated pose is not a pose.")
        insertion, part_from_tool = self._insertions[run.slot], invert(slot.frame) @ run.seated

        def measured() -> Floats:
            tool = self._kinematics.tool_pose(self._arm.joints())
            return insertion.offset(invert(slot.frame) @ tool @ invert(part_from_tool))

        start, up = measured(), np.append(slot.frame[2, :3], np.zeros(3))
        if (
            run.backwards
            and not insertion.is_under_way(start)
            and _is_out(insertion.task, start, up)
        ):
            return
        way = _way(insertion, start, run)
        if not run.backwards:
            way = np.vstack([way, way[-1] - OVERRUN * up])
        source = feed(slot.frame @ insertion.poses(way[1:]) @ part_from_tool, way[:, :3], SPEED)
        stream = Stream(SPEED, TURN_SPEED, run.seen, run.held, run.contacts, probing=True)
        touched = self._arm.stream(stream, source)
        if run.backwards and touched:
            raise Failure(
                Code.BLOCKED, f"The part sticks on its way out of '{run.slot}'. {FREE_IT}"
            )
        end = measured()
        # The tool goes on a little after the part has met the floor, as the pads give.
        if run.backwards or (touched and insertion.task.is_seated(end - min(end @ up, 0) * up)):
            return
        where = f"something {np.linalg.norm(end[:3]) * 1000:.1f} mm from its seat"
        raise Failure(
            Code.NOT_SEATED,
            f"It met {where if touched else 'no floor there'}. Check the fixture, and that it is "
            "in its place.",
        )


def _is_out(task: Task, offset: Floats, up: Floats) -> bool:
    """Whether someone has jogged the part to where it can simply be lifted."""
    lifted = offset + np.linalg.norm(task.start) * up
    return not task.is_near(offset) or (
        task.pair.is_clear(offset) and task.pair.passes(offset, lifted)
    )


def _way(insertion: Insertion, start: Floats, run: PolicyRun) -> Floats:
    if insertion.is_under_way(start):
        found = insertion.way_back(start) if run.backwards else insertion.way_in(start)
        if found is not None:
            return found
    raise Failure(
        Code.BLOCKED,
        f"The policy of '{run.slot}' has no free way from where the part is, "
        f"{np.linalg.norm(start[:3]) * 1000:.0f} mm from its seat. {FREE_IT}",
    )
