"""A recorded joint trajectory, whatever file it came from, and the checks that it must pass."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.signal import savgol_filter

from cell.retargeting.curve import Curve, subdivided
from cell_core.arrays import Floats
from cell_core.config import ArmConfig
from cell_core.errors import UserError
from cell_geometry.limits import joint_limits
from cell_motion.gate import LONGEST

LIMIT_SLACK = 0.6
"""Radians. A Panda's recording counts as an FR3's, though its joint 6 turns 0.56 further."""
SHORTEST_STEP = 1e-4
"""Seconds."""
FASTEST = 50.0
"""Rad/s. Far beyond any arm, so that only a wrong unit or a broken row reaches it."""
LONGEST_STEP, FILLED_STEP = 0.11, 0.05
"""Seconds. Across a longer gap, a spline would swing out to where the arm never was."""
RATES = re.compile(r"vel|acc|eff|torque|tau|speed|current(?:_?\d)?$")
LISTED_NAME = re.compile(r"(?:.*_)?names?_?\d")
NUMBERED = re.compile(
    r"(?:.*_)?(?:joint|j|q|a|axis|position|positions|pos)_?(\d)(?:_pos|_position)?"
)


@dataclass(frozen=True, eq=False)
class Recording:
    times: Floats
    """Rising from zero, s."""
    joints: Floats

    def smoothed(self, window: float) -> "Recording":
        """By a cubic fitted to the `window` seconds around each sample."""
        even, step = np.linspace(0, self.times[-1], len(self.times), retstep=True)
        count = min(round(window / step), len(even) - 1) // 2 * 2 + 1
        if count < 5:
            raise UserError(
                f"--smooth {window:g} spans under 5 samples. Raise it, or leave it out."
            )
        fitted = savgol_filter(Curve(self.times, self.joints)(even), count, 3, axis=0)
        return Recording(self.times, Curve(even, fitted)(self.times))


def find_joints(names: Sequence[str], arm: ArmConfig, source: object) -> list[int] | None:
    """Where the arm's joints stand among names that may have prefixes, or be numbered instead."""
    plain = {
        index: re.sub(r"[\W_]+", "_", name.lower()).strip("_") for index, name in enumerate(names)
    }
    plain = {index: name for index, name in plain.items() if not RATES.search(name)}
    stems = [joint.removesuffix("_joint") for joint in arm.joints]
    found = [[n for n, name in plain.items() if f"_{stem}_" in f"_{name}_"] for stem in stems]
    if not any(found):
        if any(map(LISTED_NAME.fullmatch, plain.values())):
            raise UserError(
                f"{source} has the joints' names in columns of their own, and their order may be "
                "any. Put each name in the header of its position's column, or give the bag."
            )
        matches = {n: NUMBERED.fullmatch(name) for n, name in plain.items() if "finger" not in name}
        numbers = {n: int(match[1]) for n, match in matches.items() if match}
        first = min(numbers.values(), default=0)
        if first > 1 or len(set(numbers.values())) != len(stems):
            return None
        found = [[n for n in numbers if numbers[n] == first + rank] for rank in range(len(stems))]
    if not all(found):
        return None
    for joint, indices in zip(arm.joints, found, strict=True):
        if len(indices) > 1:
            listed = " and ".join(f"'{names[index]}'" for index in indices)
            raise UserError(f"In {source}, {listed} could each be {joint}. Keep one of them.")
    return [indices[0] for indices in found]


def wanted_joints(arm: ArmConfig) -> str:
    return f"the {len(arm.joints)} joints of a {arm.model} ({', '.join(arm.joints)})"


def checked(
    times: Floats, joints: Floats, arm: ArmConfig, path: Path, places: Sequence[str]
) -> Recording:
    """`places` name each sample in a message, such as "line 7"."""

    def refusal(index: int, cause: str) -> UserError:
        return UserError(f"{path}, {places[index]}: {cause}")

    if len(times) < 2:
        raise UserError(f"{path} holds {len(times)} samples, and a trajectory needs two or more.")
    if not (finite := np.isfinite(joints).all(axis=1) & np.isfinite(times)).all():
        raise refusal(int(finite.argmin()), "a value is not finite. Mend or remove it.")
    limits = joint_limits(arm)
    beyond = np.maximum(limits.lower - joints, joints - limits.upper)
    if len(outside := np.argwhere(beyond > LIMIT_SLACK)):
        row, joint = outside[0].tolist()
        raise refusal(
            row,
            f"{arm.joints[joint]} is at {joints[row, joint]:g} rad, outside a {arm.model}'s range. "
            "If the angles are in degrees, add --degrees; otherwise check the arm.",
        )
    spans, strides = np.diff(times), np.abs(np.diff(joints, axis=0)).max(axis=1)
    if (spans < 0).any():
        raise refusal(int(spans.argmin()) + 1, "the time runs backwards. Sort or split the file.")
    if (sudden := strides > FASTEST * np.maximum(spans, SHORTEST_STEP)).any():
        row = int(sudden.argmax())
        raise refusal(
            row + 1,
            f"a joint moves by {strides[row]:.3g} rad in {spans[row]:.3g} s. "
            "Check that sample, the units, and that the times have enough digits.",
        )
    if (wrapped := strides > math.pi).any():
        raise refusal(
            int(wrapped.argmax()) + 1,
            "a joint moves by over half a turn. Unwrap the angles, or add a sample on the way.",
        )
    if times[-1] - times[0] > LONGEST:
        raise UserError(
            f"{path} lasts {times[-1] - times[0]:g} s, and at most {LONGEST:g} s are taken. Split "
            "it; or if its times are not seconds, name their unit in the header, as in time_ms."
        )
    # Drivers repeat a sample when they have no new one.
    new = np.append(True, spans >= SHORTEST_STEP)
    if new.sum() < 2:
        raise UserError(f"All samples in {path} have the same time.")
    return _without_gaps(times[new] - times[0], joints[new])


def _without_gaps(times: Floats, joints: Floats) -> Recording:
    """In a gap, each joint stays between the two samples."""
    spans = np.diff(times)
    filled = subdivided(times, np.where(spans > LONGEST_STEP, np.ceil(spans / FILLED_STEP), 1))
    return Recording(filled, PchipInterpolator(times, joints)(filled))
