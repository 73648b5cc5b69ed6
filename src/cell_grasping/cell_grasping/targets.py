"""Which targets hold a part."""

from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_grasping.solids import Solid

EMPTY_THEM = "Take the parts off, then call empty_targets."


class Targets:
    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self.occupants: dict[str, Solid] = {}

    def choose(self, part: str, target: str) -> str:
        """The target asked for, else the part's own, else the first free one that is nobody's."""
        names, parts = self._config.targets, self._config.parts
        if not target and part in parts:
            target = parts[part].target or ""
        if target:
            self.check(target)
            return target
        reserved = {settings.target for settings in parts.values()}
        free = [name for name in names if name not in self.occupants and name not in reserved]
        if not free:
            raise Failure(Code.TARGET_OCCUPIED, f"No target is free for '{part}'. {EMPTY_THEM}")
        return free[0]

    def check(self, target: str) -> None:
        if target not in self._config.targets:
            names = ", ".join(self._config.targets)
            raise Failure(
                Code.UNKNOWN_TARGET, f"There is no target '{target}'. Choose from {names}."
            )
        if target in self.occupants:
            raise Failure(Code.TARGET_OCCUPIED, f"Target '{target}' holds a part. {EMPTY_THEM}")
