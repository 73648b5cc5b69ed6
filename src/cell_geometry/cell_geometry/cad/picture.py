"""A sheet that shows a part's resting poses from above, with their frames and grasps."""

import math

import cv2
import numpy as np
import trimesh

from cell_core.arrays import Floats, Image, Ints
from cell_core.config import ToolConfig
from cell_core.parts import Grasp, Part, RestingPose
from cell_core.poses import transform
from cell_geometry.attachments import finger_boxes
from cell_geometry.cad.summary import caption
from cell_geometry.cad.surface import LIFT, cast

TILE = 400
COLUMNS = 3
LINE = 30
"""Pixels for a line of text."""
BORDER = 0.015
"""Room round the part for the fingers, in metres."""
LIGHT = trimesh.unitize([-0.4, 0.5, 0.75])
INK, RED, GREEN = (30, 30, 30), (210, 40, 40), (20, 140, 50)
BEST, OTHER = (235, 125, 0), (70, 130, 220)
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
DEFAULT_TOOL = ToolConfig()


def draw(part: Part, tool: ToolConfig = DEFAULT_TOOL) -> Image:
    """All poses at one scale. The best grasp is drawn as fingers, the others as their pads."""
    poses = part.resting_poses
    side = max(np.ptp(pose.footprint, axis=0).max() for pose in poses) + 2 * BORDER
    columns = min(COLUMNS, max(len(poses), 2))
    rows = math.ceil(len(poses) / columns)
    sheet = np.full((rows * (TILE + LINE) + 2 * LINE, columns * TILE, 3), 255, np.uint8)
    _write(sheet, f"Resting poses from above, each in a square of {side * 1000:.0f} mm", (10, 20))
    _write(sheet, "best grasp", (10, 20 + LINE), BEST)
    _write(sheet, "other grasps", (130, 20 + LINE), OTHER)
    for index, pose in enumerate(poses):
        left, top = index % columns * TILE, index // columns * (TILE + LINE) + 3 * LINE
        _write(sheet, caption(index, pose), (left + 10, top - 6))
        sheet[top : top + TILE, left : left + TILE] = _Tile(pose, float(side)).draw(part, tool)
    return sheet


class _Tile:
    def __init__(self, pose: RestingPose, side: float) -> None:
        self._pose = pose
        self._centre = (pose.footprint.min(axis=0) + pose.footprint.max(axis=0)) / 2
        self._metres_per_pixel = np.array([1, -1]) * side / TILE

    def draw(self, part: Part, tool: ToolConfig) -> Image:
        image = self._shade(part)
        tips = [boxes[0] for boxes in finger_boxes(tool)]
        pad = np.outer((-0.5, 0.5), (0, tool.pad_size[0], 0))
        for grasp in self._pose.grasps[1:]:
            self._fingers(image, grasp, [pad, pad], OTHER)
        for grasp in self._pose.grasps[:1]:
            self._fingers(image, grasp, tips, BEST)
        origin = self._pixels(np.zeros(2))
        for name, step, colour in (("x", (45, 0), RED), ("y", (0, -45), GREEN)):
            x, y = (origin + step).tolist()
            cv2.arrowedLine(image, origin.tolist(), (x, y), colour, 2, cv2.LINE_AA, tipLength=0.2)
            _write(image, name, (x + 5, y), colour)
        return image

    def _shade(self, part: Part) -> Image:
        vertices = transform(self._pose.rest_from_mesh, part.mesh.vertices)
        mesh = trimesh.Trimesh(vertices, part.mesh.faces, process=False)
        pixels = np.indices((TILE, TILE))[::-1].reshape(2, -1).T
        flat = (pixels - TILE / 2) * self._metres_per_pixel + self._centre
        origins = np.column_stack([flat, np.full(len(flat), self._pose.height + LIFT)])
        depth, faces = cast(mesh, origins, np.array([0, 0, -1.0]))
        # Deeper is darker, which shows the steps between level faces.
        grey = 130 + 100 * (mesh.face_normals[faces] @ LIGHT) - 60 * depth / self._pose.height
        grey = np.where(faces < 0, 248, grey).clip(0, 255).astype(np.uint8)
        return np.asarray(np.repeat(grey.reshape(TILE, TILE, 1), 3, axis=2))

    def _fingers(
        self, image: Image, grasp: Grasp, boxes: list[Floats], colour: tuple[int, ...]
    ) -> None:
        for side, (low, high) in zip((1, -1), boxes, strict=True):
            corners = low + SQUARE * (high - low) + [grasp.width / 2, 0, 0]
            outline = self._pixels(transform(grasp.rest_from_tool, side * corners)[:, :2])
            cv2.polylines(image, [outline], True, colour, 2, cv2.LINE_AA)
        pads = transform(grasp.rest_from_tool, np.array([[-0.5, 0, 0], [0.5, 0, 0]]) * grasp.width)
        cv2.polylines(image, [self._pixels(pads[:, :2])], False, colour, 1, cv2.LINE_AA)

    def _pixels(self, points: Floats) -> Ints:
        return np.asarray(
            np.rint((points - self._centre) / self._metres_per_pixel + TILE / 2), np.int32
        )


def _write(image: Image, text: str, at: tuple[int, int], colour: tuple[int, ...] = INK) -> None:
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
