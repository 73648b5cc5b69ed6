"""Searching each resting pose for a varied set of steady grasps from above."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig, PinnedGrasp
from cell_core.errors import UserError
from cell_core.parts import Grasp, RestingPose
from cell_core.poses import wrap_yaw
from cell_geometry.cad.holding import Holding
from cell_geometry.cad.squeeze import MARGIN, MIN_DEPTH, WEIGHT_PER_KG, Approach, Fault, Level

MAX_GRASPS = 12
"""For each way round, where the fingers differ."""
MAX_LEVELS = 4
MAX_OFFSETS = 24
FACE_HEADINGS = 6
SWEEP = np.radians(np.arange(0, 180, 5))
"""Tried where the part's flat sides offer nothing."""
DISTINCT_ANGLE = math.radians(20)
MIN_RELATIVE_QUALITY = 0.4
PIN_TOLERANCE = 0.001
RUNG = 0.002
"""Between the levels at which raised grasps are tried, m."""
TALLER = 0.01
"""By which depth may find an unknown object taller than the cell assumes, and still be cleared."""


def with_grasps(holding: Holding, config: CellConfig) -> list[RestingPose]:
    """The poses, each with its pinned grasps, or else those found, or else the reason for none."""
    poses = [
        replace(pose, grasps=(), no_grasp_reason="", pinned=False)
        for pose in holding.part.resting_poses
    ]
    tallest_stranger = config.perception.stranger_height + TALLER + config.grasping.margin
    chosen: dict[int, list[Grasp]] = {}
    for number, pin in enumerate(holding.wishes.grasps):
        try:
            if pin.resting_pose >= len(poses):
                raise UserError(f"the resting poses are numbered 0 to {len(poses) - 1}")
            grasp = _Search(holding, poses[pin.resting_pose]).check(pin)
        except UserError as error:
            raise UserError(
                f"parts.{holding.part.name}.grasps.{number} cannot be used: {error}. "
                "Remove it and run `cell inspect` to see the grasps that hold."
            ) from error
        chosen.setdefault(pin.resting_pose, []).append(grasp)
    return [
        replace(pose, grasps=tuple(chosen[index]), pinned=True)
        if index in chosen
        else _Search(holding, pose).run(tallest_stranger)
        for index, pose in enumerate(poses)
    ]


def with_surviving_pins(
    holding: Holding, pose: RestingPose, pins: Sequence[PinnedGrasp]
) -> RestingPose:
    """The pose with those pins that this tool can use. No found grasp takes another's place."""
    search, grasps, reason = _Search(holding, pose), [], ""
    for pin in pins:
        try:
            grasps.append(search.check(pin))
        except UserError as error:
            reason = f"Its pinned grasp does not suit this gripper: {error}."
    return replace(
        pose, grasps=tuple(grasps), no_grasp_reason="" if grasps else reason, pinned=True
    )


def search_above(holding: Holding, pose: RestingPose, floor: float) -> RestingPose:
    """The pose with only grasps whose finger tips are at least this high."""
    return _Search(holding, replace(pose, grasps=()), floor).run(overhead=0.0)


