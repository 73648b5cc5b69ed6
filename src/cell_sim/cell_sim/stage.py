"""Everything but the table top, drawn by PyBullet's TinyRenderer in a world of its own."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cell_core.arrays import Floats, Image, Ints
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.moves import TABLE
from cell_core.parts import Part
from cell_core.poses import transform
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import fixtures
from cell_sim.bullet import Client, placement
from cell_sim.robot_skins import robot_skins
from cell_sim.scenes import Scene
from cell_sim.skins import Skin, box_skin, skin_of
from cell_sim.surfaces import Colour
from cell_sim.world import State

NEAR, FAR = 0.03, 8.0
TARGET_COLOUR = (0.3, 0.33, 0.38)
OBSTACLE_COLOUR = (0.55, 0.56, 0.58)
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
    pose: Floats | None = None
    shown: bool = True


class Stage:
    def __init__(self, config: CellConfig, parts: Mapping[str, Part], detail: float) -> None:
        """Features of the arm that are smaller than `detail`, m, are not drawn."""
        self._parts = parts
        self._kinematics = Kinematics(config)
        self._robot = robot_skins(config, self._kinematics, detail)
        self._blocks = [block for block in fixtures(config) if block.name != TABLE]
        self._targets = set(config.targets)
        self._part_skins: dict[str, Skin] = {}
        self._client = Client()
        self._scene: Scene | None = None
        self._props: list[_Prop] = []

    def close(self) -> None:
        self._client.close()

    def arrange(self, state: State) -> None:
        if state.scene is not self._scene:
            self._build(state.scene)
        displacements = self._kinematics.displacements(state.joints)
        poses = [
            *(link.pose(displacements, state.gap) for link in self._robot),
            *(block.pose for block in self._blocks),
            *state.poses,
        ]
        for prop, pose in zip(self._props, poses, strict=True):
            prop.pose = pose
            if pose is not None:
                self._client.resetBasePositionAndOrientation(prop.body, *placement(pose))

    def windows(self, view: View) -> Ints:
        """Left, top, right and bottom of the pixels that each thing in view may cover."""
        found = [_window(view, prop) for prop in self._props]
        return np.array([window for window in found if window is not None], int).reshape(-1, 4)

    def draw(self, view: View, lamp: Lamp) -> tuple[Image, Floats]:
        """Colour, and depth along the optical axis, which is infinite where nothing is seen."""
        client, lens = self._client, view.intrinsics
        # TinyRenderer would work through every triangle, in view or not.
        for prop in self._props:
            shown = _window(view, prop) is not None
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
        for name in {part.name for part in scene.parts} - set(self._part_skins):
            self._part_skins[name] = skin_of(self._parts[name].mesh)
        looks = [
            *((link.skin, link.colour) for link in self._robot),
            *(
                (box_skin(b.size), TARGET_COLOUR if b.name in self._targets else OBSTACLE_COLOUR)
                for b in self._blocks
            ),
            *((self._part_skins[part.name], part.colour) for part in scene.parts),
            *((skin_of(other.shape.mesh), other.colour) for other in scene.distractors),
        ]
        self._props = [self._add(skin, colour) for skin, colour in looks]

    def _add(self, skin: Skin, colour: Colour) -> _Prop:
        body = self._client.createMultiBody(baseVisualShapeIndex=skin.upload(self._client, colour))
        bounds = zip(skin.corners.min((0, 1)), skin.corners.max((0, 1)), strict=True)
        return _Prop(body, colour, np.array(list(itertools.product(*bounds))))


def linear_depth(buffer: Floats, near: float, far: float) -> Floats:
    """Metres along the optical axis from a depth buffer, in which 1 means that nothing is seen."""
    return np.where(buffer < 1 - 1e-6, far * near / (far - (far - near) * buffer), np.inf)


def magnified(view: View, window: Any, factor: int) -> View:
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


def _window(view: View, prop: _Prop) -> tuple[int, int, int, int] | None:
    if prop.pose is None:
        return None
    lens = view.intrinsics
    points = transform(view.camera_from_world @ prop.pose, prop.box)
    depth, size = points[:, 2:], np.array([lens.width, lens.height])
    # Pixels times depth, which stays meaningful for corners behind the camera.
    scaled = points[:, :2] * (lens.fx, lens.fy) + depth * (lens.cx + 0.5, lens.cy + 0.5)
    if depth.max() < NEAR or (scaled < 0).all(0).any() or (scaled > depth * size).all(0).any():
        return None
    if depth.min() < NEAR:
        return 0, 0, lens.width, lens.height
    pixels = scaled / depth
    left, top = np.clip(np.floor(pixels.min(0)) - 1, 0, size).astype(int).tolist()
    right, bottom = np.clip(np.ceil(pixels.max(0)) + 1, 0, size).astype(int).tolist()
    return left, top, right, bottom
