"""Convex pieces that stand in for a part in a physics engine."""

import coacd
import numpy as np
import trimesh

from cell_core.arrays import Floats

MAX_PIECES = 16


def convex_pieces(mesh: trimesh.Trimesh) -> tuple[Floats, ...]:
    hull = mesh.convex_hull
    if mesh.volume > 0.995 * hull.volume:
        return (np.array(hull.vertices),)
    coacd.set_log_level("off")
    pieces = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), threshold=0.06, max_convex_hull=MAX_PIECES,
        preprocess_mode="off" if mesh.is_watertight else "auto", resolution=500, mcts_nodes=10, mcts_iterations=30, mcts_max_depth=2, seed=0)
    return tuple(vertices for vertices, _ in pieces)
