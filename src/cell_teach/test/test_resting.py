"""A dropped part is given the resting pose and the yaw that it really has."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from cell_core.parts import Mesh, Part
from cell_core.poses import from_rpy, planar, transform
from cell_geometry.cad.resting import resting_poses
from cell_geometry.cad.stability import equilibria
from cell_teach.synthetic.resting import RestingFinder


def part_of(mesh):
    mesh.apply_translation(-mesh.center_mass)
    poses = tuple(resting_poses(mesh)[0])
    return Part("part", Mesh(np.array(mesh.vertices), np.array(mesh.faces)), (), poses)


@pytest.mark.parametrize(
    "mesh",
    [
        trimesh.creation.box((0.06, 0.03, 0.02)),
        trimesh.convex.convex_hull(
            [(x, y, z) for x, y in ((0, 0), (0.05, 0), (0.025, 0.07)) for z in (0, 0.02)]
        ),
    ],
    ids=["block", "wedge"],
)
def test_every_face_that_looks_like_a_pose_is_taken_for_it(mesh):
    part = part_of(mesh)
    finder, vertices, found = RestingFinder(part), part.mesh.vertices, []
    for rest in equilibria(vertices):
        level = trimesh.geometry.align_vectors(rest.up, [0, 0, 1])
        lying = planar(0.1, -0.2, -(vertices @ rest.up).min(), 0.7) @ level
        index, rest_from_mesh, world_from_rest = finder.find(
            lying @ from_rpy((0, 0, 0), (0.01, 0, 0))
        )
        found.append(index)
        actual = KDTree(transform(lying, vertices))
        for frame in (rest_from_mesh, part.resting_poses[index].rest_from_mesh):
            assert actual.query(transform(world_from_rest @ frame, vertices))[0].max() < 0.001
        assert finder.find(planar(0, 0, 0.005, 0) @ lying) is None
        assert finder.find(lying @ from_rpy((0, 0, 0), (0.4, 0.4, 0.4))) is None
    assert len(found) > len(set(found)) == len(part.resting_poses)
