import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cell_core.config import Tray, load_config
from cell_core.documents import validate
from cell_core.errors import UserError
from cell_core.poses import from_rpy, transform

MARKS = [[0, 0, 0.01], [0.2, 0, 0.01], [0, 0.1, 0.01]]
SLOTS = [{"part": "pin", "first": {"xyz": [0.01, 0.02, 0]}, "count": [3, 2], "pitch": [0.05, 0.04]}]
CELL = """
format: 1
arm: {home: [0, -1.5, 2, -2, -1.5, 0]}
camera: {mount: fixed, pose: {xyz: [0.4, 0, 0.8]}}
table: {x: [0, 1], y: [-1, 1], height: 0}
workspace: {x: [0, 1], y: [-1, 1], z: [0, 1]}
pick_region: {x: [0.3, 0.6], y: [-0.3, 0]}
targets:
  box:
    mesh: cad/box.stl
    pose: {xyz: [0.4, 0.2, 0]}
    slots: [{part: pin, first: {xyz: [0, 0, 0]}}]
jobs: {1: {pin: box}}
"""


def tray(**keys):
    return validate({"mesh": "tray.stl", "marks": MARKS, "slots": SLOTS} | keys, Tray, "tray")


@pytest.mark.parametrize("seed", range(5))
def test_three_touches_give_the_best_rigid_fit(seed):
    random = np.random.default_rng(seed)
    pose = from_rpy(random.uniform(-1, 1, 3), random.uniform(-1, 1, 3) * (0.01, 0.01, 3))
    marks = np.array(MARKS)
    touched = transform(pose, marks) + random.normal(0, 1e-4, (3, 3))
    frame = tray(touched=touched.tolist()).frame
    best, _ = Rotation.align_vectors(touched - touched.mean(0), marks - marks.mean(0))
    assert frame[:3, :3] == pytest.approx(best.as_matrix(), abs=1e-9)
    assert frame[:3, 3] == pytest.approx(pose[:3, 3], abs=5e-4)


def test_slots_run_along_x_first():
    places = tray(pose={"xyz": [1, 0, 0], "rpy": [0, 0, np.pi / 2]}).places
    assert np.array(places)[[0, 1, 3]] == pytest.approx(
        np.array([[0.98, 0.01], [0.98, 0.06], [0.94, 0.01]])
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "give the tray's pose"),
        ({"touched": [MARKS[0], MARKS[2], MARKS[1]]}, "check their order"),
        ({"touched": (np.array(MARKS) * 1000).tolist()}, "in metres"),
        ({"touched": (np.array(MARKS) * [1, -1, 1]).tolist()}, "tilted by 180"),
        ({"marks": [[0, 0, 0], [0.2, 0, 0], [0.1, 0.02, 0]]}, "nearly in a line"),
        ({"slots": [SLOTS[0] | {"pitch": [0.05, 0]}]}, "along y need a pitch"),
        ({"slots": [SLOTS[0] | {"count": [10**6, 10**6]}]}, "at most 1000 slots"),
    ],
)
def test_a_tray_that_cannot_be_right_is_refused(keys, words):
    with pytest.raises(UserError, match=words):
        tray(**keys)


def test_a_mesh_is_found_beside_the_cell_file(tmp_path):
    (tmp_path / "cell.yaml").write_text(CELL)
    assert load_config(tmp_path / "cell.yaml").targets["box"].mesh == str(tmp_path / "cad/box.stl")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{pin: box}", "{pin: bin}", "jobs.1.pin is 'bin'; choose from box"),
        ("{pin: box}", "{peg: box}", "no slots for 'peg'"),
        ("{1: ", "{0: ", "jobs.0"),
        ("slots:", "slot:", "targets.box: unknown key 'slot'; did you mean 'slots'"),
    ],
)
def test_a_job_that_cannot_run_is_refused(tmp_path, old, new, words):
    (tmp_path / "cell.yaml").write_text(CELL.replace(old, new))
    with pytest.raises(UserError, match=words):
        load_config(tmp_path / "cell.yaml")
