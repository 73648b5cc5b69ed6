"""Hindsight experience replay (HER; Andrychowicz et al., 2017).

An episode is relabelled where it was collected, so that the environment's own functions judge the
new goals and the learner needs no environment.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Mask
from cell_core.subgoals import ACHIEVED
from cell_learn.experience import Episode, transitions
from cell_learn.recipe import HindsightSettings


class GoalRules(Protocol):
    """Each argument has one row for each transition."""

    def rewards(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Floats: ...

    def ends(self, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Mask: ...


def met(rules: GoalRules, achieved: NDArray[Any], desired: NDArray[Any], infos: Any) -> Mask:
    """Whether the reward is as high as it would be at the goal itself."""
    return rules.rewards(achieved, desired, infos) >= rules.rewards(desired, desired, infos)


def with_hindsight(
    episode: Episode,
    infos: Sequence[dict[str, Any]],
    rules: GoalRules,
    settings: HindsightSettings,
    rng: np.random.Generator,
) -> Episode:
    """Add virtual transitions. There is one of `infos` for each frame."""
    length = len(episode.actions)
    achieved = episode.observations[ACHIEVED]
    info = np.array(infos, object)
    frames = np.tile(np.arange(length), settings.goals)
    if settings.strategy == "future":
        goals = rng.integers(frames + 1, length + 1)
    else:
        goals = np.full_like(frames, length)

    # No episode goes on from a state in which it has ended.
    keep = ~rules.ends(achieved[frames], achieved[goals], info[frames])
    if settings.skip_unmoved:
        # A goal that was met from the start says nothing of how to reach one.
        first = np.zeros_like(goals)
        keep &= ~met(rules, achieved[first], achieved[goals], info[first])
    # Where episodes go on at the goal, nearly all rewards would be for an object that lies still.
    resting = met(rules, achieved[frames], achieved[goals], info[frames])
    keep &= ~resting | (rng.random(len(frames)) < settings.resting)
    frames, goals = frames[keep], goals[keep]
    if not len(frames):
        return episode

    step = (achieved[frames + 1], achieved[goals], info[frames + 1])
    # A crash ends the episode whatever the goal. A success does so only for its own goal.
    crashed = episode.transitions["terminated"][frames] & (not episode.outcome.success)
    virtual = transitions(frames, goals, rules.rewards(*step), rules.ends(*step) | crashed)
    return replace(episode, transitions=np.concatenate([episode.transitions, virtual]))
