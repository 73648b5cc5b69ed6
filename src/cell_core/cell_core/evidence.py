"""What is kept of a failed pick, so that it can be looked at and worked through again."""

import io
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import PIL.Image

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, View
from cell_core.sightings import Detection, Placement, Sighting, Stranger


@dataclass(frozen=True, eq=False)
class Look:
    """One frame, and what perception made of it."""

    image: Image
    depth: Floats | None
    """Metres; NaN where there is no reading."""
    view: View
    detections: tuple[Detection, ...]
    sighting: Sighting


@dataclass(frozen=True, eq=False)
class Choice:
    """A grasp. Poses are the tool's, in the world, and gaps are between the fingers, m."""

    placement: Placement
    pick: Floats
    place: Floats
    opening: float
    width: float
    slot: str
    """Empty for the table."""


@dataclass(frozen=True, eq=False)
class Evidence:
    look: Look
    """The last one before the failure."""
    choice: Choice | None
    """What was chosen from that look, if anything."""
    state: dict[str, Any]
    """`asked` (the request), `phase`, `mode`, `config` (the cell file's values), `occupancy`."""


def encode(evidence: Evidence) -> tuple[bytes, bytes | None, str]:
    """Colour as PNG, depth as a PNG of millimetres, and the rest as JSON."""
    look, choice = evidence.look, evidence.choice
    facts = {
        "view": asdict(look.view),
        "detections": [asdict(each) for each in look.detections],
        "sighting": asdict(look.sighting),
        "choice": choice and asdict(choice),
        "state": evidence.state,
    }
    depth = None
    if look.depth is not None:
        depth = _png(np.rint(np.nan_to_num(look.depth) * 1000).clip(0, 65535).astype(np.uint16))
    return _png(look.image), depth, json.dumps(facts, default=lambda value: value.tolist())


def decode(image: bytes, depth: bytes | None, text: str) -> Evidence:
    facts = json.loads(text)
    lens, seen, chosen = facts["view"]["intrinsics"], facts["sighting"], facts["choice"]
    metres = None
    if depth is not None:
        millimetres = _pixels(depth)
        metres = np.where(millimetres, millimetres.astype(np.float32) * np.float32(0.001), np.nan)
    look = Look(
        _pixels(image),
        metres,
        View(
            Intrinsics(**lens | {"distortion": tuple(lens["distortion"])}),
            np.array(facts["view"]["world_from_camera"]),
        ),
        tuple(Detection(**_with_arrays(each)) for each in facts["detections"]),
        Sighting(
            seen["stamp"],
            tuple(Placement(**_with_arrays(each)) for each in seen["parts"]),
            tuple(Stranger(**_with_arrays(each)) for each in seen["strangers"]),
        ),
    )
    choice = None
    if chosen:
        choice = Choice(Placement(**_with_arrays(chosen.pop("placement"))), **_with_arrays(chosen))
    return Evidence(look, choice, facts["state"])


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: np.array(each) if isinstance(each, list) else each for key, each in fields.items()}


def _png(pixels: Any) -> bytes:
    file = io.BytesIO()
    # Sensor noise leaves little for a higher level to gain, and a request waits for this.
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _pixels(png: bytes) -> Any:
    return np.array(PIL.Image.open(io.BytesIO(png)))
