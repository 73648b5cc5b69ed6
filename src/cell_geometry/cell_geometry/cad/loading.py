"""Reading a CAD file into triangles, in the file's own numbers."""

import codecs
import hashlib
import io
import math
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from cell_core.errors import UserError
from cell_core.files import reading

SUFFIXES = (".stl", ".obj", ".ply", ".step", ".stp", ".3mf", ".dae", ".glb")
MAX_BYTES = 200_000_000
MAX_FACES = 2_000_000
# A binary STL: a header that ends in the number of faces, then each face. Bytes.
STL_HEADER, STL_FACE = 84, 50

STEP_CHORD_ERROR_MM = 0.03
STEP_ANGLE_ERROR = 0.5
# In order of precedence: an inch file also names the metric unit that defines its inch.
STEP_UNITS = {
    rb"CONVERSION_BASED_UNIT\s*\(\s*'INCH": 0.0254,
    rb"\.MILLI\.\s*,\s*\.METRE\.": 0.001,
    rb"\.CENTI\.\s*,\s*\.METRE\.": 0.01,
}


@dataclass(frozen=True)
class CadFile:
    mesh: trimesh.Trimesh
    """All its bodies, each in its place."""
    declared_unit: float | None
    """Metres per unit, if the file or its format says."""
    sha256: str


def read_cad(path: Path) -> CadFile:
    checked_size(path)
    with reading(path):
        data = path.read_bytes()
    try:
        mesh, declared_unit = _parse(path, data)
    except (UserError, ImportError):
        raise
    except Exception as error:  # The parsers raise every kind of error on a damaged file.
        raise _damaged(path, f"cannot be read ({error!r:.100})") from error
    if len(mesh.faces) == 0:
        raise _damaged(path, "holds no surfaces; it may be cut short, or only points or lines")
    if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
        raise _damaged(path, "has faces that name missing vertices")
    mesh.remove_unreferenced_vertices()
    if not np.isfinite(mesh.vertices).all():
        raise _damaged(path, "has vertices that are not finite numbers")
    return CadFile(mesh, declared_unit, hashlib.sha256(data).hexdigest())


def checked_size(path: Path) -> int:
    """In bytes. Refuses whatever can be refused without parsing the file."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the CAD files in it.")
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path} is not a known CAD format. Export one of {', '.join(SUFFIXES)}.")
    with reading(path), path.open("rb") as file:
        size, header = path.stat().st_size, file.read(STL_HEADER)
    if not size:
        raise _damaged(path, "is empty")
    _check_size(path, size)
    faces = int.from_bytes(header[-4:], "little")
    if path.suffix.lower() == ".stl" and size == STL_HEADER + STL_FACE * faces:
        _check_faces(path, faces)
    return size


def _parse(path: Path, data: bytes) -> tuple[trimesh.Trimesh, float | None]:
    kind = path.suffix.lower()[1:]
    if kind in ("step", "stp"):
        return _parse_step(path, data)
    if kind == "3mf":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(path, sum(entry.file_size for entry in archive.infolist()))
    if kind == "obj":  # The reader skips each line that does not begin with a keyword and a space.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\t", b" ")
    scene = trimesh.load_scene(io.BytesIO(data), kind, process=False, skip_materials=True)
    unit = trimesh.units.unit_conversion(scene.units, "meters") if scene.units else None
    mesh = _flatten(path, scene)
    # The reader takes a text PLY that stops early without complaint.
    promised = re.search(rb"element\s+face\s+(\d+)", data) if kind == "ply" else None
    if promised and len(mesh.faces) < int(promised[1]):
        raise _damaged(path, f"is cut short, with {len(mesh.faces)} of {int(promised[1])} faces")
    return mesh, unit


def _parse_step(path: Path, data: bytes) -> tuple[trimesh.Trimesh, float]:
    if b"END-ISO-10303-21" not in data:
        raise _damaged(path, "is cut short, or is not a STEP file")
    scene = trimesh.load_scene(
        io.BytesIO(data), "step", tol_linear=STEP_CHORD_ERROR_MM, tol_angular=STEP_ANGLE_ERROR
    )
    # OpenCASCADE hands over metres. Undo that, so that a wrong declaration can be overruled.
    unit = next((m for mark, m in STEP_UNITS.items() if re.search(mark, data, re.IGNORECASE)), 1.0)
    mesh = _flatten(path, scene)
    mesh.vertices = mesh.vertices / unit
    return mesh, unit


def _flatten(path: Path, scene: trimesh.Scene) -> trimesh.Trimesh:
    """Every instance of every body as one bare mesh, without colours, normals or textures."""
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    bodies = [(pose, scene.geometry[name]) for pose, name in placed]
    bodies = [(pose, body) for pose, body in bodies if isinstance(body, trimesh.Trimesh)]
    count = sum(len(body.faces) for _, body in bodies)
    _check_faces(path, count)
    vertices, faces = (
        trimesh.util.append_faces(
            [trimesh.transform_points(body.vertices, pose) for pose, body in bodies],
            [body.faces for _, body in bodies],
        )
        if count
        else (None, None)
    )
    return trimesh.Trimesh(vertices, faces, process=False)


def _check_faces(path: Path, count: int) -> None:
    if count > MAX_FACES:
        raise UserError(
            f"{path} has {count:,} faces and the limit is {MAX_FACES:,}. Export it more coarsely."
        )


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{path} holds {math.ceil(size / 1e6)} MB and the limit is {MAX_BYTES / 1e6:.0f} MB. "
            "Export it more coarsely."
        )


def _damaged(path: Path, problem: str) -> UserError:
    return UserError(f"{path} {problem}. Export the part again as a solid.")
