"""The cell file: one validated description that the simulator and the planners share.

Metres, radians, seconds and newtons, in the arm's ``base_link`` frame.
"""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_core.documents import Section, read_yaml
from cell_core.errors import UserError
from cell_core.moves import TABLE
from cell_core.poses import from_rpy, planar

FORMAT = 1

Mode = Literal["high-precision", "real-time"]
MODES: tuple[Mode, ...] = get_args(Mode)
Triple = tuple[float, float, float]
Size = tuple[PositiveFloat, PositiveFloat, PositiveFloat]
Share = Annotated[float, Field(gt=0, le=1)]


class Pose(Section):
    xyz: Triple
    rpy: Triple = (0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Floats:
        return from_rpy(self.xyz, self.rpy)


class Area(Section):
    """Lower and upper bounds."""

    x: tuple[float, float]
    y: tuple[float, float]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for axis, bounds in self:
            if isinstance(bounds, tuple) and bounds[0] >= bounds[1]:
                raise ValueError(f"{axis} must be [lower, upper], not {list(bounds)}")
        return self

    def contains(self, x: float, y: float) -> bool:
        return self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1]


class Workspace(Area):
    """The tool never leaves this box."""

    z: tuple[float, float]


class Table(Area):
    height: float


class Obstacle(Pose):
    """A box, centred on its pose."""

    size: Size


class Target(Section):
    """A flat fixture on the table, which takes one part."""

    x: float
    y: float
    yaw: float = 0.0
    size: Size = (0.11, 0.11, 0.005)


class ArmConfig(Section):
    model: Literal["ur5e"] = "ur5e"
    home: tuple[float, ...]
    view: tuple[float, ...] | None = None
    """Where the arm waits while the camera looks; home if not given."""
    max_speed: PositiveFloat = 3.14
    max_acceleration: PositiveFloat = 5.0
    max_jerk: PositiveFloat = 100.0

    @property
    def viewing_joints(self) -> tuple[float, ...]:
        return self.view or self.home

    @model_validator(mode="after")
    def _one_value_per_joint(self) -> Self:
        if len(self.home) != 6 or len(self.viewing_joints) != 6:
            raise ValueError("home and view need six joint positions each")
        return self


class ToolConfig(Section):
    """A parallel gripper: a box on the flange and two box fingers."""

    stroke: PositiveFloat = 0.085
    body: Size = (0.11, 0.05, 0.09)
    """Along the closing direction, across it, and out of the flange."""
    finger: Size = (0.008, 0.016, 0.075)
    """Thickness, width and length."""
    speed: PositiveFloat = 0.15
    """Of the gap."""
    force: PositiveFloat = 40.0
    friction: PositiveFloat = 0.8
    clearance: PositiveFloat = 0.004
    """Between each open finger and the part."""


class CameraConfig(Section):
    mount: Literal["fixed", "wrist"]
    pose: Pose
    """Of the optical frame: in the world if fixed, in ``tool0`` if on the wrist."""
    width: PositiveInt = 640
    height: PositiveInt = 480
    focal_length: PositiveFloat = 1000.0
    """Nominal, in pixels, for teaching and simulation. A running cell uses the camera info."""

    @property
    def nominal(self) -> Intrinsics:
        focal, width, height = self.focal_length, self.width, self.height
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class PinnedGrasp(Section):
    """In the frame of a resting pose, as `cell inspect` numbers and draws them."""

    resting_pose: int = Field(ge=0)
    x: float
    y: float
    z: PositiveFloat
    yaw: float


class PartConfig(Section):
    target: str | None = None
    """The first free target if not given."""
    grasps: tuple[PinnedGrasp, ...] = ()


class PerceptionConfig(Section):
    min_score: Share = 0.25
    """Weaker detections are ignored."""
    min_fit: Share = 0.55
    """The share of a part's edges that must be found, if the network is sure of it."""
    timeout: PositiveFloat = 5.0
    """For a fresh frame to pass through perception."""
    stranger_height: PositiveFloat = 0.05
    """Assumed for objects that are no taught part."""


class GraspingConfig(Section):
    tries: PositiveInt = 3
    width_tolerance: PositiveFloat = 0.002
    """A settled gap further than this from the grasp's width is a miss."""
    margin: PositiveFloat = 0.002
    """Between the fingers and any neighbour."""
    headroom: PositiveFloat = 0.015
    """Above the tallest object, before the tool moves sideways."""


class SimulationConfig(Section):
    servo_lag: PositiveFloat = 0.02
    camera_latency: PositiveFloat = 0.04
    camera_rate: PositiveFloat = 15.0
    distortion: tuple[float, float, float, float, float] = (-0.12, 0.05, 0.001, -0.0008, 0.0)
    distractors: int = Field(default=2, ge=0, le=20)
    density: PositiveFloat = 2700.0
    """Of parts, kg/m^3."""


class CellConfig(Section):
    format: int = Field(ge=FORMAT, le=FORMAT)
    arm: ArmConfig
    tool: ToolConfig = ToolConfig()
    camera: CameraConfig
    table: Table
    workspace: Workspace
    obstacles: dict[str, Obstacle] = {}
    pick_region: Area
    targets: dict[str, Target] = Field(min_length=1)
    parts: dict[str, PartConfig] = {}
    perception: PerceptionConfig = PerceptionConfig()
    grasping: GraspingConfig = GraspingConfig()
    simulation: SimulationConfig = SimulationConfig()

    @property
    def finger_room(self) -> float:
        """The least distance between parts: a finger, with clearance and margin on each side."""
        return self.tool.finger[0] + 2 * (self.tool.clearance + self.grasping.margin)

    def seat(self, target: str) -> Floats:
        """Where the resting frame of a part belongs on a target."""
        fixture = self.targets[target]
        return planar(fixture.x, fixture.y, self.table.height + fixture.size[2], fixture.yaw)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [TABLE, *self.targets, *self.obstacles]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"'{name}' names more than one target, obstacle or the table")
        for name, target in self.targets.items():
            if self.pick_region.contains(target.x, target.y):
                raise ValueError(
                    f"target '{name}' lies in pick_region, so its part would be picked again"
                )
        for name, part in self.parts.items():
            if part.target is not None and part.target not in self.targets:
                raise ValueError(
                    f"parts.{name}.target is '{part.target}'; choose from {', '.join(self.targets)}"
                )
        return self


def read_mode(text: str) -> Mode:
    for mode in MODES:
        if mode == text:
            return mode
    raise UserError(f"There is no mode '{text}'. Choose {' or '.join(MODES)}.")


def load_config(path: Path) -> CellConfig:
    return read_yaml(path, CellConfig)
