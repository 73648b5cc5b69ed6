"""`cell assemble` and its benchmark, as they are typed."""

import json

import numpy as np
import PIL.Image
import pytest
import trimesh
from manifold3d import Manifold

from cell.bench import assembly
from cell.bench.penetration import Overlap, finely
from cell.cli import main
from cell.environment import CONFIG_FOLDER
from cell_core.poses import planar
from cell_geometry.assembly.insertion import Insertion
from cell_learn.assembly import course
from cell_learn.assembly.preparation import prepare

JOBS = assembly.jobs(list(assembly.OWN))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block = Manifold.cube((50, 50, 20), True) - Manifold.cube((14, 14, 30), True)
    for name, solid in (("peg", Manifold.cube((12, 12, 20), True)), ("block", block)):
        mesh = solid.to_mesh()
        trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(f"{name}.stl")
    return ["assemble", "peg.stl", "block.stl", "--out", "fit", "--units", "mm"]


def test_two_files_give_a_policy_which_is_never_replaced(files, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("cell_learn.assembly.cloning.MOST_UPDATES", 3000)
    assert main([*files, "--demonstrations", "200", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["successes"], answer["episodes"]) == (100, 200)
    assert answer["clearance_mm"] == pytest.approx(1, abs=0.05)
    insertion = Insertion(tmp_path / "fit")
    assert insertion.task.is_seated(insertion.nominal_way[-1])
    assert main(files) == 2
    assert "fit exists" in capsys.readouterr().err


def test_an_overlap_is_shown_and_leaves_no_folder(files, tmp_path, capsys):
    assert main([*files, "--at", "0.003", "0", "0"]) == 2
    assert "overlaps its fixture" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"peg.stl", "block.stl", "fit-problem.png"}
    pixels = np.array(PIL.Image.open("fit-problem.png"))[..., :3]
    assert (pixels == (214, 39, 40)).all(axis=-1).any(), "nothing is marked in red"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fit", "0.1"], "not between 0 and 0.001"),
        (["--at", "35", "40", "0"], "not between -30 and 30"),
        (["--start", "0", "0", "0"], "--start must be"),
        (["--demonstrations", "0"], "nothing to learn from"),
        (["--at", "0.9", "0", "0"], "No surface of block.stl is near"),
    ],
)
def test_a_slip_is_named(files, capsys, options, words):
    assert main([*files, *options]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("name", JOBS)
def test_no_straight_pull_frees_a_shipped_part(name):
    task = prepare(JOBS[name])
    directions = trimesh.creation.icosphere(3).vertices
    pulls = np.pad(0.03 * directions, ((0, 0), (0, 3)))
    assert not any(task.pair.passes(task.seat, task.seat + pull) for pull in pulls)


@pytest.mark.parametrize("name", JOBS)
def test_a_shipped_policy_seats_its_part_with_no_penetration(name):
    job, folder = JOBS[name], CONFIG_FOLDER / "assembly" / name
    insertion, overlap = Insertion(folder), Overlap(*job.meshes(), job.fit)
    for each in course.try_out(folder, 3, 1000, course.CHECKING):
        assert each.ending == "seated"
        assert not overlap.anywhere(insertion.poses(finely(each.offsets)))
    assert overlap.anywhere(insertion.poses(finely(each.offsets[[0, -1]])))


def test_the_independent_check_forgives_the_fit_and_no_more():
    overlap = Overlap(*JOBS["hook"].meshes(), fit=0.0001)
    assert not overlap.anywhere(planar(0, 0, -0.00009, 0)[None])
    assert overlap.anywhere(planar(0, 0, -0.00011, 0)[None])
