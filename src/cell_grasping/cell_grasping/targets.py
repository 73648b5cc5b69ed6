"""Which slots hold a part, and which one takes the next."""

from pathlib import Path

from cell_core.config import CellConfig, PartConfig
from cell_core.errors import Code, Failure
from cell_core.slots import Slot, slots_of
from cell_grasping.occupancy import read_occupancy, write_occupancy
from cell_grasping.solids import Solid

EMPTY_THEM = "Take the parts off, then call empty_targets."


class Targets:
    def __init__(self, config: CellConfig, file: Path | None = None) -> None:
        """With a `file`, what is occupied survives a restart."""
        self._config, self._file = config, file
        self.slots = slots_of(config)
        self.occupants: dict[str, Solid] = read_occupancy(file) if file else {}
        self._expected: dict[str, Solid] = {}

    def choose(self, part: str, target: str) -> Slot:
        """In the target asked for, else the part's own, else the first that is nobody's."""
        parts = self._config.parts
        if target := target or parts.get(part, PartConfig()).target or "":
            return self.free_slots(target, part)[0]
        if not any(slot.takes(part) for slot in self.slots.values()):
            raise Failure(Code.UNKNOWN_TARGET, f"No target of the cell file takes '{part}'.")
        reserved = {settings.target for settings in parts.values()}
        for slot in self.slots.values():
            allowed = slot.takes(part) and (slot.is_pocket or slot.name not in reserved)
            if allowed and slot.name not in self.occupants:
                return slot
        raise Failure(Code.TARGET_OCCUPIED, f"No target is free for '{part}'. {EMPTY_THEM}")

    def free_slots(self, target: str, part: str = "") -> list[Slot]:
        """Of a target, or of one slot by its name. Fails if there are none."""
        slots = [slot for slot in self._named(target) if not part or slot.takes(part)]
        if not slots:
            raise Failure(Code.UNKNOWN_TARGET, f"Target '{target}' has no slot for '{part}'.")
        if free := [slot for slot in slots if slot.name not in self.occupants]:
            return free
        if slots[0].is_pocket:
            pockets = f"pocket for '{part}'" if part else "pocket"
            raise Failure(
                Code.TARGET_OCCUPIED,
                f"'{target}' has no free {pockets}. Change it, then call fresh_tray.",
            )
        raise Failure(Code.TARGET_OCCUPIED, f"Target '{target}' holds a part. {EMPTY_THEM}")

    def expect(self, slot: Slot | None = None, solid: Solid | None = None) -> None:
        """Note a part on its way, or that none is. A restart takes it to have arrived."""
        expected = {slot.name: solid} if slot and solid else {}
        if expected or self._expected:
            self._store(self.occupants, expected)

    def arrive(self) -> None:
        """The expected part has left the fingers, so it may lie in its slot."""
        self.occupants, self._expected = self.occupants | self._expected, {}

    def empty(self, target: str = "") -> None:
        """One target, or all."""
        emptied = {slot.name for slot in self._named(target)} if target else self.occupants
        kept = {name: solid for name, solid in self.occupants.items() if name not in emptied}
        self._store(kept, self._expected)

    def _named(self, target: str) -> list[Slot]:
        if slots := [slot for slot in self.slots.values() if target in (slot.name, slot.target)]:
            return slots
        names = ", ".join(self._config.targets)
        raise Failure(Code.UNKNOWN_TARGET, f"There is no target '{target}'. Choose from {names}.")

    def _store(self, occupants: dict[str, Solid], expected: dict[str, Solid]) -> None:
        if self._file:
            write_occupancy(self._file, occupants | expected)
        self.occupants, self._expected = occupants, expected
