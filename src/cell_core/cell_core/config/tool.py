"""The gripper: its shape, its strength and its driver."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from cell_core.config.attachments import Bracket, FingerMeshes
from cell_core.config.space import Pose, Size
from cell_core.documents import Section
from cell_core.linkage import LINKAGES, Linkage

Driver = Literal["parallel", "robotiq_2f85", "robotiq_2f140", "franka_hand", "digital"]
PINS = 18
Pin = Annotated[int, Field(ge=0, lt=PINS)]
"""As the UR driver numbers them: standard 0 to 7, configurable 8 to 15, the tool's 16 and 17."""

MAX_SINK = 0.002
"""By which a measured tool centre point may fall short of the body and the fingers, m."""

# Boxes around robotiq_description's meshes at every gap, with the 11 mm coupling.
SHAPES: dict[str, dict[str, Any]] = {
    "robotiq_2f85": {"body": (0.155, 0.075, 0.136), "finger": (0.026, 0.027, 0.038)},
    "robotiq_2f140": {"body": (0.21, 0.085, 0.187), "finger": (0.032, 0.03, 0.06)},
}


class Jaws(Section):
    """What a bundle records of a parallel gripper: a box on the flange and two box fingers."""

    stroke: PositiveFloat = 0.085
    body: Size = (0.11, 0.05, 0.09)
    """Along the closing direction, across it, and out of the flange."""
    finger: Size = (0.008, 0.016, 0.075)
    """Thickness, width and length: of the fingers, or of a box round either one's mesh."""
    speed: PositiveFloat = 0.15
    """Of the gap."""
    force: PositiveFloat = 40.0
    friction: PositiveFloat = 0.8
    clearance: PositiveFloat = 0.004
    """Between each open finger and the part."""


class Wiring(Section):
    """Of a digital gripper. Each pin is high for what its name says."""

    close_output: Pin | None = None
    open_output: Pin | None = None
    gripped_input: Pin | None = None
    """The fingers rest on a part."""
    opened_input: Pin | None = None
    closed_input: Pin | None = None
    """The fingers have met, with nothing between them."""

    @property
    def outputs(self) -> list[int]:
        return [pin for pin in (self.close_output, self.open_output) if pin is not None]

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.close_output == self.open_output:
            raise ValueError("give close_output, open_output or both, on different pins")
        given = (self.gripped_input, self.opened_input, self.closed_input)
        inputs = [pin for pin in given if pin is not None]
        if len(set(inputs)) < len(inputs):
            raise ValueError("give each input a pin of its own")
        if self.closed_input is not None and self.opened_input is None:
            raise ValueError(
                "closed_input needs opened_input too, or fingers that never moved would count "
                "as holding a part"
            )
        return self


class _Reach(Jaws):
    tcp: Pose

    @property
    def mount(self) -> Pose:
        x, y, z, _ = (self.tcp.matrix @ (0, 0, -self.body[2] - self.finger[2], 1)).tolist()
        if z < -MAX_SINK:
            raise ValueError(
                f"tcp puts the gripper's body {-z * 1000:.1f} mm inside the flange; "
                "check it against body and finger"
            )
        return Pose(xyz=(x, y, z), rpy=self.tcp.rpy)


class ToolConfig(Jaws):
    driver: Driver = "parallel"
    wiring: Wiring | None = None
    mount: Pose = Pose(xyz=(0.0, 0.0, 0.0))
    """Of the gripper's body, in the flange's frame."""
    tcp: Pose | None = None
    """Of the tool's frame, in the flange's. Reading turns it into `mount`, and leaves None."""
    finger_meshes: FingerMeshes | None = None
    pad: tuple[PositiveFloat, PositiveFloat] | None = None
    """The width, and the length from the tip, over which both fingers are flat and may grip."""
    bracket: Bracket | None = None
    mass: PositiveFloat = 1.0
    """Of all that the flange carries, kg."""
    centre_of_mass: tuple[float, float, float] | None = None
    """In the flange's frame; the middle of the body if not given."""

    @property
    def payload(self) -> tuple[float, tuple[float, ...]] | None:
        """The mass and its centre, if stated: a default must not overwrite the robot's setting."""
        if "mass" not in self.model_fields_set:
            return None
        middle = self.mount.matrix @ (0, 0, self.body[2] / 2, 1)
        return self.mass, self.centre_of_mass or tuple(middle[:3].tolist())

    @property
    def is_symmetric(self) -> bool:
        """Whether half a turn about the tool's axis leaves the fingers as they were."""
        return self.finger_meshes is None or self.finger_meshes.left == self.finger_meshes.right

    @property
    def pad_size(self) -> tuple[float, float]:
        return self.pad or self.finger[1:]

    @property
    def is_plain(self) -> bool:
        """Whether the fingers are two boxes that grip with their whole faces."""
        return self.finger_meshes is None and self.pad is None

    @property
    def linkage(self) -> Linkage | None:
        return LINKAGES.get(self.driver)

    @property
    def joint(self) -> str:
        """The one that a ros2_control gripper controller moves."""
        return self.linkage.joint if self.linkage else "left_finger_joint"

    @property
    def opens_fully(self) -> bool:
        """Whether the fingers can stop only on a part or at the ends of their stroke."""
        return self.driver == "digital"

    @property
    def resolution(self) -> float:
        """Of the measured gap."""
        return self.linkage.resolution if self.linkage else 0.0

    def shortfall(self, gap: float) -> float:
        """How much shorter the fingers are at this gap than `finger` says."""
        return self.linkage.shortfall(gap) if self.linkage else 0.0

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        cls.check_keys(values)  # A misspelt size would be blamed on the tcp.
        if (driver := str(values.get("driver"))) in SHAPES:
            values = {"stroke": LINKAGES[driver].stroke, **SHAPES[driver], **values}
        if values.get("tcp") is None:
            return values
        if "mount" in values:
            raise ValueError("give mount or tcp, not both: each follows from the other")
        reach = _Reach.model_validate(
            {key: values[key] for key in values.keys() & _Reach.model_fields}
        )
        return {**values, "mount": reach.mount, "tcp": None}

    @model_validator(mode="after")
    def _pad_fits(self) -> Self:
        if any(pad > most for pad, most in zip(self.pad_size, self.finger[1:], strict=True)):
            raise ValueError(f"pad must fit the finger's width and length, {list(self.finger[1:])}")
        return self

    @model_validator(mode="after")
    def _suits_the_driver(self) -> Self:
        if self.driver == "digital" and self.wiring is None:
            raise ValueError("a digital gripper needs its wiring, such as {close_output: 16}")
        if self.driver != "digital" and self.wiring is not None:
            raise ValueError(f"wiring is for driver: digital, but the driver is {self.driver}")
        if self.linkage and self.stroke > self.linkage.stroke:
            raise ValueError(f"the stroke of a {self.driver} is at most {self.linkage.stroke} m")
        return self
