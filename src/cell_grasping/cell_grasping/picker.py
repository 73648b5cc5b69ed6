"""The pick-and-place sequence, written once for ROS and for one process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.protocols import Arm, Clock, Gripper, Perception, Policies
from cell_core.sightings import Placement
from cell_core.slots import Slot
from cell_grasping.handling import TAKE_IT_OUT, Handler
from cell_grasping.selection import Leftover, NothingToTake, Selector, Wish
from cell_grasping.targets import Targets
from cell_grasping.transfer import Transfer
from cell_grasping.watcher import Watcher

# Another look or another grip may end these; the others would only repeat.
WORTH_RETRYING = (Code.NONE_SEEN, Code.POOR_FIT, Code.MISSED, Code.NOT_SEATED)
MAX_REGRASPS = 6
MAX_STEPS = 3 * MAX_REGRASPS
"""For all parts together, until one is placed."""
MAX_GIVEN_UP = 3
"""Parts, after which the fault is more likely the cell's than theirs."""
UNVERIFIED = " This is unverified: the gripper cannot tell whether it holds a part."


@dataclass(frozen=True, eq=False)
class Placed:
    found: Placement
    """Where the part lay."""
    slot: Slot
    seat: Floats
    """Of the resting frame that it now has, in the world."""
    tries: int
    regrasps: int
    seconds: float
    """From request to ready."""
    verified: bool = True
    """Whether the gripper confirmed that it held the part. One with no sensors cannot."""

    @property
    def target(self) -> str:
        return self.slot.target

    @property
    def account(self) -> str:
        doubt = "" if self.verified else UNVERIFIED
        return f"Placed '{self.found.part}' on target '{self.slot.name}'.{doubt}"


class FailureAfterPlacing(Failure):
    """The part is on its target, but the arm did not get back."""

    def __init__(self, placed: Placed, cause: Failure) -> None:
        where = f"Placed '{placed.found.part}' on target '{placed.slot.name}'"
        super().__init__(cause.code, f"{where}, but did not return. {cause.message}")
        self.placed = placed


class GivenUp(Failure):
    """A part is still on the table after every try."""

    def __init__(self, found: Placement, cause: Failure) -> None:
        super().__init__(cause.code, cause.message)
        self.leftover = Leftover(found.part, found.world_from_rest[:3, 3], cause)


