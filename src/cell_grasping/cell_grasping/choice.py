"""Choosing a grasp, and the moves that carry a part by it to its target."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Move
from cell_core.parts import Grasp, RestingPose
from cell_core.poses import invert, planar
from cell_core.protocols import Arm
from cell_core.sightings import Placement
from cell_core.slots import slots_of
from cell_geometry.kinematics import Kinematics
from cell_grasping.second_look import showing_spots
from cell_grasping.solids import Solid, outline_at

# The part is let go this far above its seat, so that a small error cannot press it in. Metres.
RELEASE_HEIGHT = 0.0005
# Headings tried on a part that is round, or nearly so.
MAX_TURNS = 12
TURNS_CHECKED = 3
HALF_TURN = planar(0, 0, 0, math.pi)
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
PICKED = "the part"


@dataclass(frozen=True, eq=False)
class Transfer:
    """One part's way from the table to a target."""

    placement: Placement
    grasp: Grasp
    target: str
    seated: Solid
    reach: Move
    carry: Move
    leave: Move

    def before(self, found: Placement) -> Placement:
        """Where a part lay before this transfer, if it is the one that was moved."""
        if not self.seated.footprint.contains(shapely.Point(found.world_from_rest[:2, 3])):
            return found
        back = self.reach.goal @ invert(planar(0, 0, -RELEASE_HEIGHT, 0) @ self.carry.goal)
        return replace(found, world_from_rest=back @ found.world_from_rest)


