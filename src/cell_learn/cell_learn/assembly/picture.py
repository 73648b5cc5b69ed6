"""Three sections through a part and its fixture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cell_core.arrays import Floats
from cell_core.files import replacing
from cell_core.poses import transform
from cell_geometry.assembly.pair import MM, Pair

VIEWS = ((0, 2, 1), (1, 2, 0), (0, 1, 2))
"""The axes across, up, and through which each is cut."""
ASIDE = 1.37e-5
"""From where it is asked for, since a cut exactly along a face has no outline, m."""


def draw(pair: Pair, offsets: Sequence[Floats], title: str, path: Path) -> None:
    """The part at each offset, the first one boldest. Where that meets the fixture is marked."""
    meeting = pair.meeting_points(offsets[0])
    through = meeting[0] if len(meeting) else np.zeros(3)
    parts = [transform(pair.pose(offset), pair.part.vertices) for offset in offsets]
    low, high = np.min(parts, axis=(0, 1)) - 0.015, np.max(parts, axis=(0, 1)) + 0.015
    figure = Figure(figsize=(13, 5.5), layout="constrained")
    figure.suptitle(title, wrap=True, parse_math=False)
    for axes, (across, up, cut) in zip(figure.subplots(1, 3), VIEWS, strict=True):
        layers = [(pair.fixture.vertices, pair.fixture.faces, "black", 1.0)]
        layers += [(v, pair.part.faces, "C0", 0.3 if n else 1.0) for n, v in enumerate(parts)]
        for vertices, faces, colour, alpha in layers:
            mesh = trimesh.Trimesh(vertices, faces, process=False)
            lines = trimesh.intersections.mesh_plane(mesh, np.eye(3)[cut], through + ASIDE)  # type: ignore[no-untyped-call]
            flat = list(lines[..., [across, up]] * MM)
            axes.add_collection(LineCollection(flat, colors=colour, alpha=alpha, linewidths=1))
        axes.plot(meeting[:, across] * MM, meeting[:, up] * MM, ".", color="C3")
        axes.set(
            xlim=(low[across] * MM, high[across] * MM),
            ylim=(low[up] * MM, high[up] * MM),
            xlabel=f"the part's {'xyz'[across]}, mm",
            ylabel="xyz"[up],
            title=f"cut at {'xyz'[cut]} = {through[cut] * MM:.1f} mm",
            aspect="equal",
        )
    with replacing(path) as partial:
        figure.savefig(partial, dpi=90)
