"""Choosing a grasp from above, by which a part goes to its seat with the same face up."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.parts import Grasp, Part, RestingPose
from cell_core.poses import planar
from cell_core.protocols import Arm
from cell_core.sightings import Placement
from cell_core.slots import Slot
from cell_geometry.kinematics import Kinematics
from cell_grasping.learned_ways import check_neighbours, check_reach, gripper_passes, is_learned
from cell_grasping.room import Room
from cell_grasping.solids import Solid
from cell_grasping.transfer import Gaps, Transfer, Transfers, Way

# Headings tried on a part that is round, or nearly so.
MAX_TURNS = 12
TURNS_CHECKED = 3
HALF_TURN = planar(0, 0, 0, math.pi)
POCKET_CLEARANCE = 0.0015
"""Between each finger and a part that it has let go in a pocket, m."""


def alike(pose: RestingPose) -> list[Floats]:
    """Turns about z that leave a resting part as it was."""
    fold = pose.symmetry or MAX_TURNS
    steps = range(0, fold, math.ceil(fold / MAX_TURNS))
    return [planar(0, 0, 0, math.tau * step / fold) for step in steps]


class GraspChooser:
    def __init__(
        self,
        config: CellConfig,
        parts: Mapping[str, Part],
        high_grasps: Mapping[tuple[str, str, int], Sequence[Grasp]],
        arm: Arm,
    ) -> None:
        """`high_grasps` are further ones for a tray, a part and its pose, above the tray's top."""
        self._config, self._parts, self._high_grasps, self._arm = config, parts, high_grasps, arm
        self.kinematics, self.room = Kinematics(config), Room(config)
        self.transfers = Transfers(config, self.room)
        self.ways_round = [np.eye(4), HALF_TURN] if config.tool.is_symmetric else [np.eye(4)]
        self._view = np.array(config.arm.viewing_joints)

    def to_slot(self, found: Placement, slot: Slot, others: Sequence[Solid]) -> Transfer:
        """The steadiest grasp that is clear and reachable at both ends, by its quickest turn."""
        holds = self.holds_at(found.part, found.resting_pose, slot, others)
        return self._choose(found, slot, holds, others)

    def to_table(
        self, found: Placement, seats: Sequence[Floats], others: Sequence[Solid]
    ) -> Transfer:
        pose = self._held_pose(found.part, found.resting_pose)
        holds = (
            (Gaps(grasp.opening, grasp.width, grasp.opening), hold, [seat @ hold])
            for grasp, seat in itertools.product(pose.grasps, seats)
            for hold in (grasp.rest_from_tool @ way_round for way_round in self.ways_round)
        )
        return self._choose(found, None, holds, others)

    def holds_at(
        self, name: str, resting_pose: int, slot: Slot, others: Sequence[Solid]
    ) -> Iterator[tuple[Gaps, Floats, list[Floats]]]:
        """Each grasp with its pose on the part, and the tool's poses that have room at the slot."""
        pose, tool = self._held_pose(name, resting_pose), self._config.tool
        seat, any_fits = slot.seat(self._parts[name], resting_pose), False
        if slot.policy:
            check_neighbours(slot, self._parts[name], others, self._config.grasping.margin)
        for grasp in (*pose.grasps, *self._high_grasps.get((slot.target, name, resting_pose), ())):
            release = grasp.opening
            if slot.is_pocket and not tool.opens_fully:
                release -= 2 * max(tool.clearance - POCKET_CLEARANCE, 0)
            # A policy aims less well than the planner, and needs the fingers wide open.
            wide = is_learned(self._config, name, slot)
            gaps = Gaps(tool.stroke if wide else grasp.opening, grasp.width, release)
            for way_round in self.ways_round:
                hold = grasp.rest_from_tool @ way_round
                places: list[Floats] = [seat @ turn @ hold for turn in alike(pose)]
                if slot.is_pocket:
                    places = [
                        place
                        for place in places
                        if self.room.at_tray(slot.target, place, (grasp.width, release))
                        and self.room.among(place, release, others)
                        and (
                            not slot.policy
                            or gripper_passes(self.room, slot, place, grasp.width, others)
                        )
                    ]
                if places:
                    any_fits = True
                    yield gaps, hold, places
        if not any_fits:
            raise Failure(
                Code.BLOCKED,
                f"No grasp of '{name}' keeps the fingers clear of '{slot.name}' and its "
                "neighbours. Use slimmer fingers or a shallower pocket, or pin a grasp.",
            )

    def first_possible(
        self, found: Placement, ways: Iterable[Way], others: Sequence[Solid]
    ) -> Transfer:
        name = found.part
        failure = Failure(Code.BLOCKED, f"Other objects leave the gripper no room at '{name}'.")
        for way in ways:
            transfer = self.transfers.make(self._parts[name], found, way, others)
            try:
                self._arm.check(transfer.moves)
                if way.slot and way.slot.policy:
                    check_reach(self._config, self.kinematics, way.slot, way.place)
            except Failure as refusal:
                if refusal.code not in (Code.UNREACHABLE, Code.BLOCKED):
                    raise
                where = transfer.destination
                failure = Failure(refusal.code, f"Cannot take '{name}' to '{where}'. {refusal}")
            else:
                return transfer
        raise failure

    def quickest(self, poses: Sequence[Floats], start: Floats) -> list[tuple[int, Floats, float]]:
        """The indices of a few tool poses, with their joints and travel times: endless if far."""
        timed = []
        for index, pose in enumerate(poses):
            if solutions := self.kinematics.solutions(pose, start):
                seconds = self.kinematics.travel_time(start, solutions[0])
                timed.append((index, solutions[0], seconds))
            else:
                timed.append((index, start, math.inf))
        return sorted(timed, key=lambda each: each[2])[:TURNS_CHECKED]

    def _held_pose(self, name: str, resting_pose: int) -> RestingPose:
        pose = self._parts[name].resting_poses[resting_pose]
        if not pose.grasps:
            reason = pose.no_grasp_reason
            raise Failure(
                Code.NO_GRASP, f"'{name}' cannot be held in resting pose {resting_pose}. {reason}"
            )
        return pose

    def _choose(
        self,
        found: Placement,
        slot: Slot | None,
        holds: Iterable[tuple[Gaps, Floats, list[Floats]]],
        others: Sequence[Solid],
    ) -> Transfer:
        turns = alike(self._parts[found.part].resting_poses[found.resting_pose])
        joints = self._arm.joints()

        def timed(gaps: Gaps, hold: Floats, places: list[Floats]) -> Iterator[tuple[float, Way]]:
            picks = [found.world_from_rest @ turn @ hold for turn in turns]
            picks = [pick for pick in picks if self.room.among(pick, gaps.opening, others)]
            for pick, at_pick, reaching in self.quickest(picks, joints):
                for place, at_place, carrying in self.quickest(places, at_pick):
                    returning = self.kinematics.travel_time(at_place, self._view)
                    yield (
                        reaching + carrying + returning,
                        Way(picks[pick], places[place], gaps, slot),
                    )

        def ways() -> Iterator[Way]:
            # A grasp's two ways round are equally steady, so the quicker comes first.
            for _, same in itertools.groupby(holds, lambda each: (each[0], *each[1][:3, 3])):
                options = [option for each in same for option in timed(*each)]
                yield from (way for _, way in sorted(options, key=lambda each: each[0]))

        return self.first_possible(found, ways(), others)