class _Search:
    def __init__(self, holding: Holding, pose: RestingPose, floor: float = 0.0) -> None:
        self._placed = holding.mesh.copy().apply_transform(pose.rest_from_mesh)
        self._no_touch, self._free_length = holding.no_touch(pose), holding.free_length
        self._mass, self._pose, self._tool = holding.mass, pose, holding.tool
        self._widest = self._tool.stroke - 2 * self._tool.clearance
        self._breadth = self._tool.pad_size[0]
        self._fold = 2 if self._tool.is_symmetric else 1
        # The tips clear the table, and the gripper's body and bracket clear the top of the part.
        self._lowest = max(MARGIN, floor, pose.height + MARGIN - self._free_length)
        self._highest = pose.height - MIN_DEPTH

    def run(self, overhead: float) -> RestingPose:
        """Where short fingers hold the body lower than `overhead`, higher grasps come last."""
        if self._lowest > self._highest:
            return replace(
                self._pose,
                no_grasp_reason=(
                    f"It is too flat: {_mm(self._pose.height)} high, and the fingers need "
                    f"{_mm(MARGIN + MIN_DEPTH)}."
                ),
            )
        count = min(MAX_LEVELS, math.ceil((self._highest - self._lowest) / 0.005) or 1)
        tips = np.linspace(self._lowest, self._highest, count, endpoint=False)
        levels = [self._level(tip) for tip in tips]
        nearest_miss = Fault.NOTHING_BETWEEN
        for headings in (self._face_headings(), SWEEP):
            outcomes = list(self._outcomes(levels, headings))
            if grasps := [outcome for outcome in outcomes if isinstance(outcome, Grasp)]:
                best = self._varied(grasps)
                return replace(self._pose, grasps=best + self._raised(best, headings, overhead))
            nearest_miss = max([nearest_miss, *(f for f in outcomes if isinstance(f, Fault))])
        too_wide = np.ptp(self._pose.footprint, axis=0).min() > self._widest
        if too_wide and nearest_miss is Fault.NOT_OPPOSED:  # Only its corners fitted.
            nearest_miss = Fault.TOO_WIDE
        return replace(self._pose, no_grasp_reason=f"{self._explain(nearest_miss).capitalize()}.")

    def check(self, pin: PinnedGrasp) -> Grasp:
        if not self._lowest <= pin.z <= self._highest:
            raise UserError(
                f"z is {pin.z:g} m, but to hold the part with the tips off the table and the body "
                f"off the part it must be {self._lowest:.4f} to {self._highest:.4f} m"
            )
        cos, sin = math.cos(pin.yaw), math.sin(pin.yaw)
        u, v = pin.x * cos + pin.y * sin, pin.y * cos - pin.x * sin
        squeezes = self._approach(self._level(pin.z), pin.yaw).squeezes(v)
        around = [
            (abs(u - sum(span) / 2), got) for span, got in squeezes if span[0] <= u <= span[1]
        ]
        _, outcome = min(around, key=lambda entry: entry[0], default=(0, Fault.NOTHING_BETWEEN))
        if isinstance(outcome, Fault):
            raise UserError(self._explain(outcome))
        if math.hypot(outcome.x - pin.x, outcome.y - pin.y) > PIN_TOLERANCE:
            raise UserError(
                "one finger would touch first and push the part; midway between the contacts is "
                f"x: {outcome.x:.4f}, y: {outcome.y:.4f}"
            )
        return outcome

    def _raised(
        self, best: Sequence[Grasp], headings: Floats, overhead: float
    ) -> tuple[Grasp, ...]:
        """At the highest level that still holds, of those that it takes to clear `overhead`."""
        top = min(self._highest, overhead + MARGIN - self._free_length)
        for tip in np.arange(top, min(grasp.z for grasp in best) + RUNG / 2, -RUNG):
            outcomes = self._outcomes([self._level(tip)], headings)
            if grasps := [outcome for outcome in outcomes if isinstance(outcome, Grasp)]:
                return self._varied(grasps)
        return ()

    def _level(self, tip: float) -> Level:
        return Level(self._placed, float(tip), self._no_touch)

    def _approach(self, level: Level, yaw: float) -> Approach:
        return Approach(level, yaw, self._pose.rest_from_mesh[:3, 3], self._mass, self._tool)

    def _outcomes(self, levels: list[Level], headings: Floats) -> Iterator[Grasp | Fault]:
        size = float(np.ptp(self._pose.footprint, axis=0).max())
        step = max(self._breadth / 4, size / MAX_OFFSETS)
        # The other way round is a copy if either the tool or the part is even-fold.
        if not self._tool.is_symmetric and self._pose.symmetry % 2:
            headings = np.concatenate([headings, headings - math.pi])
        for level in levels:
            for yaw in headings:
                approach = self._approach(level, float(yaw))
                # Every line across a round part that meets opposed faces passes through its axis.
                for v in approach.offsets(step) if self._pose.symmetry else [0.0]:
                    yield from (outcome for _, outcome in approach.squeezes(v))

    def _face_headings(self) -> Floats:
        """The directions that most of the part's steep surface faces, and the frame's axes."""
        normals, areas = self._placed.face_normals, self._placed.area_faces
        steep = np.abs(normals[:, 2]) < 0.5
        facing = np.arctan2(normals[steep, 1], normals[steep, 0]).round(4) % math.pi
        bins = np.rint(np.degrees(facing) * 2).astype(int) % 360
        totals = np.bincount(bins, areas[steep], 360)
        common = [bin_ for bin_ in np.argsort(-totals, kind="stable")[:60] if totals[bin_] > 0]
        # The largest face in a bin gives its exact heading.
        exact = [facing[np.argmax((bins == bin_) * areas[steep])] for bin_ in common]
        headings: list[float] = []
        for yaw in exact:
            if len(headings) < FACE_HEADINGS and self._is_new(yaw, headings, math.radians(4)):
                headings.append(yaw)
        axes = [yaw for yaw in (0, math.pi / 2) if self._is_new(yaw, headings, 1e-3)]
        return np.array(headings + axes)

    def _is_new(self, yaw: float, headings: list[float], tolerance: float) -> bool:
        order = math.lcm(self._pose.symmetry, 2)
        return all(abs(wrap_yaw(yaw - other, order)) > tolerance for other in headings)

    def _varied(self, grasps: list[Grasp]) -> tuple[Grasp, ...]:
        """The best grasp in each direction, then the best that stand apart from those."""
        ranked = sorted(grasps, key=lambda grasp: -round(grasp.quality, 6))
        ranked = [g for g in ranked if g.quality >= MIN_RELATIVE_QUALITY * ranked[0].quality]
        kept: list[Grasp] = []
        most = MAX_GRASPS * 2 // self._fold
        for spacing in (math.inf, 0.9 * self._breadth, 0.45 * self._breadth):
            for grasp in ranked:
                if len(kept) < most and not any(self._close(grasp, k, spacing) for k in kept):
                    kept.append(grasp)
        return tuple(sorted(kept, key=ranked.index))

    def _close(self, grasp: Grasp, other: Grasp, spacing: float) -> bool:
        """Whether one is nearly the other, or nearly a copy of it under the symmetry."""
        symmetry = self._pose.symmetry
        turns = (
            [math.tau * step / symmetry for step in range(symmetry)]
            if symmetry
            else [other.yaw - grasp.yaw, other.yaw - grasp.yaw + math.pi]
        )
        return any(
            abs(wrap_yaw(grasp.yaw + turn - other.yaw, self._fold)) < DISTINCT_ANGLE
            and abs(complex(grasp.x, grasp.y) * cmath.rect(1, turn) - complex(other.x, other.y))
            < spacing
            for turn in turns
        )

    def _explain(self, fault: Fault) -> str:
        tool, (length, width) = self._tool, np.ptp(self._pose.footprint, axis=0)
        widest = _mm(self._widest)
        payload = 2 * tool.friction * tool.force / WEIGHT_PER_KG
        return {
            Fault.NOTHING_BETWEEN: "there is nothing between the fingers",
            Fault.TOO_WIDE: (
                f"it is too wide: {_mm(length)} by {_mm(width)} from above, and the fingers "
                f"take {widest} at most"
            ),
            Fault.NOT_OPPOSED: (
                f"the fingers meet no opposed faces within their {widest}, so squeezing would "
                "turn it or push it out"
            ),
            Fault.TOO_HEAVY: (
                f"it is too heavy: {self._mass:.2f} kg, and the fingers hold {payload:.2f} kg"
            ),
            Fault.SWINGS: "the fingers hold it too far from its centre of mass, so it would swing",
            Fault.NO_ROOM: "where the pads would hold it, another part of a finger hits it",
            Fault.NO_TOUCH: "the fingers would press on a no_touch face, or one that looks like it",
        }[fault]


def _mm(metres: float) -> str:
    return f"{metres * 1000:.1f} mm"
