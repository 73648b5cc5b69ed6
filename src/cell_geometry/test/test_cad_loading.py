import numpy as np
import pytest
import trimesh

from cell_core.errors import UserError
from cell_geometry.cad import loading
from cell_geometry.cad.loading import read_cad
from cell_geometry.cad.simplify import FACE_BUDGET
from cell_geometry.cad.solid import make_solid
from cell_geometry.cad.units import choose_scale

SIZE = np.array([60.0, 40.0, 10.0])
FORMATS = ["stl", "obj", "ply", "3mf", "dae", "glb"]


def extents_mm(path, units=None):
    cad = read_cad(path)
    scale = choose_scale(path.name, cad.mesh.extents, cad.declared_unit, units)
    return make_solid(path.name, cad.mesh, scale.metres_per_unit).mesh.extents * 1000


def save(folder, name, mesh):
    mesh.export(folder / name.lower())
    return (folder / name.lower()).rename(folder / name)


@pytest.mark.parametrize("suffix", [*FORMATS, "STL", "Obj"])
@pytest.mark.parametrize("scale", [1, 0.001])
def test_millimetres_and_metres_need_no_option(tmp_path, suffix, scale):
    path = save(tmp_path, f"block.{suffix}", trimesh.creation.box(SIZE * scale))
    assert extents_mm(path) == pytest.approx(SIZE)


@pytest.mark.parametrize("longest", [0.4, 1.9, 5, 20, 700])
def test_an_open_question_is_refused_with_the_sizes(longest):
    with pytest.raises(UserError, match=f"--units inch for {round(longest * 25.4, 1):g} x"):
        choose_scale("a.stl", np.array([1, 0.4, 0.1]) * longest, None, None)


def test_a_declared_unit_comes_before_a_stated_one_unless_absurd():
    assert choose_scale("a", SIZE / 25.4, 0.0254, "mm").metres_per_unit == 0.0254
    assert choose_scale("a", SIZE / 25.4, 1.0, "inch").metres_per_unit == 0.0254


def test_a_stated_unit_that_gives_an_absurd_size_is_refused():
    with pytest.raises(UserError, match="100000 x 40000 x 10000 mm"):
        choose_scale("a", np.array([100, 40, 10]), None, "m")


@pytest.mark.parametrize("suffix", [*FORMATS, "step"])
@pytest.mark.parametrize(
    "content", [b"", b"hello\n", np.random.default_rng(0).bytes(3000)], ids=len
)
def test_files_that_are_not_cad(tmp_path, suffix, content):
    path = tmp_path / f"bad.{suffix}"
    path.write_bytes(content)
    with pytest.raises(UserError, match=path.name):
        read_cad(path)


@pytest.mark.parametrize("suffix", ["stl", "ply", "3mf", "dae", "glb"])
def test_truncated_files(tmp_path, suffix):
    path = save(tmp_path, f"ball.{suffix}", trimesh.creation.icosphere(2, 20))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(UserError, match=path.name):
        read_cad(path)


def test_a_truncated_text_ply(tmp_path):
    path = tmp_path / "block.ply"
    path.write_bytes(trimesh.creation.box(SIZE).export(file_type="ply", encoding="ascii")[:-40])
    with pytest.raises(UserError, match="cut short, with 7 of 12 faces"):
        read_cad(path)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("v 0 0 0\nv 50 0 0\nv nan 50 0\nf 1 2 3\n", "not finite"),
        ("v 0 0 0\nv 50 0 0\nv 0 50 0\nf 1 2 3\n", "flat"),
        ("v 0 0 0\nv 50 0 0\nv 0 50 0\n", "no surfaces"),
    ],
)
def test_meshes_that_are_not_solids(tmp_path, text, reason):
    (tmp_path / "a.obj").write_text(text)
    with pytest.raises(UserError, match=reason):
        extents_mm(tmp_path / "a.obj")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FACES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(loading, limit, 10)
    with pytest.raises(UserError, match="the limit is"):
        read_cad(save(tmp_path, "a.stl", trimesh.creation.box(SIZE)))


@pytest.mark.parametrize("flipped", [slice(None), slice(0, None, 3)])
def test_a_far_off_mesh_with_flipped_faces_is_centred_and_wound_outwards(flipped):
    cone = trimesh.creation.cone(20, 40).apply_translation([5000, -3000, 800])
    faces = np.array(cone.faces)
    faces[flipped] = faces[flipped, ::-1]
    solid = make_solid("cone", trimesh.Trimesh(cone.vertices, faces, process=False), 0.001)
    assert solid.mesh.volume == pytest.approx(cone.volume * 1e-9)
    assert solid.mesh.bounds[:, 2] == pytest.approx([-0.01, 0.03])


def test_a_sealed_cavity_stays_empty_and_a_second_body_solid():
    cavity, other = trimesh.creation.box([5, 5, 5]), trimesh.creation.box([10, 10, 10])
    cavity.invert()
    other.apply_translation([50, 0, 0]).invert()
    solid = make_solid("a", trimesh.creation.box(SIZE) + cavity + other, 0.001)
    assert solid.volume == pytest.approx((SIZE.prod() - 125 + 1000) * 1e-9)


def test_an_open_surface_is_taken_with_a_note():
    box = trimesh.creation.box(SIZE).subdivide().subdivide()
    solid = make_solid("a", trimesh.Trimesh(box.vertices, box.faces[1:]), 0.001)
    assert "not closed" in solid.notes[0]
    assert solid.mesh.bounds.mean(axis=0) == pytest.approx([0, 0, 0], abs=3e-4)


def test_a_fine_mesh_is_lightened_and_keeps_its_sharp_edges():
    ring = trimesh.creation.annulus(10, 25, 12, sections=512).subdivide()
    mesh = make_solid("ring", ring, 0.001).mesh
    assert len(mesh.faces) <= FACE_BUDGET < len(ring.faces)
    assert mesh.volume == pytest.approx(ring.volume * 1e-9, rel=0.003)
    assert mesh.area == pytest.approx(ring.area * 1e-6, rel=0.003)


@pytest.mark.parametrize(
    ("name", "units", "size"),
    [
        ("o2ac-ur/02-PANEL.step", None, (70, 60, 20)),
        ("o2ac-ur/05_MBRFA30-2-P6.ply", None, (10, 32, 32)),
        ("o2ac-ur/07_SBARB6200ZZ_30.obj", None, (30, 54, 54)),
        ("parak/Metal_Blank.obj", None, (50, 50, 14)),
        ("SO-ARM100/moving_jaw_so101_v1.stl", None, (22.3, 92, 48)),
        ("trimesh/featuretype.3MF", None, (127, 63.5, 34.9)),
        ("trimesh/featuretype.STEP", None, (127, 63.5, 34.9)),
        ("trimesh/featuretype.STL", "inch", (127, 63.5, 34.9)),
        ("trimesh/ADIS16480.STL", None, (44, 14, 47)),
        ("trimesh/idler_riser.STL", "inch", (67.5, 75, 15.9)),
        ("trimesh/pins.glb", None, (254, 254, 25.4)),
    ],
)
def test_real_files_give_their_size_or_ask(real_cad, name, units, size):
    assert extents_mm(real_cad / name, units) == pytest.approx(size, abs=0.15)
    if units:
        with pytest.raises(UserError, match="--units inch"):
            extents_mm(real_cad / name)