class GraspChooser:
    def __init__(self, config: CellConfig, kinematics: Kinematics, arm: Arm) -> None:
        self._config, self._kinematics, self._arm = config, kinematics, arm
        self._margin = config.grasping.margin
        self._view = np.array(config.arm.viewing_joints)

    def choose(
        self, placement: Placement, pose: RestingPose, target: str, others: Sequence[Solid]
    ) -> Transfer:
        """The steadiest grasp that is clear and reachable at both ends, by its quickest turn.

        With TABLE as the target, the part is put back so that the camera sees another side of it.
        """
        name = placement.part
        if not pose.grasps:
            reason = pose.no_grasp_reason
            raise Failure(Code.NO_GRASP, f"'{name}' cannot be held as it lies. {reason}")
        if target == TABLE:
            camera = self._kinematics.camera_pose(self._view)[:3, 3]
            seats = showing_spots(self._config, camera, pose, placement.world_from_rest, others)
        else:
            seats = [slots_of(self._config)[target].frame]
        failure = Failure(Code.BLOCKED, f"Other objects leave the gripper no room at '{name}'.")
        joints = self._arm.joints()
        for grasp, seat in itertools.product(pose.grasps, seats):
            for pick, place in self._ways(placement, pose, grasp, seat, others, joints):
                transfer = self._transfer(placement, pose, grasp, target, others, pick, place)
                try:
                    self._arm.check([transfer.reach, transfer.carry, transfer.leave])
                except Failure as refusal:
                    if refusal.code not in (Code.UNREACHABLE, Code.BLOCKED):
                        raise
                    failure = Failure(
                        refusal.code, f"Cannot take '{name}' to '{target}'. {refusal}"
                    )
                else:
                    return transfer
        raise failure

    def _ways(
        self,
        placement: Placement,
        pose: RestingPose,
        grasp: Grasp,
        seat: Floats,
        others: Sequence[Solid],
        joints: Floats,
    ) -> Iterator[tuple[Floats, Floats]]:
        """Tool poses at the part, where the fingers have room, and at its seat; quickest first."""
        seat = planar(0, 0, RELEASE_HEIGHT, 0) @ seat
        fold = pose.symmetry or MAX_TURNS
        steps = range(0, fold, math.ceil(fold / MAX_TURNS))
        turns = [planar(0, 0, 0, math.tau * step / fold) for step in steps]
        ways = []
        for hold in (grasp.rest_from_tool, grasp.rest_from_tool @ HALF_TURN):
            picks = [placement.world_from_rest @ turn @ hold for turn in turns]
            picks = [pick for pick in picks if self._has_room(pick, grasp, others)]
            places = [seat @ turn @ hold for turn in turns]
            for pick, at_pick, reaching in self._quickest(picks, joints):
                for place, at_place, carrying in self._quickest(places, at_pick):
                    returning = self._kinematics.travel_time(at_place, self._view)
                    ways.append((reaching + carrying + returning, pick, place))
        for _, pick, place in sorted(ways, key=lambda way: way[0]):
            yield pick, place

    def _quickest(
        self, poses: Sequence[Floats], start: Floats
    ) -> list[tuple[Floats, Floats, float]]:
        """A few tool poses, each with its joints and its travel time: endless if out of reach."""
        timed = []
        for pose in poses:
            if solutions := self._kinematics.solutions(pose, start):
                timed.append(
                    (pose, solutions[0], self._kinematics.travel_time(start, solutions[0]))
                )
            else:
                timed.append((pose, start, math.inf))
        return sorted(timed, key=lambda each: each[2])[:TURNS_CHECKED]

    def _fingers(self, tool: Floats, grasp: Grasp) -> shapely.Polygon:
        """Seen from above: all that the open fingers sweep as they close."""
        thickness, width, _ = self._config.tool.finger
        return outline_at(tool, SQUARE * [grasp.opening / 2 + thickness, width / 2])

    def _has_room(self, tool: Floats, grasp: Grasp, others: Sequence[Solid]) -> bool:
        gripper, tips = self._config.tool, tool[2, 3]
        body = outline_at(tool, SQUARE * gripper.body[:2] / 2)
        return all(
            other.top + self._margin < bottom or other.footprint.distance(outline) > self._margin
            for outline, bottom in (
                (self._fingers(tool, grasp), tips),
                (body, tips + gripper.finger[2]),
            )
            for other in others
        )

    def _transfer(
        self,
        placement: Placement,
        pose: RestingPose,
        grasp: Grasp,
        target: str,
        others: Sequence[Solid],
        pick: Floats,
        place: Floats,
    ) -> Transfer:
        headroom = self._config.grasping.headroom
        part = Solid.of_part(PICKED, pose, placement.world_from_rest)
        world_from_seated = place @ invert(pick) @ placement.world_from_rest
        seated = Solid.of_part(f"the part on {target}", pose, world_from_seated)
        seen = tuple(other.block(self._margin) for other in others)
        held = part.block(0)

        # The planner's boxes are coarser than the outlines that the fingers were checked against.
        # Where only the boxes meet, the straight move is known to be free.
        swept = shapely.union(self._fingers(pick, grasp), part.rectangle)
        close = [o.name for o in others if o.rectangle.distance(swept) < 2 * self._margin]

        def rise(solid: Solid) -> float:
            """The height at which the tool may leave the vertical above this solid."""
            span = self._config.tool.body[0] / 2
            near = [other for other in others if other.footprint.distance(solid.footprint) < span]
            return max(each.top for each in [solid, *near]) + headroom

        reach = Move(
            pick,
            approach=rise(part) - pick[2, 3],
            gap=grasp.opening,
            seen=(*seen, part.block(self._margin)),
            contacts=(PICKED, *close),
        )
        carry = Move(
            place,
            retreat=rise(replace(part, top=part.bottom + headroom)) - part.bottom,
            approach=rise(replace(seated, top=seated.bottom + headroom)) - seated.bottom,
            gap=grasp.width,
            seen=seen,
            held=replace(held, pose=invert(pick) @ held.pose),
            contacts=(TABLE, target, *close),
        )
        leave = Move(
            self._view,
            retreat=rise(seated) - place[2, 3],
            gap=grasp.opening,
            seen=(*seen, seated.block(self._margin)),
            contacts=(seated.name, target),
        )
        return Transfer(placement, grasp, target, seated, reach, carry, leave)
