"""The attitudes of a part that one resting pose stands for, since they look alike."""

import math
from collections.abc import Sequence

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.parts import RestingPose
from cell_core.poses import invert, planar
from cell_geometry.cad.resting import alike_rests, upright_frame
from cell_geometry.cad.symmetry import SymmetryTest

ON_AXIS = math.cos(math.radians(1))


class Likeness:
    def __init__(self, mesh: trimesh.Trimesh, poses: Sequence[RestingPose]) -> None:
        test = SymmetryTest(mesh)
        self._groups = [[rest.frame for rest in group] for group in alike_rests(mesh, test)[0]]
        hull, pivot = np.asarray(mesh.convex_hull.vertices), mesh.convex_hull.center_mass
        # Inertia singles out the axis of any round part but one with a ball's proportions.
        axes = [pose.rest_from_mesh[2, :3] for pose in poses if pose.symmetry == 0]
        axes += list(np.linalg.eigh(mesh.convex_hull.moment_inertia)[1].T)
        frames = (upright_frame(hull, pivot, axis) for axis in axes)
        self._axis_from_mesh = next((f for f in frames if test.is_round(f, test.nothing)), None)

    def frames(self, pose: RestingPose, rolls: int, towards: Floats | None = None) -> list[Floats]:
        """Each `rest_from_mesh` that looks like the pose's, but for turns about the vertical.

        A round part on its side has a whole circle of them, which is divided into `rolls`. The
        first has its up as near as can be to `towards`, a direction in the mesh's frame.
        """
        own = pose.rest_from_mesh
        group, named = max(
            ((group, frame) for group in self._groups for frame in group),
            key=lambda entry: entry[1][2, :3] @ own[2, :3],
        )
        frames: list[Floats] = [own @ invert(named) @ frame for frame in group]
        axis = self._axis_from_mesh
        if axis is None or abs(axis[2, :3] @ own[2, :3]) > ON_AXIS:
            return frames

        def roll_of(up: Floats) -> float:
            return math.atan2(axis[1, :3] @ up, axis[0, :3] @ up)

        start = roll_of(own[2, :3] if towards is None else towards)
        return [
            frame @ invert(axis) @ planar(0, 0, 0, roll_of(frame[2, :3]) - start - roll) @ axis
            for frame in frames
            for roll in np.arange(rolls) * math.tau / rolls
        ]
