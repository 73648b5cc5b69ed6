"""What each level learns from an episode: hindsight actions and goals, and failed tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.subgoals import ACHIEVED, DESIRED, Subgoals
from cell_learn.experience import OWN_GOAL, SUBGOAL, Episode, transitions
from cell_learn.recipe import Recipe
from cell_learn.replay.hindsight import GoalRules, with_hindsight


@dataclass(frozen=True)
class Decision:
    frame: int
    goal: NDArray[Any] | None
    action: Floats
    tested: bool
    """The levels below followed it without noise."""


@dataclass(frozen=True)
class SubgoalRules:
    """The rewards below the top, which are alike in every task. Being at a subgoal ends nothing."""

    subgoals: Subgoals

    def rewards(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Floats:
        return self.subgoals.met(achieved, desired).astype(np.float32) - 1

    def ends(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Mask:
        return np.zeros(len(achieved), bool)


@dataclass(frozen=True)
class Lessons:
    """`rules` and `decisions` have an entry for each level."""

    recipe: Recipe
    rules: Sequence[GoalRules]
    played: Episode
    infos: Sequence[dict[str, Any]]
    decisions: Sequence[Sequence[Decision]]

    def drawn(self, rng: np.random.Generator) -> Episode:
        lowest, *above = (self._for_level(level, rng) for level in range(len(self.rules)))
        return replace(lowest, above=tuple(above))

    def _for_level(self, level: int, rng: np.random.Generator) -> Episode:
        frames = self._frames(level)
        infos = [self.infos[frame] for frame in frames]
        episode = seen = self._as_seen(level, frames, infos)
        if level:
            rule, achieved = self.recipe.subgoals[level - 1], seen.observations[ACHIEVED]
            missed = ~rule.met(achieved[1:], achieved[:-1] + seen.actions * rule.reach)
            # In hindsight it asked for what it got, so the levels below seem perfect already.
            got = (np.diff(achieved, axis=0) / rule.reach).clip(-1, 1)
            episode = replace(seen, actions=np.where(missed[:, None], got, seen.actions))
        if her := self.recipe.replay.her:
            episode = with_hindsight(episode, infos, self.rules[level], her, rng)
        if not level:
            return episode
        # An attempt that was cut short has not failed.
        taken = np.diff(np.searchsorted(self._frames(level - 1), frames))
        tested = np.array([each.tested for each in self.decisions[level]])
        return self._penalised(episode, seen.actions, missed & tested & (taken == rule.horizon))

    def _frames(self, level: int) -> NDArray[np.intp]:
        """In which the level decided, and the last."""
        return np.array([*(each.frame for each in self.decisions[level]), len(self.played.actions)])

    def _as_seen(self, level: int, frames: NDArray[np.intp], infos: Any) -> Episode:
        decisions, played = self.decisions[level], self.played
        observations = {name: values[frames] for name, values in played.observations.items()}
        last_steps = played.transitions[frames[1:] - 1]
        kind, rewards, ended = OWN_GOAL, last_steps["reward"], last_steps["terminated"]
        if level < len(self.recipe.subgoals):
            goals = np.array([each.goal for each in (*decisions, decisions[-1])], np.float32)
            observations[DESIRED] = goals
            kind, ended = SUBGOAL, ended & (not played.outcome.success)
            rewards = self.rules[level].rewards(observations[ACHIEVED][1:], goals[:-1], infos[1:])
        steps = transitions(np.arange(len(decisions)), kind, rewards, ended)
        actions = np.array([each.action for each in decisions], np.float32)
        return Episode(observations, actions, steps, played.outcome)

    def _penalised(self, episode: Episode, asked: Floats, failed: Mask) -> Episode:
        """A frame has one action, so each failed test goes before the episode as a frame more."""
        assert self.recipe.hierarchy
        frames = np.flatnonzero(failed)
        penalties = transitions(np.arange(len(frames)), OWN_GOAL, self.recipe.hierarchy.penalty, 1)
        rows = episode.transitions.copy()
        rows["frame"] += len(frames)
        rows["goal"][rows["goal"] >= 0] += len(frames)
        return Episode(
            {k: np.concatenate([each[frames], each]) for k, each in episode.observations.items()},
            np.concatenate([asked[frames], episode.actions]),
            np.concatenate([penalties, rows]),
            episode.outcome,
        )
