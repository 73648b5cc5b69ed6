"""Depth with the faults of a stereo camera. Its geometry is a RealSense D435's at 848 x 480."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from cell_core.arrays import Floats

# Lengths in pixels are in those of the stereo pair, which are coarser than the colour image's.
FOCAL_LENGTH = 425.0
BASELINE = 0.05
MIN_RANGE = 0.2
DISPARITY_NOISE = 0.08
"""Pixels, RMS. It makes 3.8 mm at a metre, and grows with the square of the distance."""
NOISE_GRAIN = 2.0
"""Pixels. Neighbours share a matching window, so their errors do not average out."""
EDGE_BLUR = 0.8

# The most that a scene's camera is out, as shares of the distance.
BIAS = 0.005
TILT = 0.002
BOWL = 0.002
RIPPLE = 0.0007

STEP = 0.004
"""Metres between neighbours that make an edge."""
OBJECT_SIZE = 61
SHINY_OBJECTS = 0.4
# Shares of the pixels that have no reading.
LOST_ANYWHERE = 0.01
LOST_AT_EDGES = 0.4
LOST_IF_SHINY = (0.3, 0.95)
# Reflections also give readings that are simply wrong: their share, and their spread in metres.
WILD_IF_SHINY = 0.03
WILD_ERROR = 0.03

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def read_depth(
    true: Floats, focal_length: float, scene_seed: int, random: np.random.Generator
) -> Floats:
    """Metres in whole millimetres, 0 for no reading. `random` gives what differs between frames."""
    lasting = np.random.default_rng([scene_seed, 0, 1])
    scale = min(1.0, FOCAL_LENGTH / focal_length)
    sharp = cv2.resize(true, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    shape = sharp.shape
    # Matching windows straddle an edge, so near things grow and their sides slope.
    grown = np.asarray(cv2.erode(sharp, _NEIGHBOURS), np.float32)
    depth = np.asarray(cv2.GaussianBlur(grown, (0, 0), EDGE_BLUR), np.float32)
    blind = cv2.erode(grown, _NEIGHBOURS, iterations=3) < MIN_RANGE

    depth *= 1 + _warp(shape, lasting)
    depth += depth**2 * (DISPARITY_NOISE / FOCAL_LENGTH / BASELINE) * _grain(shape, random)
    shine = _shine(grown, lasting)
    wild = (shine > 0) & (random.random(shape) < WILD_IF_SHINY)
    depth[wild] += random.normal(0, WILD_ERROR, wild.sum())

    edges = cv2.morphologyEx(grown, cv2.MORPH_GRADIENT, _NEIGHBOURS) > STEP
    lost = np.maximum(shine, np.where(edges, LOST_AT_EDGES, LOST_ANYWHERE))
    depth[blind | _shadowed(grown) | (ndtr(_grain(shape, random)) < lost)] = 0
    aligned = cv2.resize(depth.round(3), true.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(aligned, np.float32)


def _warp(shape: tuple[int, ...], lasting: np.random.Generator) -> Floats:
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij", sparse=True)
    bias, east, north, bowl, ripple, phase, other_phase = lasting.uniform(-1, 1, 7)
    waves = np.sin(4 * x + np.pi * phase) * np.sin(3 * y + np.pi * other_phase)
    slopes = TILT * (east * x + north * y) / 2 + BOWL * bowl * (x * x + y * y) / 2
    return np.asarray(BIAS * bias + slopes + RIPPLE * ripple * waves)


def _grain(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Blotchy Gaussian noise of unit variance."""
    blotches = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), NOISE_GRAIN)
    return np.asarray(blotches / np.std(np.asarray(blotches)))


def _shine(depth: Floats, lasting: np.random.Generator) -> Floats:
    """The share of readings that each pixel's object loses by reflecting the projector."""
    window = np.ones((OBJECT_SIZE, OBJECT_SIZE), np.uint8)
    raised = cv2.morphologyEx(depth, cv2.MORPH_BLACKHAT, window) > STEP
    count, labels = cv2.connectedComponents(raised.astype(np.uint8))
    shares = lasting.uniform(*LOST_IF_SHINY, count) * (lasting.random(count) < SHINY_OBJECTS)
    return np.asarray(shares[np.asarray(labels, np.intp)] * raised)


def _shadowed(depth: Floats) -> NDArray[np.bool_]:
    """What something nearer hides from the right-hand camera."""
    columns = np.arange(depth.shape[1]) - FOCAL_LENGTH * BASELINE / np.maximum(depth, MIN_RANGE)
    leftmost = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(columns > leftmost)
