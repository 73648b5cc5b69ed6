"""A circular buffer of episodes, sampled uniformly."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Ints
from cell_core.policies import Layout
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.experience import SUBGOAL, TRANSITION, Batch, Episode, State


class Buffer:
    """Two rings: frames, and the transitions that refer to them. Episodes leave whole.

    Frames and transitions are counted from the start of the run; a count modulo the ring's length
    is a slot.
    """

    def __init__(self, layout: Layout, capacity: int, transitions_per_frame: int = 1) -> None:
        # Zeroed pages take no memory until they are written.
        self._observations = {
            name: np.zeros((capacity, *entry.shape), entry.dtype)
            for name, entry in layout.observations.items()
        }
        self._actions = np.zeros((capacity, layout.action_size), np.float32)
        self._transitions = np.zeros(capacity * transitions_per_frame, TRANSITION)
        self._starts: deque[tuple[int, int]] = deque()
        """The first frame and first transition of each episode that is held."""
        self._frame_count = self._transition_count = 0

    @property
    def slots(self) -> int:
        return len(self._transitions)

    @property
    def _oldest(self) -> int:
        return self._starts[0][1] if self._starts else self._transition_count

    def __len__(self) -> int:
        return self._transition_count - self._oldest

    def add(self, episode: Episode) -> tuple[Ints, Ints]:
        """Returns the slots of the transitions that left, and of those that came."""
        frames = (self._frame_count + np.arange(len(episode.actions) + 1)) % len(self._actions)
        slots = (self._transition_count + np.arange(len(episode.transitions))) % self.slots
        oldest = self._oldest
        self._starts.append((self._frame_count, self._transition_count))
        self._frame_count += len(frames)
        self._transition_count += len(slots)
        while self._frame_count - self._starts[0][0] > len(self._actions) or len(self) > self.slots:
            self._starts.popleft()

        for name, values in self._observations.items():
            values[frames] = episode.observations[name]
        self._actions[frames[:-1]] = episode.actions
        rows = episode.transitions.copy()
        rows["frame"] = frames[rows["frame"]]
        rows["goal"] = np.where(rows["goal"] < 0, rows["goal"], frames[rows["goal"]])
        self._transitions[slots] = rows
        return np.arange(oldest, self._oldest) % self.slots, slots

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        return rng.integers(self._oldest, self._transition_count, count) % self.slots

    def virtual_goals(self, slots: Ints) -> NDArray[Any]:
        """The goals of those of the transitions that are virtual."""
        frames = self._transitions["goal"][slots]
        return self._observations[ACHIEVED].take(np.unique(frames[frames >= 0]), 0)

    def batch(self, slots: Ints, weights: Floats | None = None) -> Batch:
        rows = self._transitions.take(slots)
        frames = rows["frame"].astype(np.intp)
        following = (frames + 1) % len(self._actions)
        now = {name: each.take(frames, 0) for name, each in self._observations.items()}
        then = {name: each.take(following, 0) for name, each in self._observations.items()}
        if len(virtual := np.flatnonzero(rows["goal"] >= 0)):
            goals = self._observations[ACHIEVED].take(rows["goal"][virtual], 0)
            now[DESIRED][virtual] = then[DESIRED][virtual] = goals
        if len(kept := np.flatnonzero(rows["goal"] == SUBGOAL)):
            then[DESIRED][kept] = now[DESIRED][kept]
        return Batch(
            observations=now,
            actions=self._actions.take(frames, 0),
            rewards=rows["reward"].copy(),
            next_observations=then,
            terminated=rows["terminated"].copy(),
            weights=np.ones(len(rows), np.float32) if weights is None else weights,
        )

    def _written(self) -> dict[str, NDArray[Any]]:
        """Views of every array, up to where it has been filled."""
        frames = {f"observed.{name}": each for name, each in self._observations.items()}
        frames["actions"] = self._actions
        rows = self._transitions[: self._transition_count]
        return {name: each[: self._frame_count] for name, each in frames.items()} | {
            name: rows[name] for name in TRANSITION.names or ()
        }

    def state(self) -> State:
        return {
            "counts": [self._frame_count, self._transition_count],
            "starts": np.array(self._starts, np.int64),
            "arrays": self._written(),
        }

    def restore(self, state: State) -> None:
        self._frame_count, self._transition_count = state["counts"]
        self._starts = deque(map(tuple, state["starts"].tolist()))
        for name, view in self._written().items():
            view[:] = state["arrays"][name]
