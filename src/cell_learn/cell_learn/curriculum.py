"""E2H-ISE: starts and goals spread out from their centres as the agent improves."""

from statistics import fmean

from cell_learn.experience import State
from cell_learn.recipe import CurriculumSettings
from cell_learn.schedules import ramp


class Curriculum:
    def __init__(self, settings: CurriculumSettings) -> None:
        self._settings = settings
        self.spread = settings.start
        """The thesis's c: 0 gives the centre alone, and 1 the task as it is."""
        self.follows_success = settings.mode != "predefined"
        self._training: list[float] = []
        self._evaluations: list[float] = []

    def note_evaluation(self, success_rate: float) -> None:
        self._evaluations = [*self._evaluations, success_rate][-self._settings.evaluations :]

    def note_episode(self, success: bool, progress: float) -> None:
        settings = self._settings
        if not self.follows_success:
            self.spread = ramp(settings.start, 1.0, progress, settings.saturation)
            return
        self._training = [*self._training, float(success)][-settings.window :]
        if len(self._training) < settings.window:
            return
        rate = fmean(self._training)
        if settings.mode == "self-paced":  # Equation 5.4
            direction = (rate > settings.high) - (rate < settings.low)
            if direction:
                self._training = []
        elif (target := self._target()) is not None:  # Equation 5.5
            direction = 1 if rate >= target else -1
        else:
            return
        self.spread = min(1.0, max(0.0, self.spread + direction * settings.step))

    def _target(self) -> float | None:
        settings = self._settings
        if settings.mode == "control":
            return settings.target
        if len(self._evaluations) < settings.evaluations:
            return None
        return min(settings.max_target, settings.shift + fmean(self._evaluations))  # Equation 5.6

    def state(self) -> State:
        return {"spread": self.spread, "training": self._training, "evaluations": self._evaluations}

    def restore(self, state: State) -> None:
        self.spread = state["spread"]
        self._training, self._evaluations = state["training"], state["evaluations"]
