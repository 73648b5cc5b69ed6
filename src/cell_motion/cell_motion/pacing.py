"""Timing a path that grows while the arm runs along it.

Progress along the path is timed within the speed and acceleration limits, always to a stop at its
end. Moving averages of the postures then bound the jerk. They look only backwards, so progress that
is timed anew from some moment on leaves the command untouched up to that moment.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.moves import Trajectory
from cell_geometry.limits import Limits
from cell_motion.spline import PERIOD, smooth

USED = 0.95
"""The share of the speed and jerk limits."""
SHARE = 0.45
"""Of the acceleration limit: once for changing speed, and once for changing direction."""
ROUNDING = 6
"""Periods over which a corner's change of velocity is spread."""
RATES = 0.8 ** np.arange(25)
"""The shares of full speed that are tried at a bend."""


@dataclass(frozen=True, eq=False)
class Paced:
    limits: Limits
    postures: Floats
    stations: Floats
    """The seconds that it would take to reach each posture at full speed."""
    progress: Floats
    rates: Floats
    """For each period: the station reached, and the share of full speed."""

    @classmethod
    def at_rest(cls, limits: Limits, posture: Floats) -> "Paced":
        return cls(limits, posture[None], np.zeros(1), np.zeros(1), np.zeros(1))

    @property
    def braking_time(self) -> float:
        """When it begins to slow down for the end of the path."""
        not_slowing = np.flatnonzero(np.diff(self.rates, prepend=0) >= 0)
        return float(not_slowing[-1] * PERIOD)

    def extended(self, postures: Floats, seconds: Floats) -> "Paced":
        """With further postures, each at least `seconds` after the last. They are not timed yet."""
        shifts = np.abs(np.diff(postures, axis=0, prepend=self.postures[-1:]))
        seconds = np.maximum(seconds, (shifts / (USED * self.limits.speed)).max(axis=1))
        moves = seconds > 1e-6
        return replace(
            self,
            postures=np.vstack([self.postures, postures[moves]]),
            stations=np.append(self.stations, self.stations[-1] + seconds[moves].cumsum()),
        )

    def retimed(self, period: int) -> "Paced":
        """To the path's end, and as before up to that period."""
        kept = np.minimum(np.arange(period + 1), len(self.progress) - 1)
        progress, rates = self.progress[kept], self.rates[kept]
        if (left := self.stations[-1] - progress[-1]) < 1e-9:
            return replace(self, progress=progress, rates=rates)
        grid, cell = np.linspace(
            progress[-1], self.stations[-1], int(left / PERIOD) + 3, retstep=True
        )
        speeds = self._speeds(grid, float(cell), float(rates[-1]))
        times = np.append(0, np.cumsum(2 * cell / (speeds[:-1] + speeds[1:])))
        ticks = np.minimum(PERIOD * np.arange(1, math.ceil(times[-1] / PERIOD) + 1), times[-1])
        cells = np.minimum(np.searchsorted(times, ticks, "right"), len(times) - 1) - 1
        then = np.interp(ticks, times, speeds)
        reached = grid[cells] + (ticks - times[cells]) * (speeds[cells] + then) / 2
        return replace(self, progress=np.append(progress, reached), rates=np.append(rates, then))

    def trajectory(self) -> Trajectory:
        """Its sample n depends on no progress after period n."""
        swing = 2 * self.limits.acceleration / (USED * self.limits.jerk)
        kernel = np.convolve(np.ones(ROUNDING), np.ones(math.ceil(swing.max() / PERIOD)))
        progress = np.pad(self.progress, (len(kernel) + 1, len(kernel) - 1), "edge")
        joints = [
            np.convolve(np.interp(progress, self.stations, each), kernel / kernel.sum(), "valid")
            for each in self.postures.T
        ]
        return smooth(np.column_stack(joints))

    def _speeds(self, grid: Floats, cell: float, first: float) -> Floats:
        """The highest share of full speed at each station of the grid."""
        allowed, window = SHARE * self.limits.acceleration, ROUNDING * PERIOD
        reach = np.maximum(RATES * window / 2, cell)[:, None]
        turn = np.abs(self._slopes(grid + reach) - self._slopes(grid - reach))
        possible = (RATES[:, None, None] * turn <= allowed * window).all(axis=2)
        possible[-1] = True
        squares = (RATES[possible.argmax(axis=0)] ** 2).tolist()
        steepest = np.maximum(np.abs(self._slopes(grid[:-1])), np.abs(self._slopes(grid[1:])))
        gains = (2 * cell / np.maximum(steepest / allowed, 1e-9).max(axis=1)).tolist()
        squares[-1] = 0.0
        for index in reversed(range(len(gains))):
            squares[index] = min(squares[index], squares[index + 1] + gains[index])
        squares[0] = first**2
        for index, gain in enumerate(gains):
            squares[index + 1] = min(squares[index + 1], squares[index] + gain)
        # What the arm is doing may be too fast for a bend that was not known. It brakes as it can.
        for index, gain in enumerate(gains[:-1]):
            squares[index + 1] = max(squares[index + 1], squares[index] - gain)
        return np.asarray(np.sqrt(squares))

    def _slopes(self, stations: Floats) -> Floats:
        """The joints' velocities at full speed."""
        edges = np.clip(np.searchsorted(self.stations, stations), 1, len(self.stations) - 1)
        spans = self.stations[edges] - self.stations[edges - 1]
        return np.asarray((self.postures[edges] - self.postures[edges - 1]) / spans[..., None])
