from dataclasses import replace

import pytest

from cell.in_process import SimulatedCell
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_sim.scenes import ScenePart, Spot, make_scene


@pytest.fixture(scope="session")
def config():
    return load_config(DEFAULT_CONFIG)


@pytest.fixture(scope="session")
def bundle():
    return load_bundle(DEMO_BUNDLE)


@pytest.fixture
def lay_out(config, bundle):
    """Makes a cell whose table holds these (part, x, y, yaw), and nothing else."""
    cells = []

    def make(*parts, config=config, bundle=bundle, mode="high-precision"):
        cell = SimulatedCell(config, bundle, mode)
        cells.append(cell)
        laid = tuple(ScenePart(name, 0, Spot(*spot), (0.2, 0.4, 0.8)) for name, *spot in parts)
        cell.world.load(replace(make_scene(config, [], 1_000_001), parts=laid, distractors=()))
        return cell

    yield make
    for cell in cells:
        cell.world.close()


@pytest.fixture(scope="session")
def frames():
    return {}


@pytest.fixture
def photograph(frames, lay_out):
    """Gives the image and the view of these (part, x, y, yaw). Each is taken only once."""

    def take(*parts):
        if parts not in frames:
            cell = lay_out(*parts)
            frames[parts] = cell.capture(cell.clock.now())[1:]
        return frames[parts]

    return take
