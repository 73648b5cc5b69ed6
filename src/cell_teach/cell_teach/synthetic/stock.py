"""The parts and distractors that a picture may show, and the chance of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats
from cell_core.parts import Mesh, Part
from cell_core.poses import from_rpy, transform
from cell_orientation.estimator import pose_classes
from cell_teach.synthetic.chance import happens, log_uniform
from cell_teach.synthetic.distractors import random_cuboid, random_distractor
from cell_teach.synthetic.recipe import ObjectSettings

DISTRACTORS = 200
NO_POSE = -1
_UNMOVED: Floats = np.eye(4)


def part_lengths(parts: Sequence[Part]) -> list[float]:
    return [part.mesh.length for part in parts]


def scaled(rest_from_mesh: Floats, scale: float) -> Floats:
    """The same resting pose, for the part at another size."""
    pose = rest_from_mesh.copy()
    pose[:3, 3] *= scale
    return pose


@dataclass(frozen=True, eq=False)
class Shape:
    number: int
    """The parts come first, in their order."""
    mesh: Mesh

    @cached_property
    def hull(self) -> Floats:
        """These few vertices reach as far in every direction as all of them."""
        return np.asarray(self.mesh.vertices[ConvexHull(self.mesh.vertices).vertices])


@dataclass(frozen=True, eq=False)
class Item:
    """One object in a picture."""

    shape: Shape
    pose_class: int
    """An index into `pose_classes`; NO_POSE for a distractor, and a part in no resting pose."""
    rest_from_mesh: Floats
    """Rigid, with the lowest point at z = 0."""
    world_from_rest: Floats
    scale: float = 1.0

    @cached_property
    def world_from_model(self) -> Floats:
        """With the scale."""
        pose = self.world_from_rest @ self.rest_from_mesh
        pose[:3, :3] *= self.scale
        return np.asarray(pose)

    @cached_property
    def points(self) -> Floats:
        """Of its hull, in the world."""
        return transform(self.world_from_model, self.shape.hull)


class Stock:
    def __init__(self, parts: Sequence[Part], settings: ObjectSettings, rng: Generator) -> None:
        self._parts, self._settings = list(parts), settings
        self._classes = pose_classes(parts)
        self._lengths = part_lengths(parts)
        make = random_cuboid if settings.distractor_shapes == "cuboids" else random_distractor
        meshes = [part.mesh for part in parts] + [make(rng) for _ in range(DISTRACTORS)]
        self.shapes = [Shape(number, mesh) for number, mesh in enumerate(meshes)]

        odds = []
        for part in parts:
            # Rare resting poses are shown more often than they occur, or they would not be learned.
            poses = np.sqrt([pose.probability for pose in part.resting_poses])
            total = poses.sum() if settings.balance == "parts" else 1.0
            odds.append(poses / total * settings.weights.get(part.name, 1.0))
        self._odds_up_to = np.cumsum(np.concatenate(odds))
        distractors, empty = settings.distractors, settings.empty
        self._distractor_share = 1 / (len(parts) + 1) if distractors == "equal" else distractors
        self._empty_share = 1 / (len(parts) + 2) if empty == "equal" else empty

    def stays_empty(self, rng: Generator) -> bool:
        return happens(rng, self._empty_share)

    def draw(self, rng: Generator) -> Item:
        """On the table at the origin."""
        if happens(rng, self._distractor_share):
            shape = self.shapes[len(self._parts) + int(rng.integers(DISTRACTORS))]
            low, high = self._settings.distractor_size
            ends = sorted([low * min(self._lengths), high * max(self._lengths)])
            pose_class, pose, scale = NO_POSE, _UNMOVED, log_uniform(rng, *ends)
        else:
            pose_class = int(self._odds_up_to.searchsorted(rng.random() * self._odds_up_to[-1]))
            part, index = self._classes[pose_class]
            shape = self.shapes[self._parts.index(part)]
            pose, scale = part.resting_poses[index].rest_from_mesh, 1.0
        if shares := self._settings.length:
            scale = log_uniform(rng, *shares) * max(self._lengths) / shape.mesh.length
            pose = scaled(pose, scale)
        if rotation := self._settings.rotation:
            angles = [rng.uniform(*ends) for ends in (rotation.x, rotation.y, rotation.z)]
            pose_class, pose = NO_POSE, from_rpy((0, 0, 0), angles)
            reach = scale * pose[:3, :3] @ shape.hull.T
            least, most = reach.min(1), reach.max(1)
            pose[:3, 3] = *-(least + most)[:2] / 2, -least[2]
        return Item(shape, pose_class, pose, _UNMOVED, scale)
