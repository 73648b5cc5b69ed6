"""A folder of calibration data, in the layout of ROS-Industrial's industrial_calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np
import PIL.Image
import yaml
from pydantic import Field, PositiveFloat, ValidationError, model_validator

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_core.config.calibration import BoardConfig
from cell_core.documents import ForeignSection, explain, read_yaml
from cell_core.errors import Failure, UserError
from cell_core.photos import read_photo
from cell_core.poses import from_quaternion, quaternion_of
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.board import DICTIONARIES, MARKS
from cell_localization.calibration.collecting import Shot

Step = Literal["camera", "touch", "table", "tool"]
STEPS: tuple[Step, ...] = get_args(Step)
INDEX, CELL_FILE = "cal_data.yaml", "cell.yaml"
FORMAT = 1
MAX_REACH = 6.0
"""Metres. No arm's flange is further from its base."""
UNIT_TOLERANCE = 0.01


class _Pose(ForeignSection):
    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float

    @model_validator(mode="after")
    def _plausible(self) -> Self:
        if (reach := np.linalg.norm([self.x, self.y, self.z])) > MAX_REACH:
            raise ValueError(f"the flange is {reach:.0f} from the base; the units must be metres")
        if abs(np.linalg.norm([self.qx, self.qy, self.qz, self.qw]) - 1) > UNIT_TOLERANCE:
            raise ValueError("qx, qy, qz and qw are no unit quaternion")
        return self


class _Posture(ForeignSection):
    pose: str | None = None
    joints: tuple[float, ...] | None = None

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.pose is None) == (self.joints is None):
            raise ValueError("give either pose, a file, or joints, a list of angles")
        return self


class _View(_Posture):
    image: str


class _Touch(_Posture):
    point: int | None = Field(default=None, ge=1, le=MARKS)


class _Target(ForeignSection):
    type: Literal["CharucoGridTargetFinder"] = "CharucoGridTargetFinder"
    rows: int
    cols: int
    chessboard_dim: float
    aruco_marker_dim: float
    dictionary: str


class _Lens(ForeignSection):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)


class _Index(ForeignSection):
    format: int = Field(default=FORMAT, ge=FORMAT, le=FORMAT)
    step: Step | None = None
    data: tuple[_View, ...] = ()
    touches: tuple[_Touch, ...] = ()
    target_finder: _Target | None = None
    intrinsics: _Lens | None = None
    static_camera: bool | None = None
    board_on_table: bool = False


@dataclass(frozen=True, eq=False)
class Touch:
    flange: Floats
    point: int | None = None
    """The number of the board's mark."""


class Recording:
    def __init__(self, folder: Path) -> None:
        if not (folder / INDEX).is_file():
            raise UserError(
                f"There is no {folder / INDEX}. Give a folder that `cell calibrate` saved, or one "
                "laid out as docs/calibration.md describes."
            )
        self.folder = folder
        self._index = index = read_yaml(folder / INDEX, _Index)
        self.step, self.board_on_table = index.step, index.board_on_table
        self.static_camera = index.static_camera
        self.names = [self._path(view.image).stem for view in index.data]

    def board(self, config: CellConfig | None) -> BoardConfig:
        target = self._index.target_finder
        if target is None:
            if config is None:
                raise UserError(f"{self.folder / INDEX} lacks target_finder, the board. Add it.")
            return config.calibration.board
        by_number = {str(number): name for name, number in DICTIONARIES.items()}
        try:
            return BoardConfig(
                columns=target.cols,
                rows=target.rows,
                square=target.chessboard_dim,
                marker=target.aruco_marker_dim,
                dictionary=by_number.get(target.dictionary, target.dictionary),
            )
        except ValidationError as error:
            raise UserError(
                f"{self.folder / INDEX}: in target_finder, {explain(error)}. "
                "The units of its sizes are metres."
            ) from error

    def image(self, number: int) -> Image:
        return read_photo(self._path(self._index.data[number].image))

    def flanges(self, config: CellConfig | None) -> Floats:
        """Of the views."""
        return np.array([self._flange(view, config) for view in self._index.data])

    def touches(self, config: CellConfig) -> list[Touch]:
        if not self._index.touches:
            raise UserError(f"{self.folder / INDEX} lists no touches, which this step needs.")
        return [Touch(self._flange(each, config), each.point) for each in self._index.touches]

    def lens(self, width: int, height: int) -> Intrinsics | None:
        if self._index.intrinsics is None:
            return None
        lens = Intrinsics(width, height, **dict(self._index.intrinsics))
        try:
            lens.check_fits(width, height, "lens")
        except Failure as failure:
            raise UserError(
                f"{self.folder / INDEX}: its intrinsics do not fit images of {width} x {height}. "
                "Correct them, or take them out to have the lens measured."
            ) from failure
        return lens

    def _path(self, name: str) -> Path:
        path = self.folder / name.replace("\\", "/")
        if not path.is_file():
            raise UserError(f"{path} is missing. Restore it, or take its entry out of {INDEX}.")
        return path

    def _flange(self, posture: _Posture, config: CellConfig | None) -> Floats:
        if posture.pose is not None:
            pose = read_yaml(self._path(posture.pose), _Pose)
            return from_quaternion((pose.x, pose.y, pose.z), (pose.qx, pose.qy, pose.qz, pose.qw))
        if config is None:
            raise UserError(f"{self.folder / INDEX} gives joints, so name its cell with --config.")
        arm, joints = Kinematics(config), np.array(posture.joints)
        if len(joints) != len(arm.lower) or ((joints < arm.lower) | (joints > arm.upper)).any():
            raise UserError(
                f"{self.folder / INDEX}: {joints.tolist()} is no posture of a {config.arm.model}. "
                f"Give {len(arm.lower)} angles in radians, from the base outwards."
            )
        return arm.flange_pose(joints)


def write_recording(
    folder: Path, step: Step, config: CellConfig, shots: Sequence[Shot], touches: Sequence[Touch]
) -> None:
    """Into an empty folder. The index comes last, so an unfinished one is never read."""

    def write(name: str, content: object) -> str:
        (folder / name).write_text(yaml.safe_dump(content, sort_keys=False))
        return name

    def write_pose(name: str, pose: Floats) -> str:
        numbers = np.append(pose[:3, 3], quaternion_of(pose)).tolist()
        return write(f"poses/{name}.yaml", dict(zip(_Pose.model_fields, numbers, strict=True)))

    (folder / "poses").mkdir()
    views = []
    for number, shot in enumerate(shots, 1):
        image = f"images/{number}.png"
        (folder / image).parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(shot.image).save(folder / image, compress_level=1)
        views.append(_View(image=image, pose=write_pose(str(number), shot.flange)))
    board, lens = config.calibration.board, shots[0].lens if shots else None
    index = _Index(
        step=step,
        data=tuple(views),
        touches=tuple(
            _Touch(pose=write_pose(f"touch-{number}", touch.flange), point=touch.point)
            for number, touch in enumerate(touches, 1)
        ),
        target_finder=_Target(
            rows=board.rows,
            cols=board.columns,
            chessboard_dim=board.square,
            aruco_marker_dim=board.marker,
            dictionary=board.dictionary,
        ),
        intrinsics=_Lens.model_validate(vars(lens)) if lens else None,
        static_camera=config.camera.mount == "fixed",
        board_on_table=step == "touch" or config.camera.mount == "wrist",
    )
    write(CELL_FILE, config.model_dump(mode="json", exclude_defaults=True))
    write(INDEX, index.model_dump(mode="json", exclude_none=True))
