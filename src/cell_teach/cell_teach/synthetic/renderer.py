"""OpenGL with no window. Mesa runs it on the CPU where there is no GPU."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Protocol, cast

import cv2
import moderngl
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import View
from cell_core.errors import UserError
from cell_core.parts import Mesh
from cell_teach.synthetic.normals import with_normals
from cell_teach.synthetic.scene import Body, Scene

SHADOW_MAP_SIZE = 640


class Painter(Protocol):
    def render(self, scene: Scene) -> Image: ...

    def depth(self, view: View, bodies: Sequence[Body]) -> Floats:
        """Metres along the optical axis, and 0 where nothing is seen."""

    def close(self) -> None: ...


def depth_range(view: View) -> tuple[float, float]:
    """Only what lies between these depths is drawn, m."""
    height = float(view.position[2])
    return height / 20, height * 20


class Renderer:
    def __init__(self, meshes: Sequence[Mesh], textures: Sequence[Image]) -> None:
        """A texture is grey or RGB."""
        try:
            gl = self._gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises nothing narrower.
            raise UserError(
                f"Cannot start OpenGL ({error}). Install libegl1, libgl1 and libgl1-mesa-dri."
            ) from error
        self._shade, self._shade_ground, self._cast, self._measure = programs = [
            gl.program(_source("surface.vert"), _source("surface.frag")),
            gl.program(_source("surface.vert"), _source("surface.frag", "#define GROUND")),
            gl.program(_source("plain.vert"), _source("shadow.frag")),
            gl.program(_source("plain.vert"), _source("depth.frag")),
        ]
        self._shade["shadow_map"] = self._shade_ground["shadow_map"] = 1
        self._closed = [_is_closed(mesh) for mesh in meshes]
        self._arrays: dict[moderngl.Program, list[moderngl.VertexArray]] = {
            program: [] for program in programs
        }
        for mesh in meshes:
            corners, faces = with_normals(mesh)
            content = [(gl.buffer(corners.astype("f4")), "3f 3f", "position", "mesh_normal")]
            indices = gl.buffer(faces.astype("i4"))
            for program, arrays in self._arrays.items():
                # Only the program that shades objects has normals.
                arrays.append(gl.vertex_array(program, content, indices, skip_errors=True))
        self._textures = []
        for pixels in textures:
            height, width, channels = np.atleast_3d(pixels).shape
            texture = gl.texture((width, height), channels, pixels.tobytes())
            texture.swizzle = "RRR1" if channels == 1 else "RGB1"
            self._textures.append(texture)

        self._shadow_map = gl.depth_texture((SHADOW_MAP_SIZE, SHADOW_MAP_SIZE))
        self._shadow_map.repeat_x = self._shadow_map.repeat_y = False
        self._shadow_target = gl.framebuffer(depth_attachment=self._shadow_map)
        self._targets: dict[str, moderngl.Framebuffer] = {}

    def close(self) -> None:
        self._gl.release()

    def render(self, scene: Scene) -> Image:
        view, light = scene.view, scene.light
        light_from_world = _light_projection(light.direction, scene.reach)
        # Another renderer in this process may have been the last to draw.
        with self._gl:
            self._shadow_target.use()
            self._gl.front_face = "ccw"
            self._shadow_target.clear()
            self._draw_plain(self._cast, light_from_world, scene.objects if light.shadow else [])

            target = self._target(view, 4, "f1")
            target.clear(*scene.ground.material.colours.mean(0))
            self._shadow_map.use(1)
            _set(self._shade, ground_colour=scene.ground.material.colours.mean(0))
            # The ground comes last, so that what the objects hide of it is never shaded.
            self._draw_lit(self._shade, scene, light_from_world, scene.objects[::-1])
            self._draw_lit(self._shade_ground, scene, light_from_world, [scene.ground])
            pixels = np.empty((target.height, target.width, 4), np.uint8)
            target.read_into(pixels, components=4)
        return cast(Image, cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))

    def depth(self, view: View, bodies: Sequence[Body]) -> Floats:
        with self._gl:
            target = self._target(view, 1, "f4")
            target.clear()
            self._draw_plain(self._measure, projection(view), bodies)
            depth = np.empty((target.height, target.width), np.float32)
            target.read_into(depth, components=1, dtype="f4")
        return depth

    def _draw_lit(
        self, program: moderngl.Program, scene: Scene, light_from_world: Floats, bodies: list[Body]
    ) -> None:
        light = scene.light
        _set(
            program,
            clip_from_world=projection(scene.view),
            map_from_world=(light_from_world[:3] + light_from_world[3]) / 2,
            eye=scene.view.position,
            light_direction=light.direction,
            light_colour=light.colour,
            ambient=light.ambient,
            shadow=[light.shadow, light.softness / SHADOW_MAP_SIZE],
        )
        for body in bodies:
            material = body.material
            self._textures[material.texture].use(0)
            _set(
                program,
                world_from_mesh=body.world_from_mesh,
                colours=material.colours.T,
                texture_axes=material.texture_axes,
                finish=[material.gloss, material.shininess, material.metal],
            )
            self._draw(program, body.mesh)

    def _draw_plain(
        self, program: moderngl.Program, clip_from_world: Floats, bodies: Sequence[Body]
    ) -> None:
        for body in bodies:
            _set(program, clip_from_mesh=clip_from_world @ body.world_from_mesh)
            self._draw(program, body.mesh)

    def _draw(self, program: moderngl.Program, mesh: int) -> None:
        """The back of a face can be seen only through a gap in its mesh."""
        gl = self._gl
        gl.enable_only(gl.DEPTH_TEST | (gl.CULL_FACE if self._closed[mesh] else 0))
        self._arrays[program][mesh].render()

    def _target(self, view: View, channels: int, dtype: str) -> moderngl.Framebuffer:
        """In use, and of the view's size. Only the last of each type is kept."""
        size = view.intrinsics.width, view.intrinsics.height
        target = self._targets.get(dtype)
        if target is None or target.size != size:
            if target:
                for each in (target, *target.color_attachments, target.depth_attachment):
                    each.release()
            target = self._targets[dtype] = self._gl.simple_framebuffer(size, channels, dtype=dtype)
        target.use()
        # The camera's projection mirrors, to put the image's top row first.
        self._gl.front_face = "cw"
        return target