class Picker:
    def __init__(
        self,
        config: CellConfig,
        bundle: Bundle,
        perception: Perception,
        arm: Arm,
        gripper: Gripper,
        clock: Clock,
        watcher: Watcher | None = None,
        *,
        hover: bool = False,
        occupancy: Path | None = None,
        policies: Policies | None = None,
    ) -> None:
        """With `hover`, a request ends with the open fingers above the part."""
        watcher = watcher or Watcher()
        self._config, self._parts = config, bundle.parts
        self._perception, self._arm, self._clock = perception, arm, clock
        self._watcher, self._hovers = watcher, hover
        self.targets = Targets(config, occupancy)
        self._selector = Selector(config, self._parts, self.targets, arm)
        chooser = self._selector.chooser
        self._handler = Handler(
            config, self._parts, chooser, self.targets, arm, gripper, watcher, policies
        )
        self.release, self.home = self._handler.release, self._handler.home
        self.retreat = self._handler.retreat

    def take_over(self, earlier: "Picker") -> None:
        """From one for another bundle, whose fingers are empty."""
        self._handler.take_over(earlier._handler)

    def grasp(self, part: str = "", target: str = "") -> Placed:
        """Take a part (any, if not named) to a target (its default, if not named)."""
        if part:
            self._check_taught(part)
            self.targets.choose(part, target)
        elif target:
            self.targets.free_slots(target)
        return self._place(Wish(dict.fromkeys([part] if part else self._parts, target)))

    def clear_table(self, on_placed: Callable[[Placed], None], job: int = 0) -> list[Leftover]:
        """Returns what is left once no part of the job is. Job 0 takes every part.

        Raises `NothingToTake` if one is left that cannot be taken.
        """
        wish = Wish(self._job(job))
        while True:
            try:
                on_placed(self._place(wish))
            except FailureAfterPlacing as failure:
                on_placed(failure.placed)
                raise
            except GivenUp as failure:
                self._watcher.gave_up(failure)
                given_up = (*wish.given_up, failure.leftover)
                wish = replace(wish, given_up=given_up, halted=len(given_up) >= MAX_GIVEN_UP)
            except NothingToTake as failure:
                if failure.code != Code.NONE_SEEN:
                    raise
                return list(failure.leftovers)

    def _job(self, number: int) -> dict[str, str]:
        jobs = {0: dict.fromkeys(self._parts, ""), **self._config.jobs}
        if number not in jobs:
            known = ", ".join(map(str, jobs))
            raise Failure(Code.UNKNOWN_JOB, f"There is no job {number}. Choose from {known}.")
        for part in jobs[number]:
            self._check_taught(part)
        return jobs[number]

    def _check_taught(self, part: str) -> None:
        if part not in self._parts:
            names = ", ".join(self._parts)
            raise Failure(Code.UNKNOWN_PART, f"'{part}' was not taught. Choose from {names}.")

    def _place(self, wish: Wish) -> Placed:
        self._arm.joints()  # Fails while a fault is latched.
        start, tries = self._clock.now(), 1
        transfer = self._still_held(wish)
        steps: list[Transfer] = []  # Back onto the table: to turn a part, or for a second look.
        while True:
            last_try = tries >= self._config.grasping.tries
            try:
                if not transfer:
                    transfer = self._look(wish, last_try)
                    self._check_progress(transfer, steps)
                    self._watcher.chose(transfer)
                    wish = replace(wish, set_down=None)
                    self._handler.pick_up(transfer, self._hovers)
                verified = self._handler.carry(transfer)
            except Failure as failure:
                empty_handed = not self._handler.carrying
                if transfer and transfer.learned and empty_handed and failure.code == Code.BLOCKED:
                    raise GivenUp(transfer.placement, failure) from None
                if failure.code not in (*WORTH_RETRYING, Code.WRONG_FACE):
                    raise
                if last_try or failure.code == Code.WRONG_FACE:
                    raise (GivenUp(transfer.placement, failure) if transfer else failure) from None
                if transfer and failure.code == Code.NOT_SEATED:
                    wish = replace(wish, set_down=transfer.lying)
                tries += 1
            else:
                if slot := transfer.way.slot:
                    break
                self._handler.set_down(transfer)
                steps.append(transfer)
                wish = replace(wish, set_down=transfer.seated)
                tries += transfer.placement.ambiguous
            transfer = None

        seat = slot.seat(self._parts[transfer.placement.part], transfer.placement.resting_pose)
        found, regrasps = _origin(transfer.placement, steps)
        placed = Placed(found, slot, seat, tries, regrasps, self._clock.now() - start, verified)
        try:
            self._handler.set_down(transfer)
        except Failure as failure:
            if self._handler.carrying:
                raise
            raise FailureAfterPlacing(placed, failure) from failure
        return replace(placed, seconds=self._clock.now() - start)

    def _look(self, wish: Wish, last_try: bool) -> Transfer:
        self._handler.withdraw()
        self._watcher.announce("looking")
        sighting = self._perception.locate(self._clock.now())
        self._handler.tallest_seen = max((each.height for each in sighting.strangers), default=0.0)
        return self._selector.select(sighting, wish, last_try)

    def _check_progress(self, transfer: Transfer, steps: Sequence[Transfer]) -> None:
        _, regrasps = _origin(transfer.placement, steps)
        if not transfer.way.slot and (regrasps >= MAX_REGRASPS or len(steps) >= MAX_STEPS):
            raise Failure(
                Code.WRONG_FACE,
                f"'{transfer.placement.part}' still lies on the wrong face after {regrasps} "
                "regrasps. Turn it over by hand.",
            )

    def _still_held(self, wish: Wish) -> Transfer | None:
        transfer = self._handler.still_held()
        if transfer and (slot := transfer.way.slot):
            name = transfer.placement.part
            if wish.targets.get(name) not in ("", slot.target, slot.name):
                raise Failure(
                    Code.HOLDING,
                    f"The gripper still holds '{name}' for target '{slot.name}'. "
                    f"Ask for that first, or {TAKE_IT_OUT}.",
                )
        return transfer


def _origin(found: Placement, steps: Sequence[Transfer]) -> tuple[Placement, int]:
    """Where a part lay before those steps that moved it, and how many were to turn it."""
    regrasps = 0
    for step in reversed(steps):
        earlier = step.before(found)
        regrasps += earlier is not found and not step.placement.ambiguous
        found = earlier
    return found, regrasps
