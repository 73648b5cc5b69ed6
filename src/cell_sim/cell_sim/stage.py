"""Everything but the table top, drawn by PyBullet's TinyRenderer in a world of its own."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cell_core.arrays import Floats, Image, Ints, Mask
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.moves import TABLE
from cell_core.parts import Part
from cell_core.poses import planar, transform
from cell_geometry.fixtures import fixtures, tray_meshes
from cell_geometry.kinematics import Kinematics
from cell_sim.bullet import Client, placement
from cell_sim.robot_skins import robot_skins
from cell_sim.scenes import Scene
from cell_sim.skins import Skin, box_skin, skin_of
from cell_sim.state import State
from cell_sim.surfaces import Colour

NEAR, FAR = 0.03, 8.0
TARGET_COLOUR = (0.3, 0.33, 0.38)
OBSTACLE_COLOUR = (0.55, 0.56, 0.58)
KEPT_PIXELS = 3_000_000
_OUT_OF_SIGHT = planar(0, 0, -10 * FAR, 0)
_GL_FROM_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Lamp:
    """Shares of an object's colour."""

    direction: tuple[float, ...] = (0.0, 0.0, 1.0)
    ambient: float = 0.0
    diffuse: float = 0.0
    specular: float = 0.0


@dataclass
class _Prop:
    body: int
    colour: Colour
    box: Floats
    """The eight corners of its bounding box, in its own frame."""
    shown: bool = True


class Stage:
    def __init__(self, config: CellConfig, parts: Mapping[str, Part], detail: float) -> None:
        """Features of the arm that are smaller than `detail`, m, are not drawn."""
        self._parts = parts
        self._kinematics = Kinematics(config)
        self._robot = robot_skins(config, self._kinematics, detail)
        self._fixtures = fixture_looks(config)
        self._part_skins: dict[str, Skin] = {}
        self._client = Client()
        self._scene: Scene | None = None
        self._props: list[_Prop] = []
        self._corners: Floats = np.zeros((0, 8, 3))
        self._drawn: dict[object, tuple[Image, Floats]] = {}

    def close(self) -> None:
        self._client.close()

    def arrange(self, state: State) -> None:
        if state.scene != self._scene:
            self._build(state.scene)
        displacements = self._kinematics.displacements(state.joints)
        poses = [
            *(link.pose(displacements, state.gap) for link in self._robot),
            *(pose for _, _, pose in self._fixtures),
            *state.poses,
            *[np.eye(4)] * bool(state.scene.wire),
        ]
        corners = []
        for prop, pose in zip(self._props, poses, strict=True):
            pose = _OUT_OF_SIGHT if pose is None else pose
            self._client.resetBasePositionAndOrientation(prop.body, *placement(pose))
            corners.append(transform(pose, prop.box))
        self._corners = np.array(corners)

    def windows(self, view: View) -> Ints:
        """Left, top, right and bottom of the pixels that each thing in view may cover."""
        in_view, windows = self._extents(view)
        return windows[in_view]

    def draw(self, view: View, lamp: Lamp) -> tuple[Image, Floats]:
        """Colour, and depth along the optical axis, which is infinite where nothing is seen."""
        in_view = self._extents(view)[0]
        # From one frame to the next, most windows show the same things in the same places.
        seen = self._corners[in_view].tobytes()
        key = (view.intrinsics, view.world_from_camera.tobytes(), lamp, in_view.tobytes(), seen)
        self._drawn[key] = (
            self._drawn.pop(key) if key in self._drawn else self._draw(view, lamp, in_view)
        )
        while len(self._drawn) > 1 and sum(d.size for _, d in self._drawn.values()) > KEPT_PIXELS:
            del self._drawn[next(iter(self._drawn))]
        return self._drawn[key]

    def _extents(self, view: View) -> tuple[Mask, Ints]:
        """Which things may be in view, and the window of each."""
        lens = view.intrinsics
        points = transform(view.camera_from_world, self._corners)
        depth, size = points[..., 2:], np.array([lens.width, lens.height])
        # Pixels times depth, which stays meaningful for corners behind the camera.
        scaled = points[..., :2] * (lens.fx, lens.fy) + depth * (lens.cx + 0.5, lens.cy + 0.5)
        outside = np.concatenate([depth < NEAR, scaled < 0, scaled > depth * size], -1)
        pixels = scaled / np.maximum(depth, NEAR)
        unbounded = depth.min(1) < NEAR
        low = np.where(unbounded, 0, np.floor(pixels.min(1)) - 1)
        high = np.where(unbounded, size, np.ceil(pixels.max(1)) + 1)
        windows = np.hstack([np.clip(low, 0, size), np.clip(high, 0, size)]).astype(int)
        return ~np.any(np.all(outside, axis=1), axis=1), windows

    def _draw(self, view: View, lamp: Lamp, in_view: Mask) -> tuple[Image, Floats]:
        client, lens = self._client, view.intrinsics
        # TinyRenderer would work through every triangle, in view or not.
        for prop, shown in zip(self._props, in_view.tolist(), strict=True):
            if shown != prop.shown:
                prop.shown = shown
                client.changeVisualShape(prop.body, -1, rgbaColor=(*prop.colour, float(shown)))
        _, _, colour, buffer, _ = client.getCameraImage(
            lens.width,
            lens.height,
            (_GL_FROM_OPTICAL @ view.camera_from_world).T.ravel().tolist(),
            _projection(view).T.ravel().tolist(),
            lightDirection=lamp.direction,
            lightAmbientCoeff=lamp.ambient,
            lightDiffuseCoeff=lamp.diffuse,
            lightSpecularCoeff=lamp.specular,
            renderer=client.ER_TINY_RENDERER,
            flags=client.ER_NO_SEGMENTATION_MASK,
        )
        shape = (lens.height, lens.width)
        image = np.asarray(colour, np.uint8).reshape(*shape, 4)[..., :3]
        return image, linear_depth(np.asarray(buffer, np.float32).reshape(shape), NEAR, FAR)

    def _build(self, scene: Scene) -> None:
        # PyBullet frees a shape only with its whole world.
        self._client.resetSimulation()
        self._scene = scene
        self._drawn.clear()
        for name in {part.name for part in scene.parts} - set(self._part_skins):
            self._part_skins[name] = skin_of(self._parts[name].mesh)
        looks = [
            *((link.skin, link.colour) for link in self._robot),
            *((skin, colour) for skin, colour, _ in self._fixtures),
            *((self._part_skins[part.name], part.colour) for part in scene.parts),
            *((skin_of(other.shape.mesh), other.colour) for other in scene.distractors),
        ]
        if scene.wire:
            looks.append((skin_of(scene.wire.mesh), scene.wire.colour))
        self._props = [self._add(skin, colour) for skin, colour in looks]

    def _add(self, skin: Skin, colour: Colour) -> _Prop:
        body = self._client.createMultiBody(baseVisualShapeIndex=skin.upload(self._client, colour))
        bounds = zip(skin.corners.min((0, 1)), skin.corners.max((0, 1)), strict=True)
        return _Prop(body, colour, np.array(list(itertools.product(*bounds))))


