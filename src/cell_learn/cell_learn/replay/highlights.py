"""Highlight experience replay (HiER): which episodes are kept apart, and their part in a batch."""

from statistics import fmean

from cell_learn.experience import State
from cell_learn.recipe import HighlightSettings
from cell_learn.schedules import ramp


class HighlightRules:
    def __init__(self, settings: HighlightSettings) -> None:
        self._settings = settings
        self.threshold = settings.threshold.start
        """λ: the undiscounted return that an episode must exceed."""
        self.share = settings.share.start
        """ξ: the part of a batch that comes from the highlights."""
        self._returns: list[float] = []

    def admit(self, total_reward: float, progress: float) -> bool:
        """Lines 15 and 16 of Algorithm 1. Call it once for each training episode."""
        rule = self._settings.threshold
        if rule.mode == "predefined":
            self.threshold = ramp(rule.start, rule.end, progress, rule.saturation)
        elif rule.mode == "ama":  # Equation 5.2, over the episodes before this one
            if len(self._returns) == rule.window:
                self.threshold = min(rule.end, rule.shift + fmean(self._returns))
            self._returns = [*self._returns, total_reward][-rule.window :]
        return total_reward > self.threshold

    def count(self, batch: int) -> int:
        count = round(self.share * batch)
        if self._settings.share.mode == "fix":
            return count
        # A buffer that gave no sample would have no error, and could never win its share back.
        return min(max(count, 1), batch - 1)

    def note_errors(self, standard: float, highlight: float) -> None:
        """Equation 5.3, from the mean absolute TD error of each buffer's samples."""
        rule = self._settings.share
        if rule.mode == "prioritized" and standard + highlight > 0:
            self.share = highlight**rule.alpha / (highlight**rule.alpha + standard**rule.alpha)

    def state(self) -> State:
        return {"threshold": self.threshold, "share": self.share, "returns": self._returns}

    def restore(self, state: State) -> None:
        self.threshold, self.share = state["threshold"], state["share"]
        self._returns = state["returns"]
