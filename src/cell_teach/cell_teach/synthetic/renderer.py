"""OpenGL with no window. Mesa runs it on the CPU where there is no GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import moderngl
import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import View
from cell_core.errors import UserError
from cell_core.parts import Mesh

SHADOW_MAP_SIZE = 640


@dataclass(frozen=True, eq=False)
class Material:
    colours: Floats
    """Two RGB colours, which the texture blends."""
    texture: int
    texture_axes: Floats
    """2 x 4: texture coordinates from a position in the world."""
    gloss: float
    shininess: float
    metal: float


@dataclass(frozen=True, eq=False)
class Body:
    mesh: int
    world_from_mesh: Floats
    material: Material


@dataclass(frozen=True, eq=False)
class Light:
    direction: Floats
    """A unit vector towards the light."""
    colour: Floats
    ambient: Floats
    """3 x 4: diffuse RGB from a surface's normal and a constant."""
    shadow: float
    """The share of this light that a shadow takes away."""
    softness: float
    """Of a shadow's edge, in shadow map texels."""


class Renderer:
    def __init__(
        self, width: int, height: int, meshes: Sequence[Mesh], textures: Sequence[Floats]
    ) -> None:
        try:
            gl = self._gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises nothing narrower.
            raise UserError(
                f"Cannot start OpenGL ({error}). Install libegl1, libgl1 and libgl1-mesa-dri."
            ) from error
        gl.enable(gl.DEPTH_TEST)
        shaders = files(__package__) / "shaders"
        vertex = (shaders / "surface.vert").read_text()
        self._shade = gl.program(vertex, (shaders / "surface.frag").read_text())
        self._depth = gl.program(vertex, "#version 330\nvoid main() {}")

        self._arrays = []
        for mesh in meshes:
            positions = [(gl.buffer(mesh.vertices.astype("f4").tobytes()), "3f", "position")]
            faces = gl.buffer(mesh.faces.astype("i4").tobytes())
            programs = (self._depth, self._shade)
            self._arrays.append([gl.vertex_array(each, positions, faces) for each in programs])
        self._textures = []
        for pattern in textures:
            texture = gl.texture(pattern.shape[::-1], 1, (pattern * 255).astype("u1").tobytes())
            self._textures.append(texture)

        self._shadow_map = gl.depth_texture((SHADOW_MAP_SIZE, SHADOW_MAP_SIZE))
        self._shadow_map.repeat_x = self._shadow_map.repeat_y = False
        self._shadow_target = gl.framebuffer(depth_attachment=self._shadow_map)
        self._target = gl.simple_framebuffer((width, height))

    def render(self, view: View, bodies: Sequence[Body], light: Light, reach: Floats) -> Image:
        """The first body is the ground. Shadows fall within `reach`, a set of world points."""
        light_from_world = _light_projection(light.direction, reach)
        self._shadow_target.use()
        self._shadow_target.clear()
        _set(self._depth, clip_from_world=light_from_world)
        for body in bodies[1:]:
            _set(self._depth, world_from_mesh=body.world_from_mesh)
            self._arrays[body.mesh][0].render()

        self._target.use()
        self._target.clear()
        self._shadow_map.use(1)
        _set(
            self._shade,
            clip_from_world=_projection(view),
            light_from_world=light_from_world,
            eye=view.position,
            light_direction=light.direction,
            light_colour=light.colour,
            ambient=light.ambient,
            shadow=[light.shadow, light.softness / SHADOW_MAP_SIZE],
        )
        self._shade["shadow_map"] = 1
        for body in reversed(bodies):
            material = body.material
            self._textures[material.texture].use(0)
            _set(
                self._shade,
                world_from_mesh=body.world_from_mesh,
                colours=material.colours.T,
                texture_axes=material.texture_axes,
                finish=[material.gloss, material.shininess, material.metal],
            )
            self._arrays[body.mesh][1].render()
        width, height = self._target.size
        pixels = np.frombuffer(self._target.read(components=4), np.uint8)
        return np.ascontiguousarray(pixels.reshape(height, width, 4)[..., :3])


def _set(program: moderngl.Program, **uniforms: Floats | list[float]) -> None:
    for name, value in uniforms.items():
        # OpenGL stores matrices by columns.
        program[name].write(np.asarray(value, "f4").tobytes("F"))  # type: ignore[union-attr]


def _projection(view: View) -> Floats:
    """Clip space from the world, with the image's top row first in memory. No distortion."""
    lens = view.intrinsics
    distance = float(view.position[2])
    near, far = distance / 20, distance * 20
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
