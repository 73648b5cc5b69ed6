"""The pixels that an object covers, and those of them that nothing hides."""

from dataclasses import dataclass, replace

import numpy as np

from cell_core.arrays import Floats, Mask
from cell_core.camera import View
from cell_teach.synthetic.renderer import Painter
from cell_teach.synthetic.scene import Body

# Two drawings of one surface agree on its depth to within this share.
SAME_SURFACE = 2e-4


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Two masks over a window round the object, which may reach an image's size past each edge."""

    left: int
    top: int
    whole: Mask
    visible: Mask

    @property
    def visible_share(self) -> float:
        return int(np.count_nonzero(self.visible)) / max(1, int(np.count_nonzero(self.whole)))

    def in_image(self, mask: Mask, width: int, height: int) -> Mask:
        full = np.zeros((height, width), bool)
        in_image, in_window = _overlap(self.left, self.top, mask.shape, full.shape)
        full[in_image] = mask[in_window]
        return full


def silhouette(
    painter: Painter, view: View, body: Body, points: Floats, depth: Floats
) -> Silhouette:
    """`points` span the body in the world, and `depth` is that of the whole scene."""
    lens, pixels = view.intrinsics, view.project(points)
    size = np.array([lens.width, lens.height])
    left, top = np.clip(np.floor(pixels.min(0)), -size, 2 * size - 1).astype(int).tolist()
    right, bottom = np.clip(np.ceil(pixels.max(0)), -size, 2 * size - 1).astype(int).tolist()
    window = replace(
        lens, width=right - left + 1, height=bottom - top + 1, cx=lens.cx - left, cy=lens.cy - top
    )
    alone = painter.depth(View(window, view.world_from_camera), [body])
    whole, visible = alone > 0, np.zeros(alone.shape, bool)
    in_image, in_window = _overlap(left, top, alone.shape, depth.shape)
    visible[in_window] = alone[in_window] < depth[in_image] * (1 + SAME_SURFACE)
    return Silhouette(left, top, whole, whole & visible)


def _overlap(
    left: int, top: int, window: tuple[int, ...], image: tuple[int, ...]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The pixels that both have, as an index into the image and into the window."""
    in_image, in_window = [], []
    for start, length, limit in zip((top, left), window, image, strict=True):
        low = max(start, 0)
        high = max(low, min(start + length, limit))
        in_image.append(slice(low, high))
        in_window.append(slice(low - start, high - start))
    return tuple(in_image), tuple(in_window)
