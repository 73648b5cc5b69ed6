"""The generator's scenes through PyBullet's own renderer, as in the thesis, to compare speed with.

It draws plain colours and no shadows, which saves it time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh

from cell_core.arrays import Floats, Image
from cell_core.camera import View
from cell_core.parts import Mesh
from cell_sim.bullet import Client, placement, visual_mesh
from cell_teach.synthetic.renderer import depth_range, projection
from cell_teach.synthetic.scene import Body, Scene

# OpenGL's camera has y up and looks along -z, and its images have their bottom row first.
GL_FROM_OPTICAL = np.diag([1.0, -1, -1, 1])
BOTTOM_FIRST = np.diag([1.0, -1, 1, 1])


class TinyRenderer:
    def __init__(self, meshes: Sequence[Mesh], textures: Sequence[Image]) -> None:
        self._corners = [mesh.vertices[mesh.faces] for mesh in meshes]
        self._normals = [
            np.repeat(trimesh.unitize(trimesh.triangles.cross(corners)), 3, 0)
            for corners in self._corners
        ]
        self._bullet = Client()

    def close(self) -> None:
        self._bullet.close()

    def render(self, scene: Scene) -> Image:
        light = scene.light
        colours = self._capture(
            scene.view,
            [scene.ground, *scene.objects],
            lightDirection=light.direction.tolist(),
            lightColor=(light.colour / light.colour.max()).tolist(),
        )[2]
        return np.ascontiguousarray(colours[..., :3], np.uint8)

    def depth(self, view: View, bodies: Sequence[Body]) -> Floats:
        near, far = depth_range(view)
        buffer = self._capture(view, bodies)[3]
        return np.asarray(np.where(buffer < 1, near * far / (far - (far - near) * buffer), 0))

    def _capture(self, view: View, bodies: Sequence[Body], **light: Any) -> Any:
        bullet = self._bullet
        bullet.resetSimulation(bullet.RESET_USE_DISCRETE_DYNAMICS_WORLD)
        shapes: dict[tuple[int, ...], int] = {}
        for body in bodies:
            pose = body.world_from_mesh.copy()
            scales = np.linalg.norm(pose[:3, :3], axis=0)
            pose[:3, :3] /= scales
            # Copies of a part share one shape.
            if (key := (body.mesh, *scales.round(9))) not in shapes:
                corners = self._corners[body.mesh].reshape(-1, 3) * scales
                shapes[key] = visual_mesh(bullet, corners, self._normals[body.mesh], (1, 1, 1))
            added = bullet.createMultiBody(0, -1, shapes[key], *placement(pose))
            colour = np.clip(body.material.colours.mean(0), 0, 1)
            bullet.changeVisualShape(added, -1, rgbaColor=(*colour, 1))
        gl_from_world = GL_FROM_OPTICAL @ view.camera_from_world
        clip_from_gl = BOTTOM_FIRST @ projection(view) @ view.world_from_camera @ GL_FROM_OPTICAL
        return bullet.getCameraImage(
            view.intrinsics.width,
            view.intrinsics.height,
            gl_from_world.ravel("F").tolist(),
            clip_from_gl.ravel("F").tolist(),
            renderer=bullet.ER_TINY_RENDERER,
            flags=bullet.ER_NO_SEGMENTATION_MASK,
            **light,
        )
