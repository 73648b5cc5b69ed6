import numpy as np
import pytest

from cell_sim.stereo import read_depth


def read(true, seed=0, frame=0):
    return read_depth(true.astype(np.float32), 1000, seed, np.random.default_rng(frame))


@pytest.mark.parametrize(("distance", "noise"), [(0.5, 0.001), (1.0, 0.0038), (2.0, 0.015)])
def test_noise_grows_with_the_square_of_the_distance(distance, noise):
    first, second = (read(np.full((480, 640), distance), frame=frame) for frame in (0, 1))
    both = (first > 0) & (second > 0)
    assert (first - second)[both].std() / 2**0.5 == pytest.approx(noise, rel=0.1)
    assert first * 1000 == pytest.approx(np.rint(first * 1000), abs=1e-3)


def test_each_scene_has_its_own_bias():
    depths = [read(np.full((240, 320), 0.5), seed) for seed in range(20)]
    biases = np.array([depth[depth > 0].mean() / 0.5 - 1 for depth in depths])
    assert 0.003 < np.abs(biases).max() < 0.007


def test_nothing_is_read_too_near_and_little_at_an_edge():
    true = np.full((480, 640), 0.6)
    true[:, :100], true[:, 400:] = 0.15, 0.55
    valid = read(true) > 0
    assert not valid[:, :100].any()
    assert valid[:, 396:400].mean() < 0.7 < 0.95 < valid[:, 200:300].mean()
