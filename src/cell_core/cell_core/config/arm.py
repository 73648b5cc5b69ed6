"""The arm: which model it is, where it waits, and its limits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import PositiveFloat, field_validator, model_validator

from cell_core.documents import FileName, Section

AT_VIEW = 0.01
"""The arm is at its viewing joints if no joint is further from them, rad."""


@dataclass(frozen=True)
class Family:
    """What one maker's arms share. Joints are given by name, or by their index from zero."""

    vendor: Literal["ur", "franka"]
    joints: tuple[str, ...]
    base_frame: str
    """The cell's world."""
    flange: str
    """Has z out of the flange."""
    flips: tuple[int, ...] = ()
    """Joints that are singular at zero and at a half turn. No move takes them through those."""
    swivel: tuple[int, ...] = ()
    """Of a redundant arm: the joints that swing its elbow sideways, and are kept still."""
    neighbours: int = 1
    """Links with no more joints than this between them are built not to meet."""
    max_acceleration: float = math.inf
    max_jerk: float = math.inf
    """The controller's own limits, which a description does not state."""
    taper: tuple[tuple[float, float], ...] = ()
    """Each joint's (a, b), if its controller allows only sqrt(2 a d) - b at d from a limit."""


UR = Family(
    "ur",
    (
        "shoulder_pan_joint",
        "shoulder_lift_joint",
        "elbow_joint",
        "wrist_1_joint",
        "wrist_2_joint",
        "wrist_3_joint",
    ),
    "base_link",
    "tool0",
    flips=(2, 4),
)
FR3 = Family(
    "franka",
    tuple(f"fr3_joint{n}" for n in range(1, 8)),
    "fr3_link0",
    "fr3_link8",
    swivel=(2, 4),
    neighbours=2,
    # From libfranka's rate_limiting.h, and the taper from franka_description's joint_limits.yaml.
    max_acceleration=10.0,
    max_jerk=5000.0,
    taper=(
        (6.0, 0.652),
        (2.585, 0.25),
        (3.5, 0.2005),
        (4.0, 0.3542),
        (17.0, 0.5738),
        (5.5, 0.4885),
        (17.0, 0.4592),
    ),
)

_UR_MODELS = "ur3 ur5 ur10 ur3e ur5e ur7e ur10e ur12e ur16e ur8long ur15 ur18 ur20 ur30"
FAMILIES = dict.fromkeys(_UR_MODELS.split(), UR) | {"fr3": FR3}


class ArmConfig(Section):
    model: str = "ur5e"
    home: tuple[float, ...]
    view: tuple[float, ...] | None = None
    """Where the arm waits while the camera looks; home if not given."""
    max_speed: PositiveFloat = 3.14
    max_acceleration: PositiveFloat = 5.0
    max_jerk: PositiveFloat = 100.0
    max_force: PositiveFloat = 40.0
    """A contact harder than this stops a move."""
    factory_calibration: FileName | None = None
    """A UR's own kinematics, as ur_calibration saves them."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def joints(self) -> tuple[str, ...]:
        return self.family.joints

    @property
    def viewing_joints(self) -> tuple[float, ...]:
        return self.view or self.home

    def is_at_view(self, joints: Iterable[float]) -> bool:
        pairs = zip(joints, self.viewing_joints, strict=True)
        return all(abs(joint - view) <= AT_VIEW for joint, view in pairs)

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        if model.lower() not in FAMILIES:
            raise ValueError(f"choose from {', '.join(FAMILIES)}")
        return model.lower()

    @model_validator(mode="after")
    def _one_value_per_joint(self) -> Self:
        count = len(self.joints)
        if len(self.home) != count or len(self.viewing_joints) != count:
            raise ValueError(f"home and view need {count} joint positions each for a {self.model}")
        return self

    @model_validator(mode="after")
    def _calibration_is_a_urs(self) -> Self:
        if self.factory_calibration and self.family is not UR:
            raise ValueError(f"factory_calibration is for UR arms; remove it for a {self.model}")
        return self
