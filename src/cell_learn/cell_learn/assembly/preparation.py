"""From two CAD files and the assembled pose to a task, or to the reason why there is none."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from cell_core.arrays import Floats
from cell_core.config.space import Pose, Triple
from cell_core.errors import UserError
from cell_core.parts import Mesh
from cell_core.poses import invert, planar, transform
from cell_geometry.assembly.pair import Pair
from cell_geometry.assembly.task import ROOM, Task
from cell_geometry.cad.loading import read_cad
from cell_geometry.cad.simplify import welded
from cell_geometry.cad.solid import wind_outwards
from cell_geometry.cad.surface import LIFT, cast, sample
from cell_geometry.cad.units import POSSIBLE, choose_scale
from cell_learn.assembly.planner import WIDE, Unfit, find_seat

MAX_FACES = 50_000
"""Of the part, and of the fixture near it. Simplifying either would alter the gap."""
FIXTURE_SIZES = (POSSIBLE[0], 30.0)
"""Its longest side, m. It may be a whole shell, of which only the vicinity is kept."""
LOOSEST = 0.005
"""A part further than this from its fixture is not in it, m."""
TIGHTEST = 0.00003
"""With less room at its best pose, no policy would get a part in, m."""
FITS = (0.00005, 0.0001, 0.0002, 0.0005)
CHECK_POSE = "Check --at and --rpy, which are metres and radians in the fixture's frame"


@dataclass(frozen=True)
class Job:
    part: Path
    fixture: Path
    pose: Pose = Pose(xyz=(0, 0, 0))  # noqa: RUF009
    """Of the assembled part's CAD frame, in the fixture's."""
    start: Triple = (0.0, 0.0, 0.05)
    """Where the part starts, from there, along the fixture's axes."""
    fit: float = 0.0
    units: str | None = None

    def meshes(self) -> tuple[trimesh.Trimesh, trimesh.Trimesh]:
        """The part's and the fixture's, whole, in metres and in their own frames."""
        return _read(self.part, self.units, POSSIBLE), _read(
            self.fixture, self.units, FIXTURE_SIZES
        )


def prepare(job: Job) -> Task:
    """Raises `Unfit`."""
    part, fixture = job.meshes()
    _check_size(job.part, "", len(part.faces))
    wind_outwards(part)
    if job.fit >= (thickness := _thickness(part)) / 2:
        raise UserError(
            f"{job.part} has walls of {thickness * 1000:.2f} mm, so a fit of {job.fit * 1000:g} mm "
            "on each side would leave nothing of them. Give a smaller --fit, which is in metres."
        )
    x, y, z = centre = part.bounds.mean(axis=0)
    task_from_fixture = invert(job.pose.matrix @ planar(x, y, z, 0))
    centred = Mesh(np.array(part.vertices) - centre, np.array(part.faces))
    fixture.vertices = transform(task_from_fixture, fixture.vertices)
    start = np.append(task_from_fixture[:3, :3] @ job.start, np.zeros(3))

    reach = np.linalg.norm(centred.vertices, axis=1).max() + np.linalg.norm(start) + ROOM + WIDE
    near = _vicinity(fixture, float(reach))
    _check_size(job.fixture, " near the part", len(near.faces))
    if not len(near.faces):
        raise UserError(f"No surface of {job.fixture} is near the assembled part. {CHECK_POSE}.")
    pair = Pair(centred, near, job.fit)
    _check_assembled(pair, fixture)
    task = Task(pair, centre, start, find_seat(pair))
    if pair.clearance(task.seat) < TIGHTEST:
        raise Unfit(
            "The meshes leave the part no room in its fixture. State how much the real parts have "
            f"on each side, as in --fit {job.fit + 0.0001:.5f}.",
            pair,
        )
    if not pair.is_clear(start, WIDE) or _is_inside(fixture, start[:3] + centred.vertices[0]):
        raise Unfit(
            "At its start the part is in or against the fixture. Point --start into the open.",
            pair,
            start,
        )
    return task


def _read(path: Path, units: str | None, sizes: tuple[float, float]) -> trimesh.Trimesh:
    cad = read_cad(path)
    scale = choose_scale(str(path), cad.mesh.extents, cad.declared_unit, units, possible=sizes)
    mesh = welded(cad.mesh.vertices * scale.metres_per_unit, cad.mesh.faces)
    if not len(mesh.faces):
        raise UserError(f"{path} has no surface with an area. Export it as a solid.")
    return mesh


def _thickness(mesh: trimesh.Trimesh) -> float:
    """What a twentieth of its surface has less than. Every wedge is thin at its tip."""
    points, normals = sample(mesh, 2000)
    depths = cast(mesh, points - LIFT * normals, -normals)[0] + LIFT
    return float(np.quantile(depths, 0.05, method="lower"))


def _check_size(path: Path, where: str, faces: int) -> None:
    if faces > MAX_FACES:
        raise UserError(
            f"{path} has {faces:,} faces{where}, and the limit is {MAX_FACES:,}. Export it more "
            "coarsely, or without the features that play no part in the fit."
        )


def _vicinity(mesh: trimesh.Trimesh, radius: float) -> Mesh:
    """The faces whose boxes come this close to the origin. None is cut."""
    nearest = np.clip(0, mesh.triangles.min(axis=1), mesh.triangles.max(axis=1))
    faces = mesh.faces[np.linalg.norm(nearest, axis=1) <= radius]
    used, renumbered = np.unique(faces, return_inverse=True)
    return Mesh(np.array(mesh.vertices[used]), renumbered.reshape(-1, 3))


def _is_inside(mesh: trimesh.Trimesh, point: Floats) -> bool:
    return bool(mesh.is_watertight and mesh.contains(point[None])[0])


def _check_assembled(pair: Pair, fixture: trimesh.Trimesh) -> None:
    home = np.zeros(6)
    if not pair.is_clear(home):
        enough = (fit for fit in FITS if Pair(pair.part, pair.fixture, fit).is_clear(home))
        if fit := next(enough, None):
            raise Unfit(
                f"The part overlaps its fixture, by under {fit * 1000:g} mm. If the CAD has no "
                f"clearance, state what the real parts have on each side, as in --fit {fit:.5f}.",
                pair,
            )
        raise Unfit(
            f"The part overlaps its fixture, by over {FITS[-1] * 1000:g} mm. {CHECK_POSE}.", pair
        )
    if _is_inside(fixture, pair.solid.vertices[0]):
        raise Unfit(f"The part overlaps its fixture: it is wholly inside. {CHECK_POSE}.", pair)
    if (gap := pair.clearance(home)) > LOOSEST:
        raise Unfit(f"The part is {gap * 1000:.1f} mm from its fixture. {CHECK_POSE}.", pair)
