"""The standard buffer, with PER and HiER where the recipe asks for them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Ints
from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_core.subgoals import ACHIEVED
from cell_learn.experience import Batch, Episode, State, reflections
from cell_learn.recipe import Mirror, ReplaySettings
from cell_learn.replay.buffer import Buffer
from cell_learn.replay.highlights import HighlightRules
from cell_learn.replay.priorities import Priorities

GOAL_DRAWS = 4096


class Memory:
    def __init__(self, settings: ReplaySettings, layout: Layout, seed: int) -> None:
        _check_mirror(settings.mirror or {}, layout)
        self._settings = settings
        self._has_goals = ACHIEVED in layout.observations
        self._rng = np.random.default_rng(seed)
        per_frame = 1 + (settings.her.goals if settings.her else 0)
        try:
            self.standard = Buffer(layout, settings.capacity, per_frame)
            self.highlights = Buffer(layout, settings.capacity if settings.hier else 0)
        except MemoryError as error:
            raise UserError("The replay buffer outgrows memory. Lower replay.capacity.") from error
        self.priorities = Priorities(settings.per, self.standard.slots) if settings.per else None
        self.rules = HighlightRules(settings.hier) if settings.hier else None
        shares = settings.hier is not None and settings.hier.share.mode == "prioritized"
        self.follows_errors = shares or settings.per is not None
        """Whether `note_errors` has any effect."""
        self._drawn: Ints = np.zeros(0, int)

    def add(self, episode: Episode, progress: float) -> list[Episode]:
        """Returns what was stored: the episode, and its mirror image if it has one."""
        mirror = self._settings.mirror
        stored = [episode, episode.mirrored(mirror)] if mirror else [episode]
        highlight = self.rules and self.rules.admit(episode.outcome.total_reward, progress)
        for each in stored:
            left, came = self.standard.add(each)
            if self.priorities:
                self.priorities.replace(left, came)
            if highlight:
                real = each.transitions[: len(each.actions)]
                self.highlights.add(replace(each, transitions=real))
        return stored

    def sample(self, progress: float) -> Batch:
        size = self._settings.batch
        extra = self.rules.count(size) if self.rules and len(self.highlights) else 0
        if self.priorities:
            self._drawn, weights = self.priorities.draw(size - extra, progress, self._rng)
        else:
            self._drawn, weights = self.standard.draw(size - extra, self._rng), None
        batch = self.standard.batch(self._drawn, weights)
        if extra:
            return batch.followed_by(self.highlights.batch(self.highlights.draw(extra, self._rng)))
        return batch

    def achieved_goals(self) -> NDArray[Any] | None:
        """A sample of the goals that HER has found to be within reach."""
        if not self._has_goals or not len(self.standard):
            return None
        goals = self.standard.virtual_goals(self.standard.draw(GOAL_DRAWS, self._rng))
        return goals if len(goals) else None

    def note_errors(self, errors: Floats) -> None:
        """The absolute TD errors of the last sample."""
        standard, highlight = errors[: len(self._drawn)], errors[len(self._drawn) :]
        if self.priorities:
            self.priorities.update(self._drawn, standard)
        if self.rules and len(standard) and len(highlight):
            self.rules.note_errors(float(standard.mean()), float(highlight.mean()))

    def figures(self) -> dict[str, float]:
        figures = {"transitions": float(len(self.standard))}
        if self.rules:
            figures["highlights"] = len(self.highlights)
            figures |= {"threshold": self.rules.threshold, "share": self.rules.share}
        return figures

    def _parts(self) -> dict[str, Any]:
        names = ("standard", "highlights", "priorities", "rules")
        return {name: part for name in names if (part := getattr(self, name)) is not None}

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return parts | {"rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        for name, part in self._parts().items():
            part.restore(state[name])


def _check_mirror(mirror: Mirror, layout: Layout) -> None:
    sizes = {name: each.shape[0] for name, each in layout.observations.items() if not each.is_image}
    sizes["action"] = layout.action_size
    for name, columns in mirror.items():
        if name not in sizes or any(column >= sizes[name] for column, _ in reflections(columns)):
            known = ", ".join(f"{key} (0 to {size - 1})" for key, size in sizes.items())
            raise UserError(f"replay.mirror.{name} does not fit the environment. It has {known}.")
