import numpy as np
import pytest
import shapely
import trimesh

from cell_core.parts import Mesh
from cell_geometry.edges import EdgeModel, extreme_points

EYE = np.array([0.3, 0.2, 0.9])


def picture(points):
    return (points - EYE)[..., :2] / (EYE[2] - points[..., 2:])


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.box((0.05, 0.03, 0.02)),
        trimesh.creation.annulus(0.012, 0.025, 0.01),
        trimesh.creation.torus(0.02, 0.006),
    ],
)
def test_the_outline_is_the_boundary_of_the_projected_faces(shape):
    shadow = shapely.union_all(shapely.polygons(picture(shape.triangles)), grid_size=1e-9).boundary
    edges = EdgeModel(Mesh(np.array(shape.vertices), np.array(shape.faces))).seen_from(EYE)
    outline = shapely.points(picture(edges.points[edges.outline]))
    assert shapely.distance(outline, shadow).max() < 2e-4
    along = shapely.line_interpolate_point(shadow, np.linspace(0, 1, 200), normalized=True)
    assert np.percentile(shapely.distance(along, shapely.multipoints(outline)), 95) < 1e-3


def test_hidden_edges_are_left_out():
    box = trimesh.creation.box((0.04, 0.04, 0.04))
    edges = EdgeModel(Mesh(np.array(box.vertices), np.array(box.faces))).seen_from(EYE)
    assert np.isclose(edges.points, 0.02).any(1).all()
    assert not edges.outline.all()


def test_extreme_points_span_the_mesh():
    torus = trimesh.creation.torus(0.02, 0.006)
    few = extreme_points(Mesh(np.array(torus.vertices), np.array(torus.faces)))
    directions = trimesh.unitize(np.random.default_rng(5).normal(size=(100, 3))).T
    assert (few @ directions).max(0) == pytest.approx(
        (torus.vertices @ directions).max(0), abs=6e-4
    )
