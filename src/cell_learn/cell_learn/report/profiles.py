"""The speed and jerk of several agents along one wire."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cell_core.arrays import Floats
from cell_core.files import replacing

SHOWN_JERK = (1e-2, 1e3)


def draw_profiles(traces: Mapping[str, Floats], path: Path) -> None:
    """Each trace has rows of time, x and y at an even pace. Jerk is by differences of those."""
    figure = Figure(figsize=(11, 1.5 * len(traces) + 0.5), layout="constrained")
    grid = figure.subplots(len(traces), 2, sharex=True, sharey="col", squeeze=False)
    for number, ((label, trace), (speed, jerk)) in enumerate(
        zip(traces.items(), grid, strict=True)
    ):
        times, period = trace[:, 0], trace[1, 0] - trace[0, 0]
        for axes, order, unit in ((speed, 1, 1000), (jerk, 3, 1)):
            sizes = np.linalg.norm(np.diff(trace[:, 1:], order, axis=0), axis=1) / period**order
            axes.plot(times[order:], unit * sizes, f"C{number}", linewidth=0.7)
        speed.set_title(label, loc="left", fontsize="medium")
        speed.set(ylabel="speed, mm/s", ylim=(0, None))
        jerk.set(ylabel="jerk, m/s³", yscale="log", ylim=SHOWN_JERK)
    for axes in grid[-1]:
        axes.set_xlabel("seconds")
    with replacing(path) as partial:
        figure.savefig(partial)