def _source(name: str, definition: str = "") -> str:
    return f"#version 330\n{definition}\n{(files(__package__) / 'shaders' / name).read_text()}"


def _is_closed(mesh: Mesh) -> bool:
    """Whether every edge is run along as often in one direction as in the other."""
    starts, ends = mesh.faces.astype(np.int64), np.roll(mesh.faces, 1, axis=1).astype(np.int64)
    forwards, backwards = starts << 32 | ends, ends << 32 | starts
    return np.array_equal(np.sort(forwards, axis=None), np.sort(backwards, axis=None))


def _set(program: moderngl.Program, **uniforms: Floats | list[float]) -> None:
    for name, value in uniforms.items():
        # OpenGL stores matrices by columns.
        program[name].write(np.asarray(value, "f4").tobytes("F"))  # type: ignore[union-attr]


def projection(view: View) -> Floats:
    """Clip space from the world, with the image's top row first in memory. No distortion."""
    lens = view.intrinsics
    near, far = depth_range(view)
    clip_from_camera = np.array(
        [
            [2 * lens.fx / lens.width, 0, (2 * lens.cx + 1) / lens.width - 1, 0],
            [0, 2 * lens.fy / lens.height, (2 * lens.cy + 1) / lens.height - 1, 0],
            [0, 0, (far + near) / (far - near), -2 * far * near / (far - near)],
            [0, 0, 1, 0],
        ]
    )
    return np.asarray(clip_from_camera @ view.camera_from_world)


def _light_projection(direction: Floats, reach: Floats) -> Floats:
    """A parallel projection along the light that just holds these points."""
    across = np.cross(direction, [1, 0, 0])
    across /= np.linalg.norm(across)
    axes = np.stack([across, np.cross(direction, across), -direction])
    seen = reach @ axes.T
    half_sizes = np.ptp(seen, axis=0) / 2 * [1, 1, 2]
    projection = np.eye(4)
    projection[:3] = np.c_[axes, -(seen.min(0) + seen.max(0)) / 2] / half_sizes[:, None]
    return projection
