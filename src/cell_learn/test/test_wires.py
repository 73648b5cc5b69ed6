"""Wires and contact, measured from points on the centre line alone."""

import math
from itertools import groupby

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from cell_geometry.wires import Wire, random_wire
from cell_learn.environments.wire_loop.contact import clearances, first_contact

STRAIGHT = Wire([(1.5, 1e-6)])


def xy(points):
    return np.stack([points.real, points.imag], -1)


def prongs(poses):
    across = 0.022 * np.stack([-np.sin(poses[:, 2]), np.cos(poses[:, 2])], -1)
    return np.array([poses[:, :2] + across, poses[:, :2] - across])


def stretches(mask):
    return [len(list(run)) for inside, run in groupby(mask) if inside]


def test_every_wire_is_as_specified():
    step = 0.001
    places = np.arange(-100, 1601) * step
    bottlenecks = []
    for seed in range(200):
        wire = random_wire(np.random.default_rng(seed))
        points, headings = wire.at(places)
        chords = np.diff(points)
        assert np.abs(chords[100:1600]).sum() == pytest.approx(1.5, abs=1e-4)
        assert np.abs(np.angle(chords / np.exp(1j * headings[1:]))).max() < 0.021
        assert np.abs(wire.poses(np.zeros(1))).max() < 1e-12
        assert pdist(xy(points[::10])).max() <= 0.8

        curvatures = np.angle(chords[1:] / chords[:-1]) / step
        assert np.abs(curvatures).max() <= 1 / 0.025 + 1e-6
        sides = np.sign(curvatures) * (np.abs(curvatures) >= 1 / 0.040)
        runs = groupby(zip(sides, curvatures * step, strict=True), key=lambda each: each[0])
        bends = [abs(sum(turn for _, turn in run)) for side, run in runs if side]
        assert sum(bend >= math.pi / 2 for bend in bends) >= 3 + 3  # the bottleneck has three

        tree = KDTree(xy(points))
        first, second = tree.query_pairs(0.029, output_type="ndarray").T
        apart = second - first > 90
        assert 0.022 <= np.abs(points[first] - points[second])[apart].min() <= 0.0261
        # A centred loop is blocked twice: on its way into the one bottleneck, and on its way out.
        gaps, _ = tree.query(prongs(wire.poses(places)), distance_upper_bound=0.008)
        blocked = gaps.min(0) < 0.007
        assert len(stretches(blocked)) == 2
        assert np.ptp(places[blocked]) < 0.3
        bottlenecks.append(places[blocked][0])
    assert min(bottlenecks) < 0.2 < 1.1 < max(bottlenecks)


def test_the_nearest_point_is_that_of_a_dense_search():
    rng = np.random.default_rng(0)
    places = np.linspace(-0.1, 1.6, 17001)
    for _ in range(10):
        wire = random_wire(rng)
        tree = KDTree(xy(wire.at(places)[0]))
        for centre in wire.at(rng.uniform(-0.1, 1.6, 20))[0]:
            points = centre + rng.normal(0, 0.02, (8, 2)) @ [1, 1j]
            distances, found = wire.nearest(points)
            assert distances == pytest.approx(tree.query(xy(points))[0], abs=5e-5)
            assert np.abs(wire.at(found)[0] - points) == pytest.approx(distances)


def test_a_wire_of_10_mm_in_a_loop_of_40_mm():
    poses = np.array([[0.5, 0, 0], [0.5, 0.015, 0], [0.5, -0.016, 0]])
    assert clearances(STRAIGHT, poses) == pytest.approx([0.015, 0, -0.001], abs=1e-6)
    start = STRAIGHT.poses(np.array([0.1]))
    turn = first_contact(STRAIGHT, np.vstack([start, start + np.array([0, 0, math.pi / 2])]))
    assert turn * math.pi / 2 == pytest.approx(math.acos(7 / 22), abs=1e-3)


def test_a_graze_between_two_clear_waypoints_is_found():
    # Turning through square, a prong swings out furthest in the middle of the move.
    def swing(y):
        return np.array([[0.0, y, -0.37], [0.0, y, 0.5]]) + np.array([0.01, 0, 0])

    bend = Wire([(0.1, 1e-6), (math.pi * 0.02, 50), (0.3, 1e-6)])  # returns 40 mm to the left
    assert clearances(bend, swing(0.01102)).min() > 0.001
    assert first_contact(bend, swing(0.01102)) is not None
    assert first_contact(bend, swing(0.01098)) is None


def test_contact_agrees_with_dense_sampling():
    rng = np.random.default_rng(1)
    rows = np.linspace(0, 2, 801)
    verdicts = []
    for _ in range(6):
        wire = random_wire(rng)
        tree = KDTree(xy(wire.at(np.linspace(-0.1, 1.6, 8501))[0]))
        for place in rng.uniform(0, 1.4, 30):
            poses = wire.poses(place + np.array([0, 0.03, 0.06]))
            poses[1:] += rng.normal(0, [0.008, 0.008, 0.5], (2, 3))
            dense = np.transpose([np.interp(rows, range(3), column) for column in poses.T])
            gaps = tree.query(prongs(dense), distance_upper_bound=0.008)[0].min(0) - 0.007
            contact = first_contact(wire, poses)
            if contact is None:
                assert gaps.min() > 0
            else:
                assert (gaps[rows < contact] > 0).all()
                assert np.interp(contact, rows, gaps) < 2e-5
            verdicts.append(contact is None)
    assert 0.2 < np.mean(verdicts) < 0.8
