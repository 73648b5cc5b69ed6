"""The options of the wire-loop environment, in metres, radians and seconds."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from cell_core.config import ArmConfig
from cell_core.documents import Section
from cell_geometry.steering import Steering
from cell_learn.recipe import Folder, Fraction

_JOINT_SPEED = ArmConfig.model_fields["max_speed"].default
_JOINT_ACCELERATION = ArmConfig.model_fields["max_acceleration"].default
LEVER = 0.2
"""A cautious distance from the tool to the joints that carry it along."""


class Appearance(Section):
    """How far each episode's look may differ from the plain one."""

    colour: Fraction = 1.0
    texture: Fraction = 1.0
    noise: Fraction = 0.03
    """The greatest deviation of a pixel's noise, as a share of white."""
    light: Fraction = 1.0
    """Shading, shadows, blur and dimness."""
    faintness: Fraction = 0.0
    """How far the colours of wire and loop may sink into the board's."""
    camera_shift: Annotated[float, Field(ge=0, le=0.015)] = 0.005
    camera_turn: Annotated[float, Field(ge=0, le=0.09)] = math.radians(2)
    palette: Folder | None = None
    """With a photo and its mask. Colours are then drawn from the photo."""


class WireLoopSettings(Steering):
    asynchronous: bool = True
    latency: tuple[NonNegativeFloat, NonNegativeFloat] = (0.01, 0.15)
    braking_distance: NonNegativeFloat = 0.01
    """The most braking that a picture is taken early for."""
    speed: PositiveFloat = 0.05
    acceleration: PositiveFloat = _JOINT_ACCELERATION * LEVER
    turn_speed: PositiveFloat = _JOINT_SPEED
    turn_acceleration: PositiveFloat = _JOINT_ACCELERATION
    reward: Literal["checkpoints", "pace"] = "checkpoints"
    caution: NonNegativeFloat = 0.0
    """With `pace`, a loop that comes nearer to the wire than this also pays, up to 1."""
    drills: Fraction = 0.0
    """The share of episodes that cover only the bottleneck."""
    beta: Fraction = 0.0
    patience: PositiveInt = 10
    """t_max of equation 4.1."""
    wire: NonNegativeInt | None = None
    """The seed of one wire for every episode."""
    appearance: Appearance = Appearance()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.latency[0] > self.latency[1]:
            raise ValueError("latency runs from the least to the greatest; swap them")
        if self.actions == "straight" and self.asynchronous:
            raise ValueError("straight steps must stop at each corner; set asynchronous to false")
        return self
