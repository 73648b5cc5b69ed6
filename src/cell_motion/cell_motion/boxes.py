"""Collision tests between oriented boxes, many at a time."""

import itertools

import numpy as np

from cell_core.arrays import Floats

CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
"""Of a box whose half sizes are one."""

# Edges closer to parallel than this give no axis of their own; the face normals cover them.
PARALLEL = 1e-6
NEXT, LAST = [1, 2, 0], [2, 0, 1]


def extents(poses: Floats, halves: Floats) -> Floats:
    """Half sizes (..., 3) of the axis-aligned boxes that enclose these."""
    enclosing: Floats = np.einsum("...ij,...j->...i", np.abs(poses[..., :3, :3]), halves)
    return enclosing


def separation(poses_a: Floats, halves_a: Floats, poses_b: Floats, halves_b: Floats) -> Floats:
    """For n pairs of boxes, the widest gap along any of the 15 axes that can separate them.

    It is negative exactly where a pair overlaps, and never more than the true distance.
    """
    back = poses_a[:, :3, :3].transpose(0, 2, 1)
    turn = back @ poses_b[:, :3, :3]
    shift = back @ (poses_b[:, :3, 3:] - poses_a[:, :3, 3:])
    spread = np.abs(turn)
    a, b = halves_a[:, :, None], halves_b[:, None, :]

    faces_a = np.abs(shift) - a - spread @ b.transpose(0, 2, 1)
    faces_b = np.abs(shift.transpose(0, 2, 1) @ turn) - a.transpose(0, 2, 1) @ spread - b
    # Entry i, j belongs to the cross product of edge i of a and edge j of b.
    edges = (
        np.abs(shift[:, LAST] * turn[:, NEXT] - shift[:, NEXT] * turn[:, LAST])
        - (a[:, NEXT] * spread[:, LAST] + a[:, LAST] * spread[:, NEXT])
        - (b[:, :, NEXT] * spread[:, :, LAST] + b[:, :, LAST] * spread[:, :, NEXT])
    )
    lengths = np.hypot(turn[:, NEXT], turn[:, LAST])
    edges = np.where(lengths > PARALLEL, edges / np.maximum(lengths, PARALLEL), -np.inf)
    widest: Floats = np.max([gaps.max(axis=(1, 2)) for gaps in (faces_a, faces_b, edges)], axis=0)
    return widest
