"""Carrying out transfers with the arm and the gripper, and finishing one that a stop cut short."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import TABLE, Move
from cell_core.parts import Part
from cell_core.poses import planar, transform
from cell_core.protocols import Arm, Gripper, Policies
from cell_core.streams import PickRun, PolicyRun
from cell_geometry.fixtures import tray_meshes
from cell_grasping.choice import POCKET_CLEARANCE, GraspChooser
from cell_grasping.targets import Targets
from cell_grasping.transfer import Transfer
from cell_grasping.watcher import Watcher

# Closed fingers further apart than this and two of the gripper's counts hold something. Metres.
EMPTY_GAP = 0.0008
LEAST_STEEPNESS = 0.5
"""Of the tool's axis, as the rise for each metre of retreat. No turn tilts it further."""
TAKE_IT_OUT = "hold it and call release"
BY_HAND = 0.25
"""The share of the arm's limits for moves that an operator calls for."""
MAX_RETREAT = 0.2
"""Metres."""


class Handler:
    def __init__(
        self,
        config: CellConfig,
        parts: Mapping[str, Part],
        chooser: GraspChooser,
        targets: Targets,
        arm: Arm,
        gripper: Gripper,
        watcher: Watcher,
        policies: Policies | None,
    ) -> None:
        self._config, self._parts, self._targets = config, parts, targets
        self._kinematics, self._transfers = chooser.kinematics, chooser.transfers
        self._arm, self._gripper, self._policies = arm, gripper, policies
        self._watcher, self._announce = watcher, watcher.announce
        self._view = np.array(config.arm.viewing_joints)
        self._empty_gap = EMPTY_GAP + 2 * config.tool.resolution

        table = config.table.height
        self._trays = tray_meshes(config)
        floor = max([table, *(float(mesh.vertices[:, 2].max()) for mesh in self._trays.values())])
        tops = [floor + pose.height for part in parts.values() for pose in part.resting_poses]
        self._highest_expected = max(table + config.perception.stranger_height, *tops)
        self.tallest_seen = 0.0

        # A stop can end a request anywhere. These say what the next one must finish first.
        self.carrying: Transfer | None = None
        self._way_out: Move | None = None
        """To the viewing joints, from the part or the target that the arm last went for."""
        self._known_empty = False
        self._inserting: PolicyRun | None = None
        """While the held part may be caught in its fixture, where no straight pull frees it."""

    def pick_up(self, transfer: Transfer, hover: bool) -> None:
        gaps = transfer.way.gaps
        self._announce("reaching")
        self._let_go(gaps.opening)
        self._way_out = replace(transfer.reach, goal=self._view, approach=0)
        if hover:
            self._hover(transfer)
        if transfer.learned:
            self._run(transfer.learned)
        else:
            self._arm.move(transfer.reach)

        self._announce("gripping")
        self._watcher.holds(transfer)
        self._targets.expect(transfer.way.slot, transfer.seated)
        self.carrying, self._known_empty = transfer, False
        gap = self._gripper.grip(0, gaps.width, self._config.grip_force(transfer.placement.part))
        if not self._holds(transfer, gap):
            self._targets.expect()
            self.carrying = None
            self._let_go(gaps.opening)
            self.withdraw()
            raise Failure(
                Code.MISSED,
                f"The fingers closed to {gap * 1000:.1f} mm on '{transfer.placement.part}', "
                f"which is {gaps.width * 1000:.1f} mm wide there.",
            )

    def carry(self, transfer: Transfer) -> bool:
        """Whether the part is known to have arrived. One that will not seat is put back."""
        name = transfer.placement.part
        self._announce("turning" if transfer.way.turned else "carrying")
        for move in transfer.lift:
            self._arm.move(move)
        rest = transfer.carry
        if transfer.learned:
            self._run(replace(transfer.learned, carry=True))
            rest = replace(rest, retreat=0)
        touched = self._arm.move(rest)
        self._way_out = transfer.leave
        gap = self._gripper.gap()
        if not self._holds(transfer, gap):
            self._let_go(transfer.way.gaps.release)
            self.withdraw()
            raise Failure(
                Code.DROPPED,
                f"'{name}' slipped on its way to '{transfer.destination}'. Find it. "
                "A target that it may lie on counts as occupied until empty_targets.",
            )
        if fault := self._seat(transfer, touched):
            back = self.carrying = self._transfers.back(self._parts[name], transfer)
            self.carry(back)
            self.set_down(back)
            raise Failure(
                Code.NOT_SEATED,
                f"'{name}' did not seat in '{transfer.destination}', and is back on the table. "
                f"{fault}",
            )
        return not math.isnan(gap)

    def set_down(self, transfer: Transfer) -> None:
        self._announce("withdrawing")
        if not transfer.way.slot:
            self._targets.expect()
        gaps, stroke = transfer.way.gaps, self._config.tool.stroke
        # A part that is wider than its model needs the fingers to open as much further.
        excess = np.fmax(self._gripper.gap() - gaps.width, 0.0)
        self._let_go(float(min(gaps.release + excess, stroke)))
        self._arm.move(transfer.leave)
        self._way_out = None

    def still_held(self) -> Transfer | None:
        """The rest of the transfer that a stop cut short, if its part is between the fingers.

        One that was being inserted is first backed out.
        """
        if self._known_empty:
            return None
        transfer = self.carrying
        gap = self._feel()
        if transfer and self._holds(transfer, gap):
            self._back_out()
            hanging = max(
                transfer.way.pick[2, 3] - transfer.placement.world_from_rest[2, 3],
                transfer.way.place[2, 3] - transfer.seated.bottom,
            )
            carry = replace(transfer.carry, retreat=self._retreat_to(hanging))
            return replace(transfer, lift=(), carry=carry, learned=None)
        if math.isnan(gap):
            raise Failure(Code.HOLDING, f"The gripper may hold something: {TAKE_IT_OUT}.")
        if gap > self._empty_gap:
            raise Failure(Code.HOLDING, f"The gripper holds something: {TAKE_IT_OUT}.")
        self._note_empty()
        return None

    def withdraw(self) -> None:
        """With empty fingers, rise clear and return to the viewing joints from anywhere."""
        if not self._config.arm.is_at_view(self._arm.joints()):
            self._announce("withdrawing")
            self._arm.move(self._leaving())
        self._way_out = None

    def home(self) -> None:
        """Rise clear and go home slowly. A part that a stop left in the fingers stays there."""
        self._arm.joints()  # Fails while a fault is latched.
        home, held = np.array(self._config.arm.home), self.still_held()
        self._announce("withdrawing")
        move = replace(held.carry, approach=0, probe=0) if held else self._leaving()
        self._arm.move(replace(move, goal=home, pace=BY_HAND))
        self._way_out = None

    def retreat(self, distance: float, confirmed: bool) -> None:
        """Slowly back along the tool's axis. The fingers stay as they are."""
        if not 0.001 <= distance <= MAX_RETREAT:
            raise Failure(
                Code.BAD_REQUEST, f"The distance is {distance:g} m; use 0.001 to {MAX_RETREAT:g} m."
            )
        tool = self._kinematics.tool_pose(self._arm.joints())
        if self._may_be_caught(tool[:3, 3]):
            raise Failure(
                Code.HOLDING,
                "A part may be caught in its fixture. Call home, which backs it out the way that "
                f"it came. If that is refused, {TAKE_IT_OUT}.",
            )
        if tool[2, 2] > 0:
            raise Failure(Code.UNSAFE, "The tool points up, so this would lower it. Jog the arm.")
        move = Move(
            tool @ planar(0, 0, -distance, 0),
            retreat=distance,
            gap=float(np.fmin(self._gripper.gap(), self._config.tool.stroke)),
            held=self.carrying.carry.held if self.carrying else None,
            contacts=(TABLE, *self._config.targets),
            pace=BY_HAND,
        )
        self._arm.check([move])
        if not confirmed:
            tilt = math.degrees(math.acos(min(-tool[2, 2], 1)))
            raise Failure(
                Code.UNCONFIRMED,
                f"The tool would back away by {distance * 1000:g} mm, {tilt:.0f}° from straight "
                "up, with whatever it holds. The cell does not look first. Check that nothing is "
                "caught or in the way, then confirm.",
            )
        self._announce("withdrawing")
        self._arm.move(move)

    def take_over(self, earlier: "Handler") -> None:
        self._way_out, self._known_empty = earlier._way_out, earlier._known_empty
        # Its parts may still lie on the table.
        self._highest_expected = max(self._highest_expected, earlier._highest_expected)
        self.tallest_seen = earlier.tallest_seen

    def release(self) -> None:
        """Part the fingers a little, wherever they are. The arm stays still."""
        tool, travel = self._config.tool, self._config.tool.clearance
        # By where the tips are, since a restarted node does not know what they were doing.
        tips = self._kinematics.tool_pose(self._arm.joints())[:3, 3]
        boxes = [(mesh.vertices.min(0), mesh.vertices.max(0)) for mesh in self._trays.values()]
        if any((low <= tips).all() and (tips <= high).all() for low, high in boxes):
            travel = 0.0 if self._known_empty else min(travel, POCKET_CLEARANCE)
        self._let_go(float(np.fmin(self._gripper.gap() + 2 * travel, tool.stroke)))

    def _leaving(self) -> Move:
        move = self._way_out or Move(self._view)
        # Wherever the fingers are in a tray, the way out is the way that they came.
        contacts = (*move.contacts, *self._trays)
        return replace(move, retreat=self._retreat_to(0.0), contacts=contacts)

    def _hover(self, transfer: Transfer) -> NoReturn:
        reach = transfer.reach
        above = reach.goal @ planar(0, 0, -reach.approach, 0)
        self._arm.move(replace(reach, goal=above, approach=0))
        raise Failure(
            Code.HOVERING,
            f"Hovering {reach.approach * 1000:.0f} mm above the grasp on "
            f"'{transfer.placement.part}'. Check that the fingers are centred over it.",
        )

    def _seat(self, transfer: Transfer, touched: bool) -> str:
        """After the carry. Gives what went wrong, with the part free to be lifted, or nothing."""
        if transfer.insert:
            self._announce("inserting")
            self._inserting = transfer.insert
            try:
                self._run(transfer.insert)
            except Failure as failure:
                if failure.code != Code.NOT_SEATED:
                    raise
                self._back_out()
                return failure.message
        if not transfer.carry.probe:
            return ""
        if not touched:
            return "It met no floor there. Check that the tray is in its place."
        height = self._kinematics.tool_pose(self._arm.joints())[2, 3] - transfer.way.place[2, 3]
        if height > self._config.grasping.seating_tolerance:
            return f"It met something {height * 1000:.1f} mm above the floor. Check the pocket."
        return ""

    def _may_be_caught(self, tips: Floats) -> bool:
        if self.carrying or self._known_empty:
            return self._inserting is not None
        # A restarted node does not know what the fingers were doing, so it goes by where they are.
        return any(
            slot.policy
            and (part := self._parts.get(slot.part))
            and math.dist(tips, transform(slot.frame, np.array(part.centre))) < part.mesh.length
            for slot in self._targets.slots.values()
        )

    def _back_out(self) -> None:
        if self._inserting:
            self._announce("withdrawing")
            self._run(replace(self._inserting, backwards=True))
            self._inserting = None

    def _run(self, run: PolicyRun | PickRun) -> None:
        if self._policies is None:
            raise Failure(Code.BAD_REQUEST, "This needs a policy, and nothing runs one.")
        self._policies.run(run)

    def _feel(self) -> float:
        """Close the fingers on whatever is between them, and give their gap."""
        self._announce("checking")
        before = self._gripper.gap()
        # Only a gripper that measures no gap needs the width. A Franka Hand would let go of
        # anything else that it met.
        config, held = self._config, self.carrying
        width = held.way.gaps.width if held and config.tool.opens_fully else 0.0
        force = config.grip_force(held.placement.part) if held else self._force_for(before)
        gap = self._gripper.grip(0, width, force)
        if math.isnan(gap) and not math.isnan(before):
            self._let_go(before)  # They cannot tell, but they were open.
            return 0.0
        return gap

    def _force_for(self, gap: float) -> float:
        """For fingers that may hold any part: too much harms one, and too little drops another."""
        forces = {
            self._config.grip_force(name)
            for name, part in self._parts.items()
            for pose in part.resting_poses
            if any(self._is_near(gap, grasp.width) for grasp in pose.grasps)
        }
        if len(forces) > 1:
            raise Failure(Code.HOLDING, f"The gripper may hold something: {TAKE_IT_OUT}.")
        return min(forces or map(self._config.grip_force, self._parts))

    def _retreat_to(self, height: float) -> float:
        """What takes the tips this far above anything, where the last look may no longer hold."""
        tool = self._kinematics.tool_pose(self._arm.joints())
        highest = max(self._highest_expected, self._config.table.height + self.tallest_seen)
        rise = highest + self._config.grasping.headroom + height - tool[2, 3]
        return max(0.0, float(rise / max(-tool[2, 2], LEAST_STEEPNESS)))

    def _let_go(self, opening: float) -> None:
        if self._config.tool.opens_fully:
            opening = self._config.tool.stroke
        holding = self._gripper.gap() if self.carrying else math.nan

        def has_opened(gap: float) -> bool:
            """In a pocket the fingers open by less than twice the tolerance."""
            stuck = opening > holding + self._empty_gap and gap < (holding + opening) / 2
            return self._is_near(gap, opening) and not stuck

        try:
            gap = self._gripper.grip(opening)
        except Failure:
            # A stop may have come before the command or after it. The fingers tell which.
            if has_opened(self._gripper.gap()):
                self._note_empty()
            raise
        if not has_opened(gap):
            raise Failure(
                Code.GRIPPER_FAULT,
                f"The fingers stopped at {gap * 1000:.1f} mm instead of {opening * 1000:.1f} mm.",
            )
        self._note_empty()

    def _note_empty(self) -> None:
        """However a carried part left the fingers, it may lie on its target."""
        self._targets.arrive()
        self.carrying, self._inserting, self._known_empty = None, None, True
        self._watcher.holds(None)

    def _holds(self, transfer: Transfer, gap: float) -> bool:
        """A gripper that cannot tell is taken to hold what it closed on."""
        return math.isnan(gap) or (
            gap > self._empty_gap and self._is_near(gap, transfer.way.gaps.width)
        )

    def _is_near(self, gap: float, expected: float) -> bool:
        return abs(gap - expected) <= self._config.grasping.width_tolerance
