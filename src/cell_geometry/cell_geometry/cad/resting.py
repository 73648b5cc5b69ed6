"""A part's distinct resting poses, each with its frame, probability and symmetry."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats, Mask
from cell_core.parts import Part, RestingPose
from cell_core.poses import planar, transform
from cell_geometry.cad.stability import equilibria
from cell_geometry.cad.symmetry import SymmetryTest

MIN_PROBABILITY = 0.005
TIE = 1e-4
"""Lengths closer than this, in metres, do not decide which way x points."""


@dataclass(frozen=True, eq=False)
class _Rest:
    frame: Floats
    """From the mesh to a frame on the table, below the hull's centroid."""
    probability: float


def resting_poses(mesh: trimesh.Trimesh) -> tuple[list[RestingPose], bool]:
    """The poses, likeliest first and without grasps, and whether a hidden feature was ignored."""
    hull, test = np.asarray(mesh.convex_hull.vertices), SymmetryTest(mesh)
    groups, views = alike_rests(mesh, test)
    least = min(MIN_PROBABILITY, _chance(groups[0]))
    kept = [each for each in zip(groups, views, strict=True) if _chance(each[0]) >= least]

    total = sum(_chance(group) for group, _ in kept)
    poses = []
    forgiven = False
    for group, view in kept:
        frame = group[0].frame
        symmetry = test.order(frame, view)
        if symmetry == 1:
            frame = planar(-frame[0, 3], -frame[1, 3], 0, 0) @ frame
        else:
            forgiven = forgiven or test.order(frame, test.everything) != symmetry
        placed = transform(frame, hull)
        poses.append(
            RestingPose(
                rest_from_mesh=frame,
                probability=_chance(group) / total,
                symmetry=symmetry,
                footprint=_convex_outline(placed),
                height=float(placed[:, 2].max()),
            )
        )
    return poses, forgiven


def alike_rests(mesh: trimesh.Trimesh, test: SymmetryTest) -> tuple[list[list[_Rest]], list[Mask]]:
    """Every way to rest, in groups that look alike, and the samples that count in each group.

    The likeliest group is first. The part looks the same in all the frames of one group.
    """
    hull, pivot = np.asarray(mesh.convex_hull.vertices), mesh.convex_hull.center_mass
    rests = [_Rest(upright_frame(hull, pivot, at.up), at.probability) for at in equilibria(hull)]

    # Which features are in sight depends on the likeliest pose, and which poses are one depends on
    # the features in sight. So group by gross shape first, then split by what the camera sees.
    families = [list(family) for family in _group(rests, test, test.nothing)]
    views: dict[_Rest, Mask] = {rest: test.seen_from(rest.frame[2, :3]) for rest in families[0]}
    watched: Mask = np.logical_or.reduce(list(views.values()))
    groups = [group for family in families for group in _group(family, test, watched)]
    groups.sort(key=_rarity)
    return (
        [[replace(rest, frame=frame) for rest, frame in group.items()] for group in groups],
        [views.get(next(iter(group)), watched) for group in groups],
    )


def pose_like(part: Part, up: Floats) -> tuple[int, Floats] | None:
    """The resting pose that the part is taken for with this direction of its mesh up, if any.

    Gives its number, and the transform from the mesh to its frame while the part lies that way.
    """
    mesh = trimesh.Trimesh(part.mesh.vertices, part.mesh.faces, process=False)
    hull, pivot = np.asarray(mesh.convex_hull.vertices), mesh.convex_hull.center_mass
    test, frame = SymmetryTest(mesh), upright_frame(hull, pivot, up)
    for index, pose in enumerate(part.resting_poses):
        x, y, _ = transform(pose.rest_from_mesh, pivot[None])[0]
        below_pivot = planar(-x, -y, 0, 0) @ pose.rest_from_mesh
        if (aligned := test.aligned(frame, below_pivot, test.seen_from(up))) is not None:
            return index, planar(x, y, 0, 0) @ aligned
    return None


def _group(rests: list[_Rest], test: SymmetryTest, watched: Mask) -> list[dict[_Rest, Floats]]:
    """Each rest comes with its frame, aligned with that of the first in its group."""
    groups: list[dict[_Rest, Floats]] = []
    for rest in rests:
        for group in groups:
            if (frame := test.aligned(rest.frame, next(iter(group)).frame, watched)) is not None:
                group[rest] = frame
                break
        else:
            groups.append({rest: rest.frame})
    return sorted(groups, key=_rarity)


def _chance(group: Iterable[_Rest]) -> float:
    return sum(rest.probability for rest in group)


def _rarity(group: Iterable[_Rest]) -> float:
    """Rounded, so that mirror-image poses keep their order from one machine to the next."""
    return -round(_chance(group), 6)


def upright_frame(hull: Floats, pivot: Floats, up: Floats) -> Floats:
    """From the mesh to a frame on the table, below the pivot."""
    # Start from the mesh's most level axis, which then settles any tie over x.
    level = np.eye(3)[np.abs(up).round(3).argmin()]
    y = trimesh.unitize(np.cross(up, level))
    frame = np.eye(4)
    frame[:3, :3] = np.cross(y, up), y, up
    frame[:3, 3] = *-(frame[:2, :3] @ pivot), -(hull @ up).min()
    return np.asarray(planar(0, 0, 0, -_long_side(_convex_outline(transform(frame, hull)))) @ frame)


def _long_side(outline: Floats) -> float:
    """The heading of the long side of the smallest enclosing rectangle, towards its further end."""
    edges = np.roll(outline, -1, axis=0) - outline
    headings = np.append(0, np.arctan2(edges[:, 1], edges[:, 0]))
    headings = (headings[:, None] + np.arange(4) * np.pi / 2).ravel()
    reach = (outline @ [np.cos(headings), np.sin(headings)]).max(axis=0).reshape(-1, 4)
    length = reach + np.roll(reach, 2, axis=1)
    width = np.roll(length, 1, axis=1)
    area = (length * width).ravel()

    best = area <= area.min() * 1.01
    if best[0]:  # The mesh's own axes serve, as they do for any round outline.
        best[4:] = False
    else:
        best = area <= area.min() * 1.0001
    for merit in (length.ravel(), reach.ravel()):
        best &= merit >= merit[best].max() - TIE
    return float(headings[best][np.cos(headings[best]).round(6).argmax()])


def _convex_outline(points: Floats) -> Floats:
    flat = points[:, :2]
    outline: Floats = flat[ConvexHull(flat).vertices]
    return outline
