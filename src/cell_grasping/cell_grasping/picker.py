"""The pick-and-place sequence, written once for ROS and for one process."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Move
from cell_core.poses import planar
from cell_core.protocols import Arm, Clock, Gripper, Perception
from cell_core.sightings import Placement
from cell_geometry.kinematics import Kinematics
from cell_grasping.choice import GraspChooser, Transfer
from cell_grasping.selection import select
from cell_grasping.targets import Targets

# Another look or another grip may end these; the others would only repeat.
WORTH_RETRYING = (Code.NONE_SEEN, Code.POOR_FIT, Code.MISSED)
# Closed fingers further apart than this and two of the gripper's counts hold something. Metres.
EMPTY_GAP = 0.0008
# The arm is at its viewing joints if no joint is further from them. Radians.
AT_VIEW = 0.01
TAKE_IT_OUT = "hold it and call release"


@dataclass(frozen=True, eq=False)
class Placed:
    found: Placement
    """Where the part lay."""
    target: str
    tries: int
    seconds: float
    """From request to ready."""
    verified: bool = True
    """Whether the gripper confirmed that it held the part. One with no sensors cannot."""


class FailureAfterPlacing(Failure):
    """The part is on its target, but the arm did not get back."""

    def __init__(self, placed: Placed, cause: Failure) -> None:
        where = f"Placed '{placed.found.part}' on target '{placed.target}'"
        super().__init__(cause.code, f"{where}, but did not return. {cause.message}")
        self.placed = placed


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
        *,
        hover: bool = False,
    ) -> None:
        """`announce` hears of each phase before it starts, and may raise to end the request.

        With `hover`, a request ends with the open fingers above the part.
        """
        self._config, self._parts = config, bundle.parts
        self._perception, self._arm, self._gripper, self._clock = perception, arm, gripper, clock
        self._announce, self._hovers = announce, hover
        self._kinematics = Kinematics(config)
        self._chooser = GraspChooser(config, self._kinematics, arm)
        self._view = np.array(config.arm.viewing_joints)
        self.targets = Targets(config)
        self._empty_gap = EMPTY_GAP + 2 * config.tool.resolution

        heights = [pose.height for part in self._parts.values() for pose in part.resting_poses]
        self._tallest_expected = max(config.perception.stranger_height, *heights)
        self._tallest_seen = 0.0

        # A stop can end a request anywhere. These say what the next one must finish first.
        self._carrying: Transfer | None = None
        self._way_out: Move | None = None
        """To the viewing joints, from the part or the target that the arm last went for."""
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
        if transfer:
            rise = self._rise_to(self._above_anything + transfer.grasp.z)
            transfer = replace(transfer, carry=replace(transfer.carry, retreat=rise))
        shown: list[Transfer] = []  # Parts put back on the table for a second look.
        while True:
            last_try = tries >= self._config.grasping.tries
            try:
                transfer = transfer or self._pick(part, target, last_try)
            except Failure as failure:
                if failure.code not in WORTH_RETRYING or last_try:
                    raise
            else:
                verified = self._carry(transfer)
                if transfer.target != TABLE:
                    break
                self._set_down(transfer)
                shown.append(transfer)
            transfer, tries = None, tries + 1

        found = transfer.placement
        for turn in reversed(shown):
            found = turn.before(found)
        placed = Placed(found, transfer.target, tries, self._clock.now() - start, verified)
        try:
            self._set_down(transfer)
        except Failure as failure:
            if self._carrying:
                raise
            raise FailureAfterPlacing(placed, failure) from failure
        return replace(placed, seconds=self._clock.now() - start)

    def clear_table(self, on_placed: Callable[[Placed], None]) -> None:
        """Returns once no taught part is left, and fails if one is left that cannot be taken."""
        while True:
            try:
                on_placed(self.grasp())
            except Failure as failure:
                if isinstance(failure, FailureAfterPlacing):
                    on_placed(failure.placed)
                if failure.code == Code.NONE_SEEN:
                    return
                raise

    def release(self) -> None:
        """Part the fingers a little, wherever they are. The arm stays still."""
        tool = self._config.tool
        self._let_go(float(np.fmin(self._gripper.gap() + 2 * tool.clearance, tool.stroke)))

    def _pick(self, part: str, target: str, last_try: bool) -> Transfer:
        self._withdraw()
        self._announce("looking")
        sighting = self._perception.locate(self._clock.now())
        self._tallest_seen = max((each.height for each in sighting.strangers), default=0.0)
        transfer = select(
            self._config, self._parts, self._chooser, self.targets, sighting, part, target, last_try
        )

        self._announce("reaching")
        self._let_go(transfer.grasp.opening)
        self._way_out = replace(transfer.reach, goal=self._view, approach=0)
        if self._hovers:
            self._hover(transfer)
        self._arm.move(transfer.reach)

        self._announce("gripping")
        self._carrying, self._known_empty = transfer, False
        gap = self._gripper.grip(0, transfer.grasp.width)
        if not self._holds(transfer, gap):
            self._carrying = None
            self._let_go(transfer.grasp.opening)
            self._withdraw()
            raise Failure(
                Code.MISSED,
                f"The fingers closed to {gap * 1000:.1f} mm on '{transfer.placement.part}', "
                f"which is {transfer.grasp.width * 1000:.1f} mm wide there.",
            )
        return transfer

    def _hover(self, transfer: Transfer) -> NoReturn:
        reach = transfer.reach
        above = reach.goal @ planar(0, 0, -reach.approach, 0)
        self._arm.move(replace(reach, goal=above, approach=0))
        raise Failure(
            Code.HOVERING,
            f"Hovering {reach.approach * 1000:.0f} mm above the grasp on "
            f"'{transfer.placement.part}'. Check that the fingers are centred over it.",
        )

    def _carry(self, transfer: Transfer) -> bool:
        """Whether the part is known to have arrived."""
        self._announce("carrying")
        self._arm.move(transfer.carry)
        self._way_out = transfer.leave
        gap = self._gripper.gap()
        if not self._holds(transfer, gap):
            self._let_go(transfer.grasp.opening)
            self._withdraw()
            raise Failure(
                Code.DROPPED,
                f"'{transfer.placement.part}' slipped on its way to '{transfer.target}'. Find it. "
                "A target that it may lie on counts as occupied until empty_targets.",
            )
        return not math.isnan(gap)

    def _set_down(self, transfer: Transfer) -> None:
        self._announce("withdrawing")
        self._let_go(transfer.grasp.opening)
        self._arm.move(transfer.leave)
        self._way_out = None

    def _still_held(self, part: str, target: str) -> Transfer | None:
        """The transfer that a stop cut short, if its part is still between the fingers."""
        if self._known_empty:
            return None
        transfer = self._carrying
        gap = self._feel()
        if transfer and self._holds(transfer, gap):
            name = transfer.placement.part
            asked_for = part in ("", name) and target in ("", transfer.target)
            if not asked_for and transfer.target != TABLE:
                raise Failure(
                    Code.HOLDING,
                    f"The gripper still holds '{name}' for target '{transfer.target}'. "
                    f"Ask for that first, or {TAKE_IT_OUT}.",
                )
            return transfer
        if math.isnan(gap):
            raise Failure(Code.HOLDING, f"The gripper may hold something: {TAKE_IT_OUT}.")
        if gap > self._empty_gap:
            raise Failure(Code.HOLDING, f"The gripper holds something: {TAKE_IT_OUT}.")
        self._note_empty()
        return None

    def _feel(self) -> float:
        """Close the fingers on whatever is between them, and give their gap."""
        self._announce("checking")
        before = self._gripper.gap()
        # Only a gripper that measures no gap needs the width. A Franka Hand would let go of
        # anything else that it met.
        expected = self._carrying.grasp.width if self._carrying else 0.0
        gap = self._gripper.grip(0, expected if self._config.tool.opens_fully else 0.0)
        if math.isnan(gap) and not math.isnan(before):
            self._let_go(before)  # They cannot tell, but they were open.
            return 0.0
        return gap

    def _withdraw(self) -> None:
        """With empty fingers, rise clear and return to the viewing joints from anywhere."""
        if np.abs(self._arm.joints() - self._view).max() > AT_VIEW:
            self._announce("withdrawing")
            move = self._way_out or Move(self._view)
            self._arm.move(replace(move, retreat=self._rise_to(self._above_anything)))
        self._way_out = None

    @property
    def _above_anything(self) -> float:
        """The height to rise to where the last look may no longer hold."""
        tallest = max(self._tallest_expected, self._tallest_seen)
        return self._config.table.height + tallest + self._config.grasping.headroom

    def _rise_to(self, height: float) -> float:
        return max(0.0, height - float(self._kinematics.tool_pose(self._arm.joints())[2, 3]))

    def _let_go(self, opening: float) -> None:
        if self._config.tool.opens_fully:
            opening = self._config.tool.stroke
        try:
            gap = self._gripper.grip(opening)
        except Failure:
            # A stop may have come before the command or after it. The fingers tell which.
            if self._is_near(self._gripper.gap(), opening):
                self._note_empty()
            raise
        if not self._is_near(gap, opening):
            raise Failure(
                Code.GRIPPER_FAULT,
                f"The fingers stopped at {gap * 1000:.1f} mm instead of {opening * 1000:.1f} mm.",
            )
        self._note_empty()

    def _note_empty(self) -> None:
        """However a carried part left the fingers, it may lie on its target."""
        if self._carrying and self._carrying.target != TABLE:
            self.targets.occupants[self._carrying.target] = self._carrying.seated
        self._carrying, self._known_empty = None, True

    def _holds(self, transfer: Transfer, gap: float) -> bool:
        """A gripper that cannot tell is taken to hold what it closed on."""
        return math.isnan(gap) or (
            gap > self._empty_gap and self._is_near(gap, transfer.grasp.width)
        )

    def _is_near(self, gap: float, expected: float) -> bool:
        return abs(gap - expected) <= self._config.grasping.width_tolerance
