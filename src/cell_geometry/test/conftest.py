import os
from pathlib import Path

import pytest
import trimesh

from cell_core.config import load_config
from cell_geometry.cad.analysis import examine


@pytest.fixture(scope="session")
def cell_config():
    return load_config(Path(__file__).parents[3] / "config" / "fixed_camera.yaml")


@pytest.fixture
def examine_solid(tmp_path, cell_config):
    """Analyses a manifold3d solid, drawn in millimetres, by way of an STL file named part."""

    def run(solid, config=cell_config, decompose=False):
        mesh = solid.to_mesh()
        trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(tmp_path / "part.stl")
        return examine(tmp_path / "part.stl", config, "mm", decompose=decompose)

    return run


@pytest.fixture(scope="session")
def real_cad():
    if "CELL_REAL_DATA" not in os.environ:
        pytest.skip("CELL_REAL_DATA does not name the folder of real data")
    return Path(os.environ["CELL_REAL_DATA"]) / "cad"
