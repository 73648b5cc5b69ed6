"""Whether the gripper has room among loose objects, and at a tray."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.poses import transform
from cell_geometry.fixtures import tray_meshes
from cell_geometry.robot import FINGERS
from cell_geometry.tool_shape import CORNERS, tool_blocks
from cell_grasping.solids import Solid

EDGES = np.array([(a, b) for a in range(8) for b in range(a) if (a ^ b).bit_count() == 1])


class Room:
    def __init__(self, config: CellConfig) -> None:
        self._tool, self._margin = config.tool, config.grasping.margin
        self._trays = {}
        for name, mesh in tray_meshes(config).items():
            faces = mesh.vertices[mesh.faces]
            outlines = shapely.polygons(faces[..., :2])
            seen = shapely.area(outlines) > 0
            self._trays[name] = shapely.STRtree(outlines[seen]), faces[seen, :, 2].max(axis=1)

    def fingers(self, tool: Floats, gap: float) -> shapely.Geometry:
        """Seen from above: all that the fingers sweep as they close from this gap."""
        return _outline(self._groups(tool, gap)[0])

    def lowest(self, tool: Floats, gap: float) -> float:
        """The height of the gripper's lowest corner."""
        return float(self._boxes(tool, gap)[1][..., 2].min())

    def among(self, tool: Floats, gap: float, others: Sequence[Solid]) -> bool:
        footprints = [other.footprint for other in others]
        for boxes in self._groups(tool, gap):
            near = shapely.dwithin(_outline(boxes), footprints, self._margin)
            for other in itertools.compress(others, near):
                low = _outline(_below(boxes, other.top + self._margin))
                if shapely.dwithin(low, other.footprint, self._margin):
                    return False
        return True

    def at_tray(self, tray: str, tool: Floats, gaps: Iterable[float]) -> bool:
        """Whether the gripper stays above the tray, at these gaps and between them."""
        sweeps = np.concatenate([self._boxes(tool, gap)[1] for gap in gaps], axis=1)
        return all(
            self.tray_height(tray, _outline(box)) + self._margin <= box[:, 2].min()
            for box in sweeps
        )

    def tray_height(self, tray: str, outline: shapely.Geometry) -> float:
        """The greatest within the margin round an outline."""
        faces, tops = self._trays[tray]
        return float(tops[faces.query(outline, "dwithin", self._margin)].max(initial=-np.inf))

    def tray_top(self, tray: str) -> float:
        return float(self._trays[tray][1].max())

    def _boxes(self, tool: Floats, gap: float) -> tuple[list[str], Floats]:
        """The link of each of the gripper's boxes, and its corners in the world (n, 8, 3)."""
        blocks = tool_blocks(self._tool, gap)
        corners = [transform(tool @ block.pose, CORNERS * block.size) for block in blocks]
        return [block.name for block in blocks], np.array(corners)

    def _groups(self, tool: Floats, gap: float) -> list[Floats]:
        """The fingers' boxes together, then each other box by itself."""
        links, boxes = self._boxes(tool, gap)
        fingers = np.isin(links, FINGERS)
        return [boxes[fingers], *boxes[~fingers, None]]


def _outline(points: Floats) -> shapely.Geometry:
    return shapely.MultiPoint(points.reshape(-1, 3)[:, :2]).convex_hull


def _below(boxes: Floats, height: float) -> Floats:
    """The corners of what lies below a height."""
    ends = boxes[:, EDGES].reshape(-1, 2, 3)
    under = ends[..., 2] < height
    start, end = ends[under[:, 0] != under[:, 1]].transpose(1, 0, 2)
    share = (height - start[:, 2:]) / (end[:, 2:] - start[:, 2:])
    return np.concatenate([ends[under], start + share * (end - start)])
