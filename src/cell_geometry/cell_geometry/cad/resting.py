"""A part's distinct resting poses, each with its frame, probability and symmetry."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from cell_core.arrays import Floats, Mask
from cell_core.parts import RestingPose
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
    hull, pivot = np.asarray(mesh.convex_hull.vertices), mesh.convex_hull.center_mass
    test = SymmetryTest(mesh)
    rests = [_Rest(_frame(hull, pivot, found.up), found.probability) for found in equilibria(hull)]

    # Which features are in sight depends on the likeliest pose, and which poses are one depends on
    # the features in sight. So group by gross shape first, then split by what the camera sees.
    families = _group(rests, test, test.nothing)
    views: dict[_Rest, Mask] = {rest: test.seen_from(rest.frame[2, :3]) for rest in families[0]}
    watched: Mask = np.logical_or.reduce(list(views.values()))
    groups = [group for family in families for group in _group(family, test, watched)]
    groups.sort(key=_rarity)
    groups = [
        group for group in groups if _chance(group) >= min(MIN_PROBABILITY, _chance(groups[0]))
    ]

    total = sum(_chance(group) for group in groups)
    poses = []
    forgiven = False
    for group in groups:
        frame = group[0].frame
        symmetry = test.order(frame, views.get(group[0], watched))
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


def _group(rests: list[_Rest], test: SymmetryTest, watched: Mask) -> list[list[_Rest]]:
    groups: list[list[_Rest]] = []
    for rest in rests:
        for group in groups:
            if test.alike(rest.frame, group[0].frame, watched):
                group.append(rest)
                break
        else:
            groups.append([rest])
    return sorted(groups, key=_rarity)


def _chance(group: list[_Rest]) -> float:
    return sum(rest.probability for rest in group)


def _rarity(group: list[_Rest]) -> float:
    """Rounded, so that mirror-image poses keep their order from one machine to the next."""
    return -round(_chance(group), 6)


def _frame(hull: Floats, pivot: Floats, up: Floats) -> Floats:
    # Start from the mesh's most level axis, which then settles any tie over x.
    level = np.eye(3)[np.abs(up).round(3).argmin()]
    y = trimesh.unitize(np.cross(up, level))
    frame = np.eye(4)
    frame[:3, :3] = np.cross(y, up), y, up
    frame[:3, 3] = *-(frame[:2, :3] @ pivot), -(hull @ up).min()
    return planar(0, 0, 0, -_long_side(_convex_outline(transform(frame, hull)))) @ frame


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
