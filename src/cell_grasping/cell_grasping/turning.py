"""Turning a part to the face that its target demands, by setting it down and regrasping."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.parts import Part
from cell_core.poses import planar
from cell_core.sightings import Placement
from cell_core.slots import Slot
from cell_geometry.turns import Turn, regrasps_needed
from cell_grasping.choice import GraspChooser, alike
from cell_grasping.solids import Solid
from cell_grasping.spots import free_spots
from cell_grasping.transfer import Gaps, Transfer, Way

HEADINGS = 8
SPOTS = 3
AMPLE_ROOM = 0.08
"""Round a spot, m. Of spots with this much, the nearest is best."""
MAX_CHECKS = 24
SHIFTS = 3


class Turner:
    def __init__(
        self,
        config: CellConfig,
        parts: Mapping[str, Part],
        turns: Mapping[str, Sequence[Turn]],
        chooser: GraspChooser,
    ) -> None:
        self._config, self._parts, self._turns, self._chooser = config, parts, turns, chooser
        self._view = np.array(config.arm.viewing_joints)

    def towards(self, found: Placement, slot: Slot, others: Sequence[Solid]) -> Transfer:
        """The next step for a part that lies on another face than the slot's.

        That is a turn, or else a move to a place where the tilted gripper has room for one.
        """
        name, (goal,) = found.part, slot.poses(self._parts[found.part])
        # Turning is of no use unless the slot can then be filled.
        next(self._chooser.holds_at(name, goal, slot, others))
        needed = regrasps_needed(self._turns[name], [goal])
        if found.resting_pose not in needed:
            raise Failure(
                Code.WRONG_FACE,
                f"'{name}' lies in resting pose {found.resting_pose}, and no regrasps turn it to "
                f"pose {goal}, which '{slot.target}' needs. Turn it over by hand.",
            )
        try:
            return self._turn(found, needed, others)
        except Failure as failure:
            if failure.code not in (Code.BLOCKED, Code.UNREACHABLE):
                raise
            seats = list(itertools.islice(self._turning_places(found, needed, others), SHIFTS))
            if not seats:
                raise Failure(failure.code, f"'{name}' cannot be turned over. {failure}") from None
        return self._chooser.to_table(found, seats, others)

    def into(self, found: Placement, slot: Slot, others: Sequence[Solid]) -> Transfer:
        """For a part on the slot's face. A policy's fixture allows few grasps, so where neighbours
        block them all, another grasp first takes the part to a free place."""
        try:
            return self._chooser.to_slot(found, slot, others)
        except Failure as failure:
            if failure.code != Code.BLOCKED or not slot.policy:
                raise
            for seat in self._seats(found, found.resting_pose, others)[:SHIFTS]:
                with suppress(Failure):
                    self._chooser.to_slot(replace(found, world_from_rest=seat), slot, others)
                    return self._chooser.to_table(found, [seat], others)
            raise

    def _turn(
        self, found: Placement, needed: Mapping[int, int], others: Sequence[Solid]
    ) -> Transfer:
        ways = itertools.islice(self._ways(found, needed, others), MAX_CHECKS)
        return self._chooser.first_possible(found, ways, others)

    def _turning_places(
        self, found: Placement, needed: Mapping[int, int], others: Sequence[Solid]
    ) -> Iterator[Floats]:
        for seat in self._seats(found, found.resting_pose, others):
            try:
                self._turn(replace(found, world_from_rest=seat), needed, others)
            except Failure as failure:
                if failure.code not in (Code.BLOCKED, Code.UNREACHABLE):
                    raise
            else:
                yield seat

    def _ways(
        self, found: Placement, needed: Mapping[int, int], others: Sequence[Solid]
    ) -> Iterator[Way]:
        chooser = self._chooser
        for turn, pick, hold in self._picks(found, needed, others):
            (_, at_pick, seconds), *_ = chooser.quickest([pick], self._view)
            if math.isinf(seconds):
                continue
            seats = self._seats(found, turn.destination, others)
            seats = [s for s in seats if chooser.room.among(s @ hold, turn.opening, others)]
            lying = [
                replace(found, resting_pose=turn.destination, world_from_rest=s) for s in seats
            ]
            if needed[turn.destination]:
                lying = [each for each in lying if any(self._picks(each, needed, others))] or lying
            places = [each.world_from_rest @ hold for each in lying]
            gaps = Gaps(turn.opening, turn.width, turn.opening)
            for index, _, _ in chooser.quickest(places, at_pick):
                yield Way(pick, places[index], gaps, None, lying[index])

    def _picks(
        self, found: Placement, needed: Mapping[int, int], others: Sequence[Solid]
    ) -> Iterator[tuple[Turn, Floats, Floats]]:
        """Turns that lead on and have room, with the tool's pose now and on the turned part."""
        here, chooser = found.resting_pose, self._chooser
        copies = alike(self._parts[found.part].resting_poses[here])
        for turn in self._turns[found.part]:
            if turn.source == here and needed.get(turn.destination, math.inf) < needed[here]:
                for copy, way_round in itertools.product(copies, chooser.ways_round):
                    pick = found.world_from_rest @ copy @ turn.source_from_tool @ way_round
                    if chooser.room.among(pick, turn.opening, others):
                        yield turn, pick, turn.destination_from_tool @ way_round

    def _seats(self, found: Placement, resting_pose: int, others: Sequence[Solid]) -> list[Floats]:
        """Poses on the freest spots of the table."""
        pose, origin = self._parts[found.part].resting_poses[resting_pose], found.world_from_rest
        rooms = free_spots(self._config, pose, others)
        best = sorted(
            rooms, key=lambda at: (-min(rooms[at], AMPLE_ROOM), math.dist(at, origin[:2, 3]))
        )
        return [
            planar(x, y, self._config.table.height, math.tau * step / HEADINGS)
            for x, y in best[:SPOTS]
            for step in range(HEADINGS)
        ]
