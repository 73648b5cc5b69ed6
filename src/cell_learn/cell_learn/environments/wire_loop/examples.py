"""Pictures of random wires with their labels, to train perception on before any game."""

from collections.abc import Collection, Iterator

import numpy as np

from cell_core.arrays import Floats
from cell_geometry.action_spaces import relative
from cell_geometry.steering import IMAGE, MOTION
from cell_geometry.wires import LENGTH, Wire, random_wire
from cell_learn.environments.wire_loop.camera import ToolCamera
from cell_learn.environments.wire_loop.contact import PRONG_OFFSET, neck_places
from cell_learn.environments.wire_loop.settings import WireLoopSettings
from cell_learn.experience import LATER, OUTLINE, OUTLINE_UNIT, SEGMENTATION, Arrays

USUAL_LOOKS, FAINT_LOOKS, PICTURES_PER_LOOK = 8, 3, 4
"""For each wire."""
STATIONS = np.arange(8) * 0.009
"""Along the wire, from the point nearest to the end of the present segment."""
STRAY, MAX_STRAY = 0.007, 0.015
"""Of the loop from the centre line: the deviation and the most."""
NECK_SHARE = 0.4
"""Of the pictures, taken at the bottleneck: nowhere else is there so little room for error."""
SKEW = 0.25
"""The deviation of its heading, rad."""


def examples(
    settings: WireLoopSettings, rng: np.random.Generator, labels: Collection[str]
) -> Iterator[Arrays]:
    """Without end. Each is an observation, with those of its labels that are named."""
    usual = settings.appearance
    # A real rig may show less contrast than the game, but its camera is calibrated.
    steady = {key: getattr(usual, key) / 4 for key in ("camera_shift", "camera_turn")}
    faint = usual.model_copy(update={"faintness": max(usual.faintness, usual.colour), **steady})
    looks = [usual] * USUAL_LOOKS + [faint] * FAINT_LOOKS
    while True:
        wire = random_wire(rng)
        necks = neck_places(wire)
        for look in looks:
            camera = ToolCamera(wire, settings.pixels, look, 1.0, rng)
            for _ in range(PICTURES_PER_LOOK):
                place, lead = rng.uniform(0, LENGTH), rng.uniform(0, settings.lead)
                if rng.random() < NECK_SHARE:
                    place = rng.choice(necks) - rng.uniform(-0.01, STATIONS[-2])
                loop, end = _poses(wire, place, lead * settings.asynchronous, settings, rng)
                lag = rng.normal(0, SKEW)
                example = {
                    IMAGE: camera.picture(loop),
                    MOTION: np.array([*relative(end, loop), lag], np.float32),
                }
                if OUTLINE in labels:
                    example[OUTLINE] = outline(wire, place, end)
                if SEGMENTATION in labels:
                    example[SEGMENTATION] = camera.classes(loop)
                if LATER in labels:
                    example[LATER] = camera.picture(end)
                yield example


def outline(wire: Wire, place: float, end: Floats) -> Floats:
    """The wire ahead, seen from the end of the present segment, with four numbers a station.

    They are how far it falls short of straight ahead, how far it lies to the left, and how far
    another stretch of wire crowds a centred loop there, on the left and on the right.
    """
    points, headings = wire.at(place + STATIONS)
    across = 1j * PRONG_OFFSET * np.exp(1j * headings)
    room, _ = wire.nearest(np.concatenate([points + across, points - across]))
    seen = (points - complex(*end[:2])) * np.exp(-1j * end[2])
    metres = np.concatenate([STATIONS - seen.real, seen.imag, PRONG_OFFSET - room])
    return (metres / OUTLINE_UNIT).astype(np.float32)


def _poses(
    wire: Wire, place: float, lead: float, settings: WireLoopSettings, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Of the loop and of its segment's end, both somewhat off the centre line."""
    places = np.array([place - lead, place, place - lead - settings.turn_lag])
    points, headings = wire.at(places)
    # Over a short lead, the two cannot differ by much.
    independence = min(lead / (2 * MAX_STRAY), 1.0)
    stray = rng.normal(0, STRAY) + np.array([independence * rng.normal(0, STRAY), 0])
    points = points[:2] + 1j * np.exp(1j * headings[:2]) * stray.clip(-MAX_STRAY, MAX_STRAY)
    skew = rng.normal(0, SKEW) + np.array([independence * rng.normal(0, SKEW), 0])
    loop, end = np.stack([points.real, points.imag, headings[[2, 1]] + skew], -1)
    return loop, end if lead else loop
