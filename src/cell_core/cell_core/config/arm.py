"""The arm: which model it is, where it waits, and its limits."""

from dataclasses import dataclass
from typing import Literal

from pydantic import PositiveFloat, field_validator, model_validator
from typing_extensions import Self

from cell_core.documents import Section


@dataclass(frozen=True)
class Family:
    """The names that one maker's description and driver give to all of its arms."""

    vendor: Literal["ur", "franka"]
    joints: tuple[str, ...]
    base_frame: str
    """The cell's world."""
    flange: str
    """Has z out of the flange."""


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
)
FR3 = Family("franka", tuple(f"fr3_joint{n}" for n in range(1, 8)), "fr3_link0", "fr3_link8")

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
    factory_calibration: str | None = None
    """A UR's own kinematics, as ur_calibration saves them. Relative to the cell file."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def joints(self) -> tuple[str, ...]:
        return self.family.joints

    @property
    def viewing_joints(self) -> tuple[float, ...]:
        return self.view or self.home

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        if model not in FAMILIES:
            raise ValueError(f"choose from {', '.join(FAMILIES)}")
        return model

    @model_validator(mode="after")
    def _one_value_per_joint(self) -> Self:
        count = len(self.joints)
        if len(self.home) != count or len(self.viewing_joints) != count:
            raise ValueError(f"home and view need {count} joint positions each for a {self.model}")
        return self
