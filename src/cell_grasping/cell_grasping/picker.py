"""The pick-and-place sequence, written once for ROS and for one process."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_core.parts import RestingPose
from cell_core.protocols import Arm, Clock, Gripper, Perception
from cell_core.sightings import Placement, Sighting
from cell_geometry.kinematics import Kinematics
from cell_grasping.choice import GraspChooser, Transfer
from cell_grasping.solids import Solid
from cell_grasping.targets import Targets

# Another look or another grip may end these; the others would only repeat.
WORTH_RETRYING = (Code.NONE_SEEN, Code.POOR_FIT, Code.MISSED)
# Closed fingers further apart than this hold something. Metres.
EMPTY_GAP = 0.0008
# The arm is at its viewing joints if no joint is further from them. Radians.
AT_VIEW = 0.01


@dataclass(frozen=True, eq=False)
class Placed:
    found: Placement
    """Where the part lay."""
    target: str
    tries: int
    seconds: float
    """From request to ready."""


class Picker:
    def __init__(
        self,
        config: CellConfig,
        bundle: Bundle,
        perception: Perception,
        arm: Arm,
        gripper: Gripper,
        clock: Clock,
        announce: Callable[[str], None] = lambda phase: None,
    ) -> None:
        """`announce` hears of each phase before it starts, and may raise to end the request."""
        self._config, self._parts = config, bundle.parts
        self._perception, self._arm, self._gripper, self._clock = perception, arm, gripper, clock
        self._announce = announce
        self._kinematics = Kinematics(config)
        self._chooser = GraspChooser(config, self._kinematics, arm)
        self._view = np.array(config.arm.viewing_joints)
        self.targets = Targets(config)

        # A stop can end a request anywhere. These two say what the next one must finish first.
        self._carrying: Transfer | None = None
        self._way_out: tuple[Move, float] | None = None
        """The move back to the viewing joints, and the height to rise to before it."""
        self._known_empty = False

    def grasp(self, part: str = "", target: str = "") -> Placed:
        """Take a part (any, if not named) to a target (its default, if not named)."""
        if part and part not in self._parts:
            names = ", ".join(self._parts)
            raise Failure(Code.UNKNOWN_PART, f"'{part}' was not taught. Choose from {names}.")
        if part:
            self.targets.choose(part, target)
        elif target:
            self.targets.check(target)
        self._arm.joints()  # Fails while a fault is latched.
        start, tries = self._clock.now(), 1
        transfer = self._still_held(part, target)
        while transfer is None:
            try:
                transfer = self._pick(part, target)
            except Failure as failure:
                if failure.code not in WORTH_RETRYING or tries == self._config.grasping.tries:
                    raise
                tries += 1
        self._deliver(transfer)
        return Placed(transfer.placement, transfer.target, tries, self._clock.now() - start)

    def clear_table(self, on_placed: Callable[[Placed], None]) -> None:
        """Returns once no taught part is left, and fails if one is left that cannot be taken."""
        while True:
            try:
                on_placed(self.grasp())
            except Failure as failure:
                if failure.code == Code.NONE_SEEN:
                    return
                raise

    def _pick(self, part: str, target: str) -> Transfer:
        self._withdraw()
        self._announce("looking")
        transfer = self._choose(self._perception.locate(self._clock.now()), part, target)

        self._announce("reaching")
        self._open(transfer.grasp.opening)
        reach = transfer.reach
        self._plan_way_out(replace(reach, goal=self._view, approach=0), reach.goal, reach.approach)
        self._arm.move(reach)

        self._announce("gripping")
        self._carrying = transfer
        gap = self._gripper.grip(0)
        if not self._holds(transfer, gap):
            self._carrying = None
            self._withdraw()
            raise Failure(
                Code.MISSED,
                f"The fingers closed to {gap * 1000:.1f} mm on '{transfer.placement.part}', "
                f"which is {transfer.grasp.width * 1000:.1f} mm wide there.",
            )
        return transfer

    def _deliver(self, transfer: Transfer) -> None:
        self._announce("carrying")
        rise = self._rise_to(transfer.reach.goal[2, 3] + transfer.carry.retreat)
        self._arm.move(replace(transfer.carry, retreat=rise))
        held = self._holds(transfer, self._gripper.gap())

        self._carrying = None
        self._plan_way_out(transfer.leave, transfer.carry.goal, transfer.leave.retreat)
        if held:
            self.targets.occupants[transfer.target] = transfer.seated
        self._withdraw()
        if not held:
            name, target = transfer.placement.part, transfer.target
            raise Failure(Code.DROPPED, f"'{name}' fell on its way to target '{target}'.")

    def _choose(self, sighting: Sighting, part: str, target: str) -> Transfer:
        region, table = self._config.pick_region, self._config.table.height
        solids = [
            Solid.of_part(f"'{found.part}' ({number})", self._pose(found), found.world_from_rest)
            for number, found in enumerate(sighting.parts)
        ]
        top = table + self._config.perception.stranger_height
        strangers = [
            Solid(f"unknown object ({number})", shapely.Polygon(stranger.footprint), table, top)
            for number, stranger in enumerate(sighting.strangers)
        ]
        wanted = [
            (found, solid)
            for found, solid in zip(sighting.parts, solids, strict=True)
            if part in ("", found.part) and region.contains(*found.world_from_rest[:2, 3])
        ]
        failures = []
        # Taking the tallest first makes room for the gripper's body above the rest.
        for found, solid in sorted(wanted, key=lambda pair: -pair[1].top):
            neighbours = [other for other in solids if other is not solid]
            try:
                core = solid.footprint.buffer(-self._config.grasping.margin)
                if any(core.intersects(other.footprint) for other in neighbours):
                    raise Failure(Code.BLOCKED, f"'{found.part}' overlaps another part.")
                others = [*neighbours, *strangers, *self.targets.occupants.values()]
                seat = self.targets.choose(found.part, target)
                return self._chooser.choose(found, self._pose(found), seat, others)
            except Failure as failure:
                failures.append(failure)
        if failures:
            raise failures[0]
        for stranger in sighting.strangers:
            name = stranger.resembles
            if name and part in ("", name) and region.contains(*stranger.footprint.mean(0)):
                raise Failure(
                    Code.POOR_FIT,
                    f"Something looks like '{name}' but does not fit its model. It may be "
                    "damaged, covered or not lying flat.",
                )
        what = f"'{part}'" if part else "taught part"
        raise Failure(Code.NONE_SEEN, f"No {what} is to be seen in the pick region.")

    def _still_held(self, part: str, target: str) -> Transfer | None:
        """The transfer that a stop cut short, if its part is still between the fingers."""
        if self._known_empty and not self._carrying:
            return None
        gap, transfer = self._gripper.grip(0), self._carrying
        if transfer and self._holds(transfer, gap):
            name = transfer.placement.part
            if part not in ("", name) or target not in ("", transfer.target):
                raise Failure(
                    Code.HOLDING,
                    f"The gripper still holds '{name}' for target '{transfer.target}'. "
                    "Ask for that first, or take it out by hand.",
                )
            return transfer
        if gap > EMPTY_GAP:
            raise Failure(Code.HOLDING, "The gripper holds something. Take it out by hand.")
        self._carrying, self._known_empty = None, True
        return None

    def _withdraw(self) -> None:
        """Let go, rise clear and return to the viewing joints, from wherever the arm is."""
        if self._way_out:
            move, height = self._way_out
            self._announce("withdrawing")
            self._open(move.gap)
        elif np.abs(self._arm.joints() - self._view).max() > AT_VIEW:
            # Nothing has been seen from here, so rise above the tallest thing that there could be.
            heights = [pose.height for part in self._parts.values() for pose in part.resting_poses]
            tallest = max(self._config.perception.stranger_height, *heights)
            move = Move(self._view)
            height = self._config.table.height + tallest + self._config.grasping.headroom
        else:
            return
        self._arm.move(replace(move, retreat=self._rise_to(height)))
        self._way_out = None

    def _plan_way_out(self, move: Move, start: Floats, rise: float) -> None:
        self._way_out = move, float(start[2, 3]) + rise

    def _rise_to(self, height: float) -> float:
        return max(0.0, height - float(self._kinematics.tool_pose(self._arm.joints())[2, 3]))

    def _open(self, opening: float) -> None:
        gap = self._gripper.grip(opening)
        if abs(gap - opening) > self._config.grasping.width_tolerance:
            raise Failure(
                Code.GRIPPER_FAULT,
                f"The fingers stopped at {gap * 1000:.1f} mm instead of {opening * 1000:.1f} mm.",
            )

    def _holds(self, transfer: Transfer, gap: float) -> bool:
        tolerance = self._config.grasping.width_tolerance
        return gap > EMPTY_GAP and abs(gap - transfer.grasp.width) <= tolerance

    def _pose(self, placement: Placement) -> RestingPose:
        return self._parts[placement.part].resting_poses[placement.resting_pose]
