"""Forward and inverse kinematics of the arm. Poses are in the world, which is its base frame."""

import math
from collections.abc import Iterator

import numpy as np
from eaik.IK_HP import HPRobot

from cell_core.arrays import Floats, Ints
from cell_core.config import CellConfig
from cell_core.poses import invert
from cell_geometry.chain import Chain
from cell_geometry.limits import joint_limits
from cell_geometry.robot import TCP

# Metres, and radians. eaik also returns least-squares answers to poses that are out of reach.
EXACT = 1e-6
DISTINCT = 1e-4
PROMISING = 0.1
"""Newton's method starts only from solutions that miss by less than this."""
LIMIT_MARGIN = 0.05
"""A posture that is chosen keeps this far from the joints' limits, rad."""
SWIVELS = (0.0, 0.6, -0.6, 1.2, -1.2)
"""Changes to the joint that is fixed in a redundant arm, tried until one gives a solution."""


class Kinematics(Chain):
    """eaik solves the nominal arm in closed form, with a seventh joint held fixed.

    Newton's method takes it from there, to a calibrated arm's own kinematics or to the posture in
    which a redundant arm's `Family.swivel` joints have changed least. Holding one joint alone
    would leave a singularity in the middle of the table, whichever joint it was.
    """

    def __init__(self, config: CellConfig) -> None:
        super().__init__(config)
        self._config, arm = config, config.arm
        self.family = arm.family
        self.limits = joint_limits(arm)
        self.lower, self.upper = self.limits.lower, self.limits.upper
        self._swivel = list(arm.family.swivel)
        self._weights = np.isin(np.arange(len(arm.joints)), self._swivel).astype(float)
        self._tcp_from_flange = invert(self.at_zero[TCP]) @ self.at_zero[arm.family.flange]

        nominal: Chain = self
        if arm.factory_calibration:
            uncalibrated = arm.model_copy(update={"factory_calibration": None})
            nominal = Chain(config.model_copy(update={"arm": uncalibrated}))
        tcp = nominal.at_zero[TCP]
        # The description's right angles are rounded, and eaik recognises an arm by exact ones.
        offsets = np.diff([np.zeros(3), *nominal.pivots, tcp[:3, 3]], axis=0)
        self._geometry = nominal.axes.round(8), offsets
        self._solver = None if self._swivel else HPRobot(*self._geometry)
        self._sweeps: dict[float, list[HPRobot]] = {}
        self._unturn = np.eye(4)
        self._unturn[:3, :3] = tcp[:3, :3].T

    def flange_pose(self, joints: Floats) -> Floats:
        """Of the family's flange frame."""
        return np.asarray(self.tool_pose(joints) @ self._tcp_from_flange)

    def camera_pose(self, joints: Floats) -> Floats:
        """Of the optical frame, whether the camera is fixed or on the wrist."""
        camera = self._config.camera
        if camera.mount == "fixed":
            return camera.pose.matrix
        return np.asarray(self.flange_pose(joints) @ camera.pose.matrix)

    def solutions(self, tool_pose: Floats, near: Floats) -> list[Floats]:
        """Every posture with the tool at this pose, nearest first.

        Each joint is given at the turn nearest to `near` that its limits allow, and comes no
        closer to them than the margin, or than it is in `near`.
        """
        near = np.asarray(near, float)
        lower = np.clip(near - DISTINCT, self.lower, self.lower + LIMIT_MARGIN)
        upper = np.clip(near + DISTINCT, self.upper - LIMIT_MARGIN, self.upper)
        return self._solve(tool_pose, near, lower, upper)

    def all_solutions(self, tool_poses: Floats, swivel_step: float) -> tuple[Floats, Ints]:
        """The postures for many poses, inside the margin, and the index of each one's pose.

        Each joint is given at the turn nearest to the middle of its range. A redundant arm has
        endless solutions, and gives those whose fixed joint is a multiple of `swivel_step`.
        """
        solvers = [self._solver] if self._solver else self._sweep(swivel_step)
        found = [solver.IK(pose).Q for pose in tool_poses @ self._unturn for solver in solvers]
        owners = np.repeat(np.arange(len(found)) // len(solvers), [len(each) for each in found])
        postures = np.concatenate([np.reshape(each, (-1, len(self.links))) for each in found])
        middle = (self.lower + self.upper) / 2
        postures -= math.tau * np.round((postures - middle) / math.tau)
        inside = (np.abs(postures - middle) <= self.upper - middle - LIMIT_MARGIN).all(axis=1)
        postures, owners = postures[inside], owners[inside]
        if self._config.arm.factory_calibration:
            promising = self._errors(postures, tool_poses[owners]) < PROMISING
            postures, owners = postures[promising], owners[promising]
            postures = self.refine(postures, tool_poses[owners], postures, self._weights)
        exact = self._errors(postures, tool_poses[owners]) < EXACT
        return postures[exact], owners[exact]

    def follow(self, tool_poses: Floats, start: Floats) -> list[Floats] | None:
        """The postures that carry on from `start` through closely spaced poses, if there are."""
        postures = [start]
        for pose in tool_poses:
            if self._swivel:
                found = self.refine(postures[-1][None], pose, start, self._weights)
                options = self._valid(found, pose, self.lower, self.upper)
            else:
                options = self._solve(pose, postures[-1], self.lower, self.upper)
            if not options:
                return None
            postures.append(options[0])
        return postures[1:]

    def branch(self, posture: Floats) -> Floats:
        """Terms that change sign at the shoulder's singularity and at `Family.flips`."""
        moved = self.displacements(posture)
        wrist = moved[-2] @ np.append(self.pivots[-2], 1)
        flips = list(self.family.flips)
        return np.array([wrist @ moved[0][:, 0], *np.sin(posture[flips])])

    def travel_time(self, start: Floats, end: Floats) -> float:
        """Seconds from rest to rest for the joint that takes longest."""
        distances = np.abs(np.subtract(end, start))
        if not distances.any():
            return 0.0
        speed, acceleration, jerk = self.limits.rates[:, distances > 0]
        distances = distances[distances > 0]
        peak = np.minimum(speed, np.sqrt(distances * acceleration))
        return float(np.max(distances / peak + peak / acceleration + acceleration / jerk))

    def _solve(self, pose: Floats, near: Floats, lower: Floats, upper: Floats) -> list[Floats]:
        if not np.isfinite(pose).all():
            return []
        for found in self._candidates(pose, near):
            if valid := self._valid(_wrapped(found, near, lower, upper), pose, lower, upper):
                return sorted(valid, key=lambda posture: np.square(posture - near).sum())
        return []

    def _candidates(self, pose: Floats, near: Floats) -> Iterator[Floats]:
        if self._solver is not None:
            found = self._closed_form(self._solver, pose)
            if self._config.arm.factory_calibration:
                seeds = found[self._errors(found, pose) < PROMISING]
                found = _distinct(self.refine(seeds, pose, near, self._weights))
            yield found
            return
        fixed = self._swivel[-1]
        for change in SWIVELS:
            solver = self._fixing(near[fixed] + change)
            seeds = _wrapped(self._closed_form(solver, pose), near, self.lower, self.upper)
            # With a swivel joint turned further, the arm is one of its mirror images.
            alike = np.abs(seeds - near)[:, self._swivel].max(axis=1) <= math.pi / 2 + DISTINCT
            seeds = seeds[alike & (self._errors(seeds, pose) < PROMISING)]
            # With the upper arm upright, eaik shares a turn out between two joints in any way.
            unswivelled = np.where(self._weights > 0, near, seeds)
            seeds = _distinct(np.concatenate([seeds, unswivelled]))
            if self._errors(near[None], pose)[0] < PROMISING:
                seeds = np.vstack([near, seeds])
            if len(seeds):
                yield _distinct(self.refine(seeds, pose, near, self._weights))

    def _fixing(self, angle: float) -> HPRobot:
        # eaik throws on axes that are parallel to within rounding, yet not exactly.
        return HPRobot(*self._geometry, [(self._swivel[-1], round(angle, 4))])

    def _sweep(self, step: float) -> list[HPRobot]:
        if step not in self._sweeps:
            lower, upper = self.lower[self._swivel[-1]], self.upper[self._swivel[-1]]
            multiples = range(math.ceil(lower / step), math.floor(upper / step) + 1)
            self._sweeps[step] = [self._fixing(step * multiple) for multiple in multiples]
        return self._sweeps[step]

    def _closed_form(self, solver: HPRobot, pose: Floats) -> Floats:
        found = np.reshape(solver.IK(pose @ self._unturn).Q, (-1, len(self.links)))
        return np.asarray(found[np.isfinite(found).all(axis=1)])

    def _errors(self, postures: Floats, pose: Floats) -> Floats:
        errors: Floats = np.abs(self.tool_pose(postures) - pose).max(axis=(1, 2), initial=0)
        return errors

    def _valid(self, found: Floats, pose: Floats, lower: Floats, upper: Floats) -> list[Floats]:
        inside = ((lower <= found) & (found <= upper)).all(axis=1)
        return list(found[inside & (self._errors(found, pose) < EXACT)])


def _wrapped(postures: Floats, near: Floats, lower: Floats, upper: Floats) -> Floats:
    turns = np.clip(
        np.round((near - postures) / math.tau),
        np.ceil((lower - postures) / math.tau),
        np.floor((upper - postures) / math.tau),
    )
    wrapped: Floats = postures + math.tau * turns
    return wrapped


def _distinct(postures: Floats) -> Floats:
    """Without the repeats, where several seeds have led to one posture."""
    same = np.abs(np.sin((postures[:, None] - postures) / 2)).max(axis=2) < DISTINCT
    distinct: Floats = postures[~np.tril(same, -1).any(axis=1)]
    return distinct
