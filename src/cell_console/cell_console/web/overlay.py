"""What perception found, as SVG paths over its frame. Coordinates are the frame's pixels."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image

from cell_core.arrays import Floats, Image
from cell_core.bundle import Bundle
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.evidence import Choice, Look
from cell_core.poses import invert, transform
from cell_core.sightings import Placement, Sighting

if TYPE_CHECKING:
    from cell_geometry.edges import EdgeModel

MAX_SIDE = 1280
"""Pixels of a picture that is sent."""
JPEG_QUALITY = 80
BENDS = 12
"""Pieces of a straight line, which the lens bends."""
MARGIN = 1.2
"""Times the reach of the image's corner. Further out, the lens's polynomial folds back."""


def as_picture(image: Image) -> dict[str, Any]:
    """A JPEG in base 64. The size is the frame's, even if the picture has been shrunk."""
    picture, file = PIL.Image.fromarray(image), io.BytesIO()
    width, height = picture.size
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    picture.save(file, "JPEG", quality=JPEG_QUALITY)
    return {"image": base64.b64encode(file.getvalue()).decode(), "width": width, "height": height}


def describe(sighting: Sighting, config: CellConfig) -> list[dict[str, Any]]:
    """A line for each thing in sight."""
    lines = []
    for found in sighting.parts:
        x, y = found.world_from_rest[:2, 3].tolist()
        inside = config.pick_region.contains(x, y)
        doubt = "could be taken two ways" if found.ambiguous else ""
        note = doubt if inside else "outside the pick region"
        lines.append({"name": found.part, "fit": round(found.score, 2), "note": note})
    lines.sort(key=lambda line: str(line["name"]))
    for other in sighting.strangers:
        note = "lies on or under something" if other.stacked else "does not match its model"
        note = note if other.resembles or other.stacked else "is never picked"
        lines.append({"name": other.resembles or "Unknown object", "fit": None, "note": note})
    return lines


def outline_of(area: Any, z: float) -> Floats:
    """The corners of anything that has bounds `x` and `y`."""
    (left, right), (near, far) = area.x, area.y
    return np.array([[left, near, z], [right, near, z], [right, far, z], [left, far, z]])


class Painter:
    def __init__(self, config: CellConfig, bundle: Bundle | None) -> None:
        """With no bundle, parts get boxes but no outlines."""
        self._config, self._parts = config, bundle.parts if bundle else {}
        self._edges: dict[str, EdgeModel] = {}

    def shapes(self, look: Look, choice: Choice | None) -> list[dict[str, Any]]:
        view, table = look.view, self._config.table.height
        region = _loop(outline_of(self._config.pick_region, table))
        shapes = [_shape("region", view, region)]
        for found in look.detections:
            left, top, right, bottom = found.corner_box.round(1).tolist()
            path = f"M{left} {top}H{right}V{bottom}H{left}Z"
            label = {"text": found.part or "unknown", "x": left, "y": top}
            shapes.append({"kind": "box", "path": path, "label": label})
        for other in look.sighting.strangers:
            corners = np.insert(other.footprint.reshape(-1, 2), 2, table, axis=1)
            shapes.append(_shape("stranger", view, _loop(corners)))
        for placed in look.sighting.parts:
            if (edges := self._edges_of(placed, view)) is not None:
                shapes.append(_shape("doubtful" if placed.ambiguous else "outline", view, edges))
        if choice:
            shapes.append(_shape("grasp", view, self._fingers(choice)))
        return shapes

    def _edges_of(self, found: Placement, view: View) -> Floats | None:
        # Imported here, so that a console that nobody opens stays small.
        from cell_geometry.edges import SAMPLE_SPACING, EdgeModel

        part = self._parts.get(found.part)
        if part is None or found.resting_pose >= len(part.resting_poses):
            return None
        if part.name not in self._edges:
            self._edges[part.name] = EdgeModel(part.mesh)
        pose = found.world_from_rest @ part.resting_poses[found.resting_pose].rest_from_mesh
        seen = self._edges[part.name].seen_from(transform(invert(pose), view.position))
        diagonal = np.linalg.norm(np.ptp(part.mesh.vertices, axis=0))
        half = seen.tangents * diagonal * SAMPLE_SPACING / 2
        return transform(pose, np.stack([seen.points - half, seen.points + half], 1))

    def _fingers(self, choice: Choice) -> Floats:
        """Their tips as they come down, and the line along which they close."""
        thickness, width, _ = self._config.tool.finger
        inner, outer, side = choice.opening / 2, choice.opening / 2 + thickness, width / 2
        tip = np.array([[inner, -side, 0], [outer, -side, 0], [outer, side, 0], [inner, side, 0]])
        across = np.array([[[-inner, 0, 0], [inner, 0, 0]]])
        return transform(choice.pick, np.concatenate([_loop(tip), _loop(-tip), across]))


def _loop(corners: Floats) -> Floats:
    """The segments (n, 2, 3) of a closed polygon."""
    points = np.linspace(corners, np.roll(corners, -1, 0), BENDS, endpoint=False, axis=1)
    points = points.reshape(-1, 3)
    return np.stack([points, np.roll(points, -1, 0)], 1)


def _shape(kind: str, view: View, segments: Floats) -> dict[str, Any]:
    lens, seen = view.intrinsics, transform(view.camera_from_world, segments)
    reach = MARGIN * np.hypot(lens.width / lens.fx, lens.height / lens.fy) / 2
    in_sight = (np.linalg.norm(seen[..., :2], axis=-1) < reach * seen[..., 2]).all(1)
    # SVG counts from the image's corner, and the lens from its first pixel's centre.
    pixels = (lens.project(seen[in_sight]) + 0.5).round(1).tolist()
    pieces, pen = [], None
    for start, end in pixels:
        pieces.append(("" if start == pen else f"M{start[0]} {start[1]}") + f"L{end[0]} {end[1]}")
        pen = end
    return {"kind": kind, "path": "".join(pieces)}