def fixture_looks(config: CellConfig) -> list[tuple[Skin, Colour, Floats]]:
    """Of all but the table, each with its pose."""
    trays = tray_meshes(config)
    looks: list[tuple[Skin, Colour, Floats]] = []
    for block in fixtures(config):
        colour = TARGET_COLOUR if block.name in config.targets else OBSTACLE_COLOUR
        if block.name in trays:
            looks.append((skin_of(trays[block.name]), colour, np.eye(4)))
        elif block.name != TABLE:
            looks.append((box_skin(block.size), colour, block.pose))
    return looks


def linear_depth(buffer: Floats, near: float, far: float) -> Floats:
    """Metres along the optical axis from a depth buffer, in which 1 means that nothing is seen."""
    return np.where(buffer < 1 - 1e-6, far * near / (far - (far - near) * buffer), np.inf)


def magnified(view: View, window: Ints, factor: int) -> View:
    """A window of a view without distortion, with factor x factor pixels in place of each."""
    left, top, right, bottom = map(int, window)
    lens = view.intrinsics
    zoomed = replace(
        lens,
        width=(right - left) * factor,
        height=(bottom - top) * factor,
        fx=lens.fx * factor,
        fy=lens.fy * factor,
        cx=(lens.cx - left + 0.5) * factor - 0.5,
        cy=(lens.cy - top + 0.5) * factor - 0.5,
    )
    return View(zoomed, view.world_from_camera)


def _projection(view: View) -> Floats:
    """TinyRenderer samples each pixel at its lower left corner, where OpenGL takes the centre."""
    lens = view.intrinsics
    width, height = lens.width, lens.height
    return np.array(
        [
            [2 * lens.fx / width, 0, 1 - 2 * lens.cx / width, 0],
            [0, 2 * lens.fy / height, 2 * (lens.cy + 1) / height - 1, 0],
            [0, 0, (FAR + NEAR) / (NEAR - FAR), 2 * FAR * NEAR / (NEAR - FAR)],
            [0, 0, -1, 0],
        ]
    )
