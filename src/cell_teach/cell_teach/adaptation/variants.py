"""Many pictures from a few photos (one-shot transfer, Horváth 2024, chapter 3)."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats, Image
from cell_core.crops import turning
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.chance import log_uniform
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.noise import degrade
from cell_teach.synthetic.recipe import BlurSettings, NoiseSettings

ZOOM = (0.65, 1.5)
MAX_STRETCH = 1.12
# In radians. A box that is turned further no longer fits its part.
MAX_TURN = 0.2
MAX_SHIFT = 0.25
"""Of the picture's size."""
NOISE = NoiseSettings(
    exposure=(0.25, 0.65), blur=BlurSettings(probability=0.4), grain=(0.01, 0.05), specks=None
)


def variant(
    rng: Generator, image: Image, labels: list[Label], camera: Vantage
) -> tuple[Image, list[Label]]:
    """The photo, moved and relit. Never mirrored: a mirrored part is another part."""
    size = np.array([camera.width, camera.height])
    stretch = np.diag([log_uniform(rng, 1 / MAX_STRETCH, MAX_STRETCH), 1])
    linear = log_uniform(rng, *ZOOM) * stretch @ turning(rng.uniform(-MAX_TURN, MAX_TURN))
    # The first label is a part's, if the photo shows any. It stays in view.
    middle = labels[0].outline.mean(0) if labels else np.array(image.shape[1::-1]) / 2
    shift = size * (0.5 + rng.uniform(-MAX_SHIFT, MAX_SHIFT, 2)) - linear @ middle
    # What lies beyond the photo is drawn out from its edge, since a reflection would show parts.
    warped = cv2.warpAffine(
        image, np.c_[linear, shift], size.tolist(), borderMode=cv2.BORDER_REPLICATE
    )
    outlines: list[Floats] = [each.outline @ linear.T + shift for each in labels]
    moved = [replace(each, outline=outline) for each, outline in zip(labels, outlines, strict=True)]
    shown = [each for each in moved if each.box_within(*size.tolist()) is not None]
    return degrade(rng, NOISE, cast(Image, warped), None), shown
