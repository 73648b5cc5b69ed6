"""The cell file as a whole, and its smaller sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cell_core.config.arm import ArmConfig
from cell_core.config.calibration import CalibrationConfig
from cell_core.config.camera import CameraConfig
from cell_core.config.parts import PartConfig
from cell_core.config.plc import PlcConfig
from cell_core.config.space import Area, Obstacle, Table, Workspace
from cell_core.config.targets import AnyTarget, Target, Tray
from cell_core.config.tool import ToolConfig
from cell_core.config.wire_loop import WireLoopConfig
from cell_core.documents import FileName, Section, read_yaml
from cell_core.errors import UserError
from cell_core.moves import TABLE

FORMAT = 1
WRIST = "wrist"

Mode = Literal["high-precision", "real-time"]
MODES: tuple[Mode, ...] = get_args(Mode)
Share = Annotated[float, Field(gt=0, le=1)]
JobNumber = Annotated[int, Field(ge=1, lt=2**16)]
"""It fits a Modbus register. A request for job 0 sends each part to its default target."""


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
    seating_force: PositiveFloat = 8.0
    """At which a part that is lowered into a pocket has met something."""
    seating_tolerance: PositiveFloat = 0.001
    """A part that meets something further above its pocket's floor is not seated."""


class ConnectionConfig(Section):
    gripper_port: str = "/dev/ttyUSB0"
    """A Robotiq's serial adapter, or `WRIST` for a UR's tool connector."""
    driver_arguments: dict[str, str] = {}
    """Further arguments for the launch file of the arm's maker."""


class SimulationConfig(Section):
    servo_lag: PositiveFloat = 0.02
    camera_latency: PositiveFloat = 0.04
    camera_rate: PositiveFloat = 15.0
    distortion: tuple[float, float, float, float, float] = (-0.12, 0.05, 0.001, -0.0008, 0.0)
    distractors: int = Field(default=2, ge=0, le=20)
    presented: bool = False
    """Lay each part on the face that its pocket takes, as a feeder would."""
    density: PositiveFloat = 2700.0
    """Of parts, kg/m^3."""
    board: bool = False
    """Show the calibration board: on the table to a wrist camera, on the tool to a fixed one."""


class CellConfig(Section):
    format: int = Field(ge=FORMAT, le=FORMAT)
    arm: ArmConfig
    tool: ToolConfig = ToolConfig()
    camera: CameraConfig
    table: Table
    workspace: Workspace
    obstacles: dict[str, Obstacle] = {}
    pick_region: Area
    targets: dict[str, AnyTarget]
    wire_loop: WireLoopConfig | None = None
    """With it, the cell plays that game and picks nothing."""
    bundle: FileName = ""
    """The one that runs if no other is named."""
    parts: dict[str, PartConfig] = {}
    jobs: dict[JobNumber, Annotated[dict[str, str], Field(min_length=1)]] = {}
    """Each gives a target for every part that it takes."""
    plc: PlcConfig | None = None
    perception: PerceptionConfig = PerceptionConfig()
    grasping: GraspingConfig = GraspingConfig()
    calibration: CalibrationConfig = CalibrationConfig()
    connection: ConnectionConfig = ConnectionConfig()
    simulation: SimulationConfig = SimulationConfig()

    @property
    def finger_room(self) -> float:
        """The least distance between parts: a finger, with clearance and margin on each side."""
        return self.tool.finger[0] + 2 * (self.tool.clearance + self.grasping.margin)

    def grip_force(self, part: str) -> float:
        return self.parts.get(part, PartConfig()).force or self.tool.force

    @model_validator(mode="before")
    @classmethod
    def _nothing_to_pick(cls, values: Any) -> Any:
        game = values.get("wire_loop") if isinstance(values, dict) else None
        if not isinstance(game, dict) or "region" not in game:
            return values
        return {"pick_region": game["region"], "targets": {}, **values}

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if not self.wire_loop and not self.targets:
            raise ValueError("targets is empty; give at least one")
        if self.wire_loop and (self.targets or self.plc):
            raise ValueError("a cell with a wire_loop picks nothing; remove its targets and plc")
        if self.wire_loop and self.camera.mount != WRIST:
            raise ValueError(f"wire_loop needs camera.mount: {WRIST}")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needs = {"digital": "ur", "franka_hand": "franka"}.get(self.tool.driver)
        if needs not in (None, self.arm.family.vendor):
            raise ValueError(f"tool.driver {self.tool.driver} does not work on a {self.arm.model}")
        if self.connection.gripper_port == WRIST and self.arm.family.vendor != "ur":
            raise ValueError(f"connection.gripper_port: only a UR has a {WRIST} port")
        for part in self.parts:
            force, most = self.grip_force(part), self.tool.force
            if force > most:
                raise ValueError(f"parts.{part}.force is {force:g} N, above tool.force, {most:g} N")
            if force < most and self.tool.driver == "digital":
                raise ValueError(f"parts.{part}.force: a digital gripper has only tool.force")
        names = [TABLE, *self.targets, *self.obstacles]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"'{name}' names more than one target, obstacle or the table")
        return self

    @model_validator(mode="after")
    def _targets_serve(self) -> Self:
        for name, target in self.targets.items():
            if "/" in name:
                raise ValueError(f"target '{name}': a / would be taken for the number of a slot")
            if isinstance(target, Target) and self.pick_region.contains(target.x, target.y):
                raise ValueError(
                    f"target '{name}' lies in pick_region, so its part would be picked again"
                )
        routes = [
            (f"parts.{part}.target", part, each.target)
            for part, each in self.parts.items()
            if each.target is not None
        ]
        for number, job in self.jobs.items():
            routes += [(f"jobs.{number}.{part}", part, name) for part, name in job.items()]
        for key, part, name in routes:
            if name not in self.targets:
                raise ValueError(f"{key} is '{name}'; choose from {', '.join(self.targets)}")
            tray = self.targets[name]
            if isinstance(tray, Tray) and all(pattern.part != part for pattern in tray.slots):
                raise ValueError(f"{key} is '{name}', which has no slots for '{part}'")
        return self


def read_mode(text: str) -> Mode:
    for mode in MODES:
        if mode == text:
            return mode
    raise UserError(f"There is no mode '{text}'. Choose {' or '.join(MODES)}.")


def load_config(path: Path) -> CellConfig:
    return read_yaml(path, CellConfig)
