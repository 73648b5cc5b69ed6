"""One frame's findings, as things on the table."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from cell_core.arrays import Image
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.sightings import UNKNOWN, Orientation, Placement, Sighting, Stranger
from cell_localization.silhouette import silhouette

LIKELY = 0.5


def make_sighting(
    config: CellConfig,
    stamp: float,
    image: Image,
    view: View,
    orientations: Sequence[Orientation],
    placements: Sequence[Placement | None],
) -> Sighting:
    """Whatever was detected but not placed is kept as a stranger, for the fingers to avoid."""
    return Sighting(
        stamp,
        tuple(placement for placement in placements if placement),
        tuple(
            _stranger(config, image, view, orientation)
            for orientation, placement in zip(orientations, placements, strict=True)
            if placement is None
        ),
    )


def _stranger(config: CellConfig, image: Image, view: View, orientation: Orientation) -> Stranger:
    """Its height is unknown, so it may stand anywhere that it covers up to the assumed one."""
    pixels = silhouette(image, orientation.detection.box)
    table = config.table.height
    heights = (table, table + config.perception.stranger_height)
    reach = np.vstack([view.on_plane(pixels, height)[:, :2] for height in heights])
    outline = shapely.get_coordinates(shapely.MultiPoint(reach).convex_hull)[:-1]
    beliefs: defaultdict[str, float] = defaultdict(float)
    for guess in orientation.guesses:
        beliefs[guess.part] += guess.probability
    taught = sum(beliefs.values()) > LIKELY
    return Stranger(outline, max(beliefs, key=beliefs.__getitem__) if taught else UNKNOWN)
