"""What each box of each finger meets as it comes down and closes. Axes are those of `squeeze`."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import ToolConfig
from cell_core.poses import transform
from cell_geometry.attachments import finger_boxes
from cell_geometry.cad.strips import Layers, Triangles
from cell_geometry.faces import normals_of

NEAR = 0.001
"""A face this near a closed finger may be touched, m."""
SQUARE_ON = math.cos(math.radians(25))
"""A pad meets a steeper face only along its edge."""


class _Column(NamedTuple):
    side: int
    inner: float
    outer: float
    """From the pad's plane, away from the part."""
    across: Floats
    """Bounds on v, from the tool's axis."""
    above: Floats
    """The triangles that the box passes on its way down."""


class Sweep:
    def __init__(
        self, surface: Layers, turn: Floats, tip: float, tool: ToolConfig, margin: float
    ) -> None:
        """`turn` takes the surface to (u, v, z). `margin` widens each box, but not inwards."""
        self._surface, self._turn, self._tip = surface, turn, tip
        self._tool, self._margin = tool, margin

    def blocks(self, u: float, v: float, width: float, opening: float) -> bool:
        """Whether the surface is in the way of fingers that close from `opening` to `width`."""
        return any(
            _meets(triangles, box, u, v, width / 2, opening / 2 + box.outer + self._margin)
            for box, triangles in self._whole
        )

    def is_pressed(self, u: float, v: float, width: float) -> bool:
        """Whether a finger lies against the surface at this gap."""
        return any(
            _meets(triangles, box, u, v, width / 2 - NEAR, width / 2 + box.inner + NEAR)
            for box, triangles in self._square_on
        )

    @functools.cached_property
    def _whole(self) -> list[tuple[_Column, Triangles]]:
        return [(box, Triangles(box.above)) for box in self._columns()]

    @functools.cached_property
    def _square_on(self) -> list[tuple[_Column, Triangles]]:
        return [
            (box, Triangles(box.above[np.abs(normals_of(box.above)[:, 0]) > SQUARE_ON]))
            for box in self._columns()
        ]

    def _columns(self) -> Iterator[_Column]:
        # The tool points down, so the left finger's own y runs against v.
        for side, boxes in zip((1, -1), finger_boxes(self._tool), strict=True):
            for box in boxes:
                (inner, _, _), (outer, _, end) = box.tolist()
                across = np.sort(-side * box[:, 1]) + np.array([-self._margin, self._margin])
                above = self._surface.above(self._tip + (self._tool.finger[2] - end) - self._margin)
                if len(above):
                    yield _Column(side, inner, outer, across, transform(self._turn, above))


def _meets(triangles: Triangles, box: _Column, u: float, v: float, pad: float, end: float) -> bool:
    """From the box's inner face, with its finger's pad at `pad` from u, out to `end`."""
    low, high = sorted((u + box.side * (pad + box.inner), u + box.side * end))
    return triangles.meet((low, high), (v + box.across[0], v + box.across[1]))
