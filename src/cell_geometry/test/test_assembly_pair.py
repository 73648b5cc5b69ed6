"""Clearances against manifold3d's solids, and their rates against finite differences."""

import numpy as np
import pytest
from manifold3d import Manifold

from cell_core.errors import UserError
from cell_core.parts import Mesh
from cell_geometry.assembly.insertion import attempt
from cell_geometry.assembly.pair import FLUSH, Pair, travel
from cell_geometry.assembly.task import STEP, TASK, Task, read_task
from cell_geometry.faces import normals_of

UP = np.array([0, 0, 0.05, 0, 0, 0])


def peg():
    return Manifold.cube((0.02, 0.01, 0.03), True)


def socket():
    """Its hole leaves 0.5 mm on each side, and 1 mm below."""
    block = Manifold.cube((0.05, 0.05, 0.03), True).translate((0, 0, -0.01))
    return block - Manifold.cube((0.021, 0.011, 0.032), True)


def mesh_of(solid):
    mesh = solid.to_mesh64()
    return Mesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts, int))


@pytest.fixture(scope="module")
def pair():
    return Pair(mesh_of(peg()), mesh_of(socket()))


def offsets(count, spread=0.0004):
    rng = np.random.default_rng(0)
    return rng.uniform(-spread, spread, (count, 6)) + np.outer(rng.uniform(0, 0.6, count), UP)


def test_clearance_is_that_of_the_solids(pair):
    overlapping = 0
    for offset in offsets(150):
        placed = peg().transform(pair.pose(offset)[:3])
        gap = placed.min_gap(socket(), 0.1)
        assert pair.clearance(offset) == pytest.approx(gap, abs=2 * FLUSH)
        if (placed ^ socket()).volume() > 1e-12:
            overlapping += 1
            assert not pair.is_clear(offset)
        elif gap > 0:
            assert pair.is_clear(offset, 0.9 * gap)
            assert not pair.is_clear(offset, 1.1 * gap + 2 * FLUSH)
    assert 10 < overlapping < 140


def test_the_nearest_gap_changes_at_its_rate(pair):
    rng = np.random.default_rng(1)
    turned = np.array([0, 0, 0.032, 0.006, -0.004, 0.008])
    for offset in offsets(20, 0.001) + turned:
        gaps, rates = pair.contacts(offset, pair.clearance(offset) + 1e-4)
        nudge = rng.normal(0, 1e-6, 6)
        change = (pair.clearance(offset + nudge) - pair.clearance(offset - nudge)) / 2
        assert rates[gaps.argmin()] @ nudge == pytest.approx(change, abs=3e-8)


def test_no_point_moves_further_than_the_travel(pair):
    for first, second in np.random.default_rng(2).uniform(-0.02, 0.02, (50, 2, 6)):
        moved = (pair.pose(second) - pair.pose(first)) @ np.c_[pair.part.vertices, [1] * 8].T
        assert np.linalg.norm(moved, axis=0).max() <= travel(second - first)
        assert pair.offset(pair.pose(first)) == pytest.approx(first)


def test_a_motion_does_not_jump_a_wall(pair):
    beside = np.array([0.06, 0, 0, 0, 0, 0])
    assert pair.is_clear(beside)
    assert not pair.passes(np.zeros(6), beside)
    assert pair.passes(np.zeros(6), UP)
    assert not pair.passes(np.zeros(6), UP, margin=0.0006)


def test_a_fit_adds_room_on_every_side():
    loose = Pair(mesh_of(peg()), mesh_of(socket()), fit=0.0002)
    assert loose.clearance(np.zeros(6)) == pytest.approx(0.0007 + FLUSH)


def test_a_mesh_whose_sides_are_not_joined_fits_alike():
    whole = mesh_of(peg())
    normals = normals_of(whole.vertices[whole.faces]).round()
    corners = np.dstack([whole.vertices[whole.faces], np.repeat(normals[:, None], 3, axis=1)])
    apart, faces = np.unique(corners.reshape(-1, 6), axis=0, return_inverse=True)
    loose = Pair(Mesh(apart[:, :3], faces.reshape(-1, 3)), mesh_of(socket()), fit=0.0002)
    assert len(apart) == 24
    assert loose.clearance(np.zeros(6)) == pytest.approx(0.0007 + FLUSH)


@pytest.mark.parametrize(
    ("action", "ending"),
    [
        ((0, 0, -0.25), "seated"),
        ((0.3, 0, -1), "collision"),
        ((0, 0, 1), "strayed"),
        ((0, 0, 0), "timeout"),
    ],
)
def test_how_an_attempt_ends(pair, action, ending):
    task = Task(pair, np.zeros(3), UP, np.zeros(6))
    done = attempt(task, lambda _: np.append(action, [0, 0, 0]), UP)
    assert done.ending == ending
    assert all(map(pair.is_clear, done.offsets))
    assert np.diff(done.offsets[:, 2]) == pytest.approx(STEP * action[2])


def test_the_seat_is_within_one_millimetre_and_one_degree(pair):
    task, degree = Task(pair, np.zeros(3), UP, np.zeros(6)), np.radians(1) * pair.radius
    assert task.is_seated(np.array([0.0007, 0.0007, 0, 0, 0.99 * degree, 0]))
    assert not task.is_seated(np.array([0.0008, 0.0007, 0, 0, 0, 0]))
    assert not task.is_seated(np.array([0, 0, 0, 0.8 * degree, 0.8 * degree, 0]))


def test_a_task_is_stored_whole_and_a_damaged_one_is_refused(pair, tmp_path):
    with pytest.raises(UserError, match="holds no insertion"):
        read_task(tmp_path)
    Task(Pair(pair.part, pair.fixture, 0.0001), np.ones(3), UP, UP / 100).write(tmp_path)
    task = read_task(tmp_path)
    assert task.pair.clearance(np.zeros(6)) == pytest.approx(0.0006 + FLUSH)
    assert [task.centre[0], task.start[2], task.seat[2]] == [1, 0.05, 0.0005]
    (tmp_path / TASK).write_bytes((tmp_path / TASK).read_bytes()[:-9])
    with pytest.raises(UserError, match="is damaged"):
        read_task(tmp_path)
