"""Which of the parts in a sighting to take, and why the others stay."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_core.parts import Part
from cell_core.protocols import Arm
from cell_core.sightings import Placement, Sighting, Stranger
from cell_geometry.cad.for_targets import high_grasps, turns_for
from cell_grasping.choice import GraspChooser
from cell_grasping.solids import Solid
from cell_grasping.spots import showing_spots
from cell_grasping.targets import Targets
from cell_grasping.transfer import Transfer
from cell_grasping.turning import Turner

# These say nothing of the cell as a whole, so the next part may fare better.
OF_ONE_PART = (
    Code.UNREACHABLE,
    Code.BLOCKED,
    Code.MISSED,
    Code.UNKNOWN_TARGET,
    Code.TARGET_OCCUPIED,
    Code.NO_GRASP,
    Code.POOR_FIT,
    Code.NOT_SEATED,
    Code.WRONG_FACE,
    Code.NOT_IN_JOB,
)
SAME_PLACE = 0.02
"""Two sightings of a part within this distance are of the same one, m."""


@dataclass(frozen=True, eq=False)
class Leftover:
    """Something that stays in the pick region."""

    part: str
    """Empty for an unknown object."""
    position: Floats
    reason: Failure


@dataclass(frozen=True)
class Wish:
    targets: Mapping[str, str]
    """For each part that is wanted; empty for its default."""
    set_down: Solid | None = None
    """A part that the arm has just put on the table. It must be there, and is taken first."""
    given_up: Sequence[Leftover] = ()
    halted: bool = False
    """Whether to try no further part, and only report."""


class NothingToTake(Failure):
    def __init__(self, cause: Failure, leftovers: Sequence[Leftover]) -> None:
        super().__init__(cause.code, cause.message)
        self.leftovers = leftovers


class Selector:
    def __init__(
        self, config: CellConfig, parts: Mapping[str, Part], targets: Targets, arm: Arm
    ) -> None:
        self._config, self._parts, self._targets = config, parts, targets
        self.chooser = GraspChooser(config, parts, high_grasps(config, parts), arm)
        self._turner = Turner(config, parts, turns_for(config, parts), self.chooser)

    def select(self, sighting: Sighting, wish: Wish, last_try: bool) -> Transfer:
        """The next step for the first wanted part that can be taken."""
        solids = {
            found: Solid.of_placement(f"'{found.part}' ({number})", self._parts[found.part], found)
            for number, found in enumerate(sighting.parts)
        }
        strangers = [self._solid(number, each) for number, each in enumerate(sighting.strangers)]

        def precedence(found: Placement) -> tuple[bool, float]:
            """Taking the tallest first makes room for the gripper's body above the rest."""
            return not is_the_one(found, wish.set_down), -solids[found].top

        if wish.set_down and not any(is_the_one(found, wish.set_down) for found in sighting.parts):
            x, y = wish.set_down.footprint.centroid.coords[0]
            raise Failure(
                Code.DROPPED if last_try else Code.NONE_SEEN,
                f"The part that was set down at x {x:.3f}, y {y:.3f} is not seen there. Find it.",
            )
        leftovers = []
        for found in sorted(sighting.parts, key=precedence):
            position = found.world_from_rest[:3, 3]
            if self._config.pick_region.contains(*position[:2]):
                neighbours = [solid for other, solid in solids.items() if other is not found]
                try:
                    self._check_wanted(found, wish)
                    self._check_uncovered(found, solids[found], neighbours, strangers)
                    others = [*neighbours, *strangers, *self._targets.occupants.values()]
                    return self._step(found, wish.targets[found.part], others, last_try)
                except Failure as failure:
                    if failure.code not in OF_ONE_PART:
                        raise
                    leftovers.append(Leftover(found.part, position, failure))
        for stranger in sorted(sighting.strangers, key=lambda each: not each.stacked):
            position = np.append(stranger.footprint.mean(0), self._config.table.height)
            if self._config.pick_region.contains(*position[:2]):
                leftovers.append(Leftover(stranger.resembles, position, _strangeness(stranger)))
        causes = [each.reason for each in leftovers if each.part in wish.targets]
        names = " or ".join(f"'{name}'" for name in wish.targets)
        what = names if len(wish.targets) < len(self._parts) else "taught part"
        absent = Failure(Code.NONE_SEEN, f"No {what} is to be seen in the pick region.")
        raise NothingToTake(causes[0] if causes else absent, leftovers)

    def _step(
        self, found: Placement, target: str, others: Sequence[Solid], last_try: bool
    ) -> Transfer:
        part, slot = self._parts[found.part], self._targets.choose(found.part, target)
        if found.ambiguous:
            if last_try:
                raise Failure(
                    Code.POOR_FIT,
                    f"The camera cannot tell whether this is '{found.part}', or which way it lies.",
                )
            view = np.array(self._config.arm.viewing_joints)
            camera = self.chooser.kinematics.camera_pose(view)[:3, 3]
            pose = part.resting_poses[found.resting_pose]
            spots = showing_spots(self._config, camera, pose, found.world_from_rest, others)
            return self.chooser.to_table(found, spots, others)
        try:
            ready = slot.poses(part)
        except UserError as error:
            raise Failure(Code.WRONG_FACE, str(error)) from error
        if found.resting_pose in ready:
            return self._turner.into(found, slot, others)
        return self._turner.towards(found, slot, others)

    def _solid(self, number: int, stranger: Stranger) -> Solid:
        table, assumed = self._config.table.height, self._config.perception.stranger_height
        # Depth misses what is thin or shiny, so it may raise the assumed height but not lower it.
        top = table + max(stranger.height, assumed)
        return Solid(f"unknown object ({number})", shapely.Polygon(stranger.footprint), table, top)

    def _check_wanted(self, found: Placement, wish: Wish) -> None:
        if found.part not in wish.targets:
            raise Failure(Code.NOT_IN_JOB, f"'{found.part}' is not part of this job.")
        for leftover in wish.given_up:
            if leftover.part == found.part and _lies_at(found, leftover.position):
                raise leftover.reason
        if wish.halted:
            last = wish.given_up[-1].reason
            raise Failure(last.code, f"Not tried, since {len(wish.given_up)} parts failed. {last}")

    def _check_uncovered(
        self, found: Placement, solid: Solid, parts: Sequence[Solid], strangers: Sequence[Solid]
    ) -> None:
        # A stranger's footprint is only a bound, which often overlaps a part beside it.
        bodies = [other.footprint for other in parts]
        bodies += [other.footprint.centroid for other in strangers]
        inner = solid.footprint.buffer(-self._config.grasping.margin)
        if shapely.intersects(inner, bodies).any():
            raise Failure(Code.BLOCKED, f"Something lies on or under '{found.part}'.")


def is_the_one(found: Placement, set_down: Solid | None) -> bool:
    """It may have toppled."""
    at = shapely.Point(found.world_from_rest[:2, 3])
    return set_down is not None and bool(set_down.footprint.distance(at) < SAME_PLACE)


def _lies_at(found: Placement, position: Floats) -> bool:
    return math.dist(found.world_from_rest[:2, 3], position[:2]) < SAME_PLACE


def _strangeness(stranger: Stranger) -> Failure:
    name = stranger.resembles
    if not name:
        return Failure(Code.UNKNOWN_PART, "This is none of the taught parts.")
    if stranger.stacked:
        return Failure(
            Code.STACKED,
            f"'{name}' lies on or under something: the pile is "
            f"{stranger.height * 1000:.0f} mm high. Lay it on the table by itself.",
        )
    return Failure(
        Code.POOR_FIT,
        f"Something looks like '{name}' but does not fit its model. It may be damaged, "
        "covered or not lying flat.",
    )
