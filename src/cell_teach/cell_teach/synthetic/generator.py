"""Labelled pictures of parts at rest on a table, from near where the cell's camera is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, View
from cell_core.parts import Mesh, Part
from cell_core.poses import from_rpy, planar, transform
from cell_geometry.vantage import Vantage
from cell_orientation.estimator import pose_classes
from cell_teach.synthetic.appearance import degrade, log_uniform, random_light, random_material
from cell_teach.synthetic.distractors import random_distractor
from cell_teach.synthetic.renderer import Body, Renderer
from cell_teach.synthetic.textures import random_texture

TEXTURES = 300
DISTRACTORS = 200
DISTRACTOR_SHARE = 0.3
CAMOUFLAGED_SHARE = 0.15
# Crowded pictures teach more per pixel than a real table would.
MAX_OBJECTS = 22
PLACEMENT_TRIES = 150
# A round part has no heading, which is the same as having every one.
ROUND_HEADINGS = 72
GROUND = Mesh(
    np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), np.array([[0, 1, 2], [0, 2, 3]])
)


@dataclass(frozen=True, eq=False)
class Label:
    part: int
    """One past the last part for a distractor."""
    pose_class: int
    """An index into `pose_classes`; -1 for a distractor."""
    outline: Floats
    """The convex hull of every vertex's pixel, which gives the exact box under any turn."""
    angles: Floats
    """Directions in the image of the resting frame's x axis and its symmetric copies."""


class ImageGenerator:
    """Picture number n is the same for the same seed, whichever process draws it."""

    def __init__(self, parts: Sequence[Part], vantage: Vantage, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._parts, self._vantage, self._seed = list(parts), vantage, seed
        self._classes = pose_classes(parts)
        # Rare resting poses are shown more often than they occur, or they would not be learned.
        odds = [np.sqrt([pose.probability for pose in part.resting_poses]) for part in parts]
        self._odds = np.concatenate(odds) / sum(each.sum() for each in odds)
        self._sizes = [float(np.ptp(part.mesh.vertices, axis=0).max()) for part in parts]
        self._meshes = [part.mesh for part in parts]
        self._meshes += [random_distractor(rng) for _ in range(DISTRACTORS)] + [GROUND]
        textures = [random_texture(rng) for _ in range(TEXTURES)]
        self._renderer = Renderer(vantage.width, vantage.height, self._meshes, textures)

    def picture(self, number: int) -> tuple[Image, list[Label]]:
        rng = np.random.default_rng([self._seed, number])
        view = self._random_view(rng)
        size = np.array([self._vantage.width, self._vantage.height])
        span = self._vantage.width * self._vantage.metres_per_pixel
        ground = random_material(rng, TEXTURES, span, ground=True)
        bodies = [Body(len(self._meshes) - 1, np.diag([10 * span, 10 * span, 1, 1]), ground)]
        labels: list[Label] = []
        circles = np.empty((0, 3))
        wanted = MAX_OBJECTS if rng.random() < 0.85 else rng.integers(MAX_OBJECTS // 2)
        spots = view.on_plane(rng.uniform(0.03, 0.97, (PLACEMENT_TRIES, 2)) * size, 0.0)
        mesh, pose_class, rest_from_mesh, points = self._random_object(rng)
        for spot in spots:
            if len(labels) == wanted:
                break
            # Circles a little inside the objects' reach let their boxes overlap, but seldom them.
            radius = 0.92 * np.hypot(points[:, 0], points[:, 1]).max()
            if (np.hypot(*(circles[:, :2] - spot[:2]).T) < circles[:, 2] + radius).any():
                continue
            circles = np.vstack([circles, [*spot[:2], radius]])
            world_from_rest = planar(spot[0], spot[1], 0, rng.uniform(0, math.tau))
            material = random_material(rng, TEXTURES, span, ground=False)
            if rng.random() < CAMOUFLAGED_SHARE:
                like_ground = ground.colours[0] * rng.uniform(0.7, 1.4) + rng.normal(
                    0, 0.03, (1, 3)
                )
                material = replace(material, colours=np.repeat(like_ground, 2, 0))
            bodies.append(Body(mesh, world_from_rest @ rest_from_mesh, material))
            labels.append(self._label(view, mesh, pose_class, world_from_rest, points))
            mesh, pose_class, rest_from_mesh, points = self._random_object(rng)

        corners = view.on_plane(
            np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * 0.55 * size + size / 2, 0.0
        )
        reach = np.vstack([corners, corners + np.array([0, 0, 1.5 * max(self._sizes)])])
        return degrade(rng, self._renderer.render(view, bodies, random_light(rng), reach)), labels

    def _random_view(self, rng: Generator) -> View:
        """Mostly the cell's own; otherwise nearer or further, with a lens that makes up for it."""
        vantage = self._vantage
        far_off = rng.random() < 0.3
        distance = vantage.distance * (log_uniform(rng, 0.5, 1.3) if far_off else 1.0)
        focal = distance / vantage.metres_per_pixel * log_uniform(rng, 0.8, 1.2)
        lens = Intrinsics(
            vantage.width, vantage.height, focal, focal, vantage.width / 2, vantage.height / 2
        )
        # Short of where the image's corners would rise to the horizon.
        limit = math.radians(80) - math.atan(0.55 * math.hypot(lens.width, lens.height) / focal)
        tilt = min(abs(rng.normal(vantage.tilt, 0.12 if far_off else 0.05)), max(limit, 0.0))
        pose = from_rpy((0, 0, 0), (math.pi + tilt, 0, 0))
        return View(lens, pose @ planar(0, 0, -distance, rng.uniform(0, math.tau)))

    def _random_object(self, rng: Generator) -> tuple[int, int, Floats, Floats]:
        """Mesh index, pose class, resting frame from mesh, and the vertices in that frame."""
        if rng.random() < DISTRACTOR_SHARE:
            mesh, pose_class = len(self._parts) + int(rng.integers(DISTRACTORS)), -1
            scale = log_uniform(rng, 0.5 * min(self._sizes), 1.1 * max(self._sizes))
            rest_from_mesh = np.diag([scale, scale, scale, 1])
        else:
            pose_class = int(rng.choice(len(self._classes), p=self._odds))
            part, index = self._classes[pose_class]
            mesh, rest_from_mesh = self._parts.index(part), part.resting_poses[index].rest_from_mesh
        points = transform(rest_from_mesh, self._meshes[mesh].vertices)
        return mesh, pose_class, rest_from_mesh, points

    def _label(
        self, view: View, mesh: int, pose_class: int, world_from_rest: Floats, points: Floats
    ) -> Label:
        pixels = view.project(transform(world_from_rest, points))
        outline = cv2.convexHull(pixels.astype(np.float32))[:, 0].astype(float)
        if pose_class < 0:
            return Label(len(self._parts), pose_class, outline, np.empty(0))
        part, index = self._classes[pose_class]
        pose = part.resting_poses[index]
        yaws = np.linspace(0, math.tau, pose.symmetry or ROUND_HEADINGS, endpoint=False)
        centre = np.array([0, 0, pose.height / 2])
        tips = centre + 1e-3 * np.c_[np.cos(yaws), np.sin(yaws), 0 * yaws]
        seen = view.project(transform(world_from_rest, np.vstack([centre, tips])))
        headings = seen[1:] - seen[0]
        return Label(mesh, pose_class, outline, np.arctan2(headings[:, 1], headings[:, 0]))
