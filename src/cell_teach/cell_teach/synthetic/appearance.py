"""Random materials and light."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_teach.synthetic.chance import happens, log_uniform
from cell_teach.synthetic.library import Library
from cell_teach.synthetic.recipe import LightSettings, SurfaceSettings
from cell_teach.synthetic.scene import Light, Material
from cell_teach.synthetic.textures import random_texture

PATTERNS = 300
FAINT_CONTRAST = (0.0, 0.15)
DARKENING = (0.1, 0.35)
GROUND_GLOSS = 0.25
"""As a share of an object's."""
MIN_PHOTO_CROP = 0.7
# Blending these by a texture gives the texture's own colours.
BLACK_TO_WHITE = np.array([[0.0, 0, 0], [1, 1, 1]])


class Surfaces:
    """`extra` decides on plain colours and on the user's images.

    So a picture keeps its objects and their places, whatever those settings are.
    """

    def __init__(self, settings: SurfaceSettings, library: Library, rng: Generator) -> None:
        self._settings, self._library = settings, library
        patterns = [(random_texture(rng) * 255).astype(np.uint8) for _ in range(PATTERNS)]
        self.textures = [*patterns, *library.textures, *library.photos]

    def ground(self, rng: Generator, extra: Generator, span: float) -> Material:
        """`span` is the width of table in view, m."""
        return self._retextured(extra, self._patterned(rng, span, ground=True))

    def object(self, rng: Generator, extra: Generator, span: float, ground: Material) -> Material:
        material = self._patterned(rng, span, ground=False)
        if happens(rng, self._settings.camouflaged):
            like_ground = self._tone(ground) * rng.uniform(0.7, 1.4) + rng.normal(0, 0.03, (1, 3))
            return replace(material, colours=np.repeat(like_ground, 2, 0))
        if happens(extra, self._settings.dark):
            material = replace(material, colours=material.colours * extra.uniform(*DARKENING))
        return self._retextured(extra, material)

    def photographed(self, extra: Generator, ground: Material, view: View) -> Material:
        """At times, the ground with a photo cast on it from the camera, so as to fill the image."""
        photos, lens = self._settings.photos, view.intrinsics
        if photos is None or not happens(extra, photos.share):
            return ground
        index = int(extra.integers(len(self._library.photos)))
        photo_size = np.array(self._library.photos[index].shape[1::-1])
        size = np.array([lens.width, lens.height])
        crop = size / photo_size / (size / photo_size).max() * extra.uniform(MIN_PHOTO_CROP, 1)
        middle = 0.5 + (1 - crop) * extra.uniform(-0.5, 0.5, 2)
        gains = crop * [lens.fx, lens.fy] / size * extra.choice([-1, 1], 2)
        photo_from_camera = np.vstack([np.c_[np.diag(gains), middle], [0, 0, 1]])
        return replace(
            ground,
            colours=BLACK_TO_WHITE,
            texture=PATTERNS + len(self._library.textures) + index,
            texture_axes=photo_from_camera @ view.camera_from_world[:3],
        )

    def _patterned(self, rng: Generator, span: float, *, ground: bool) -> Material:
        settings = self._settings
        base = self._colour(rng)
        other = self._colour(rng) if rng.random() < 0.5 else base * rng.uniform(0.3, 1.7)
        bold = ground or happens(rng, settings.bold)
        contrast = rng.uniform(*(settings.contrast if bold else FAINT_CONTRAST))
        axes = _random_axes(rng)[:2]
        texture_axes = np.zeros((3, 4))
        texture_axes[:2, :3] = axes / (span * log_uniform(rng, *settings.texture_size))
        texture = int(rng.integers(PATTERNS))
        texture_axes[:, 3] = *rng.random(2), 1
        return Material(
            colours=np.array([base, base + contrast * (other - base)]),
            texture=texture,
            texture_axes=texture_axes,
            gloss=rng.uniform(*settings.gloss) * (GROUND_GLOSS if ground else 1),
            shininess=log_uniform(rng, 2, 80),
            metal=rng.uniform(*settings.metalness)
            if not ground and happens(rng, settings.metal)
            else 0.0,
        )

    def _retextured(self, extra: Generator, material: Material) -> Material:
        if not happens(extra, self._settings.textured):
            return replace(material, colours=material.colours[[0, 0]])
        own = self._settings.textures
        if own is None or not happens(extra, own.share):
            return material
        texture = PATTERNS + int(extra.integers(len(self._library.textures)))
        return replace(material, colours=BLACK_TO_WHITE, texture=texture)

    def _colour(self, rng: Generator) -> Floats:
        if self._settings.colours == "any":
            return rng.random(3)
        coloured = rng.random() < 1 - self._settings.greys
        saturation = rng.random() if coloured else rng.uniform(0, 0.12)
        value, losses = rng.uniform(0.08, 0.95), [0, rng.random(), 1]
        rng.shuffle(losses)
        return np.array([value * (1 - saturation * loss) for loss in losses])

    def _tone(self, material: Material) -> Floats:
        if material.texture < PATTERNS:
            return np.asarray(material.colours[0])
        return np.asarray(self.textures[material.texture][::8, ::8].mean((0, 1)) / 255)


def _random_axes(rng: Generator) -> Floats:
    """Orthonormal. np.linalg.qr gives the same, but spends ten times as long on so few numbers."""
    reflectors, gains, *_ = lapack.dgeqrf(rng.normal(size=(3, 3)))
    axes: Floats = lapack.dorgqr(reflectors, gains)[0]
    return axes


def lamp_direction(rng: Generator, settings: LightSettings) -> Floats:
    azimuth, elevation = rng.uniform(*settings.azimuth), rng.uniform(*settings.elevation)
    flat = math.cos(elevation)
    return np.array([flat * math.cos(azimuth), flat * math.sin(azimuth), math.sin(elevation)])


def random_light(rng: Generator, settings: LightSettings) -> Light:
    direction = lamp_direction(rng, settings)
    diffuse_share = rng.uniform(*settings.diffuse)
    tint = rng.uniform(1 - settings.tint, 1 + settings.tint, (2, 3))
    tint *= rng.uniform(*settings.brightness)
    fill = np.array([*rng.normal(0, 0.15, 2), rng.uniform(0, 0.3), 0.85])
    return Light(
        direction=direction,
        colour=tint[0] * (1.1 - diffuse_share),
        ambient=np.outer(tint[1] * diffuse_share, fill),
        shadow=rng.uniform(*settings.shadow),
        softness=rng.uniform(0, 2.5),
    )
