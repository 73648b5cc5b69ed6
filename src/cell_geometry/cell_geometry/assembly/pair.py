"""How far a part is from its fixture, triangle by triangle, so every hollow and gap counts.

The task's frame is the part's, as assembled, with its origin in the middle of the part. An offset
is the part's pose in that frame as six lengths: the shift, then the rotation vector times the
part's radius. So no point of the part moves further than `travel` says.
"""

import math
from collections import deque

import coal
import numpy as np
from scipy.spatial.transform import Rotation

from cell_core.arrays import Floats
from cell_core.parts import Mesh
from cell_geometry.faces import shrunk

FLUSH = 5e-6
"""Faces that overlap by less only touch, m. CAD files round their coordinates."""
FINEST = 2.5e-4
"""Where the gap is narrower than this, a motion is checked this often, m."""
MM = 1000.0
"""coal's tolerances are absolute, and too coarse for small gaps in metres."""
MAX_CONTACTS = 20_000


class Pair:
    def __init__(self, part: Mesh, fixture: Mesh, fit: float = 0.0) -> None:
        """The real parts have `fit` more room on every side than their meshes."""
        self.part, self.fixture, self.fit = part, fixture, fit
        self.radius = float(np.linalg.norm(part.vertices, axis=1).max())
        self.solid = shrunk(part, fit + FLUSH)
        """What of the part must not meet the fixture."""
        models = _model(self.solid), _model(fixture)
        self._models = models  # coal keeps no reference to them
        self._collide = coal.ComputeCollision(*models)
        self._distance = coal.ComputeDistance(*models)
        self._origin = coal.Transform3s()

    def pose(self, offset: Floats) -> Floats:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self._rotation(offset), offset[:3]
        return pose

    def offset(self, pose: Floats) -> Floats:
        turn = Rotation.from_matrix(pose[:3, :3]).as_rotvec()
        return np.concatenate([pose[:3, 3], turn * self.radius])

    def clearance(self, offset: Floats) -> float:
        """0 if the surfaces meet."""
        request, result = coal.DistanceRequest(), coal.DistanceResult()
        request.enable_signed_distance = False
        distance: float = self._distance(self._placed(offset), self._origin, request, result)
        return max(0.0, distance / MM)

    def is_clear(self, offset: Floats, margin: float = 0.0) -> bool:
        """Much quicker than `clearance`."""
        return not self._meet(offset, margin, 1).isCollision()

    def passes(self, start: Floats, end: Floats, margin: float = 0.0) -> bool:
        """Whether the even motion from a clear offset touches nothing, and ends with the margin.

        On the way it has the margin at least every two margins of its length.
        """
        if not self.is_clear(end, margin):
            return False
        stretches = deque([(start, end)])
        while stretches:
            first, last = stretches.popleft()
            length, middle = travel(last - first), (first + last) / 2
            if length <= max(FINEST, 2 * margin) or self.is_clear(middle, margin + length / 2):
                continue
            if not self.is_clear(middle, margin):
                return False
            stretches += [(first, middle), (middle, last)]
        return True

    def contacts(self, offset: Floats, reach: float) -> tuple[Floats, Floats]:
        """The gaps under `reach` (n), and how each grows with the offset (n, 6)."""
        found = self._meet(offset, reach, MAX_CONTACTS).getContacts()
        points = [(each.getNearestPoint1(), each.getNearestPoint2()) for each in found]
        ends = np.reshape(points, (-1, 2, 3)) / MM
        spans = ends[:, 0] - ends[:, 1]
        gaps = np.linalg.norm(spans, axis=1)
        away = spans / np.maximum(gaps, 1e-12)[:, None]
        moments = np.cross(ends[:, 0] - offset[:3], away) / self.radius
        return gaps, np.hstack([away, moments @ _turn_rate(offset[3:] / self.radius)])

    def meeting_points(self, offset: Floats) -> Floats:
        """(n, 3), in the task's frame."""
        found = self._meet(offset, 0.0, MAX_CONTACTS).getContacts()
        return np.reshape([each.pos for each in found], (-1, 3)) / MM

    def _meet(self, offset: Floats, margin: float, most: int) -> coal.CollisionResult:
        request, result = coal.CollisionRequest(), coal.CollisionResult()
        request.security_margin, request.num_max_contacts = margin * MM, most
        request.enable_contact = most > 1
        # Nothing asks how far apart they are beyond the margin.
        request.break_distance = 0.0
        self._collide(self._placed(offset), self._origin, request, result)
        return result

    def _placed(self, offset: Floats) -> coal.Transform3s:
        return coal.Transform3s(self._rotation(offset), offset[:3] * MM)

    def _rotation(self, offset: Floats) -> Floats:
        return np.asarray(Rotation.from_rotvec(offset[3:] / self.radius).as_matrix())


def travel(change: Floats) -> float:
    """A bound on how far any point of the part moves."""
    values = change.tolist()
    return math.hypot(*values[:3]) + math.hypot(*values[3:])


def _turn_rate(turn: Floats) -> Floats:
    """From a change of a rotation vector to the small turn that it makes: the left Jacobian."""
    angle = max(float(np.linalg.norm(turn)), 1e-4)
    cross = np.cross(np.eye(3), turn)
    first, second = (1 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3
    return np.asarray(np.eye(3) + first * cross + second * cross @ cross)


def _model(mesh: Mesh) -> coal.BVHModelOBBRSS:
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(mesh.faces), len(mesh.vertices))
    model.addVertices(mesh.vertices * MM)
    model.addTriangles(np.asarray(mesh.faces, np.int64))
    model.endModel()
    return model
