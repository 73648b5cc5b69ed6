"""The arm gathers its own views of the board.

The cell file's poses are only guesses, so the first views are modest ones. They give a first fit,
and the rest are aimed, and checked for collisions, by that.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, View
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_core.moves import Block, Move
from cell_core.poses import invert, planar
from cell_core.protocols import Arm
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.board import Board, Corners
from cell_localization.calibration.hand_eye import fit_hand_eye
from cell_localization.calibration.viewpoints import Layout, Viewpoints, in_short_order

FIRST_VIEWS, FIRST_BOLDNESS = 8, 0.6
ROUNDS, DRAWS_PER_VIEW = 3, 15
MAX_BLIND = 4
"""Views without the board, before any has shown it."""
# Metres.
HEADROOM = 0.04
"""Above the table, whose height is not yet measured."""
BOARD_MARGIN = 0.025
CAMERA_ROOM = 0.2
"""The side of the box that is avoided around a fixed camera."""
MAX_SURPRISE = 0.15
"""Of the held board from where the cell file puts it. The camera's own error is part of this."""
REFUSALS = (Code.UNREACHABLE, Code.BLOCKED, Code.UNSAFE)
"""The arm has not moved, and may well reach another pose."""


@dataclass(frozen=True, eq=False)
class Shot:
    image: Image
    flange: Floats
    """As the arm reports it."""
    lens: Intrinsics | None
    """The driver's, if it gives one."""


class Collector:
    def __init__(
        self, config: CellConfig, arm: Arm, shoot: Callable[[], Shot], say: Callable[[str], None]
    ) -> None:
        """`config` is the cell as the arm knows it. `shoot` gives a fresh image of it at rest."""
        self._config, self._arm, self._shoot, self._say = config, arm, shoot, say
        self._board, self._viewpoints = Board(config.calibration.board), Viewpoints(config)
        self._kinematics, self._viewing = Kinematics(config), np.array(config.arm.viewing_joints)
        flange = self._kinematics.flange_pose(self._viewing)
        self._tool_from_flange = invert(self._kinematics.tool_pose(self._viewing)) @ flange
        self._on_wrist = config.camera.mount == "wrist"
        self._shots: list[Shot] = []
        self._views: list[Corners] = []
        self._blind = 0
        camera = config.camera
        self._layout = Layout(
            self._tool_from_flange @ camera.pose.matrix if self._on_wrist else camera.pose.matrix,
            config.calibration.held.matrix,
            camera.nominal,
        )

    def collect(self) -> list[Shot]:
        """Those that show the board. The arm ends at its viewing joints, if it can."""
        if self._on_wrist:
            self._find_board()
        if self._get_bearings():
            for _ in range(ROUNDS):
                self._visit(self._config.calibration.views - len(self._shots), 1.0)
        self._try(self._arm.move, self._move(self._viewing))
        return self._shots

    def _find_board(self) -> None:
        self._arm.move(self._move(self._viewing))
        if not self._look():
            raise self._unseen()
        camera = self._shots[0].flange @ self._config.camera.pose.matrix
        board = camera @ self._views[0].camera_from_board(self._layout.lens)
        # The table says better how far away it is than its stated size and the lens do.
        view = View(self._layout.lens, camera)
        board[:3, 3] = view.on_plane(view.project(board[:3, 3]), self._config.table.height)
        self._layout = replace(self._layout, board=board)

    def _get_bearings(self) -> bool:
        for _ in range(ROUNDS):
            self._visit(FIRST_VIEWS, FIRST_BOLDNESS)
            with suppress(UserError):  # If that lasts, the final fit will give the reason.
                self._refit()
                return True
        return False

    def _visit(self, count: int, boldness: float) -> None:
        goals: list[Floats] = []
        refusal = None
        for _ in range(count * DRAWS_PER_VIEW):
            goal = self._viewpoints.next(self._layout, boldness)
            if refusal := self._try(lambda move: self._arm.check([move]), self._move(goal)):
                continue
            goals.append(goal)
            if len(goals) == count:
                break
        if refusal and not goals and len(self._shots) <= 1:
            raise Failure(
                refusal.code,
                f"The arm can reach no view of the board. {refusal.message} "
                "Check camera.pose, workspace and calibration.held.",
            )
        for goal in in_short_order(self._kinematics.tool_pose(self._arm.joints()), goals):
            if self._try(self._arm.move, self._move(goal)):
                continue
            if self._look():
                if len(self._shots) == 1 and not self._on_wrist:
                    self._check_held()
            elif not self._shots and self._blind >= MAX_BLIND:
                raise self._unseen()

    def _look(self) -> bool:
        shot = self._shoot()
        corners = self._board.find(shot.image)
        if corners is None:
            self._blind += 1
            self._say("The board is not seen from here.")
            return False
        self._shots.append(shot)
        self._views.append(corners)
        if len(self._shots) == 1 and shot.lens:
            self._layout = replace(self._layout, lens=shot.lens)
        wanted = self._config.calibration.views
        self._say(f"View {len(self._shots)} of {wanted}: {len(corners.points)} corners.")
        return True

    def _check_held(self) -> None:
        layout = self._layout
        tool = self._shots[0].flange @ invert(self._tool_from_flange)
        seen = layout.camera @ self._views[0].camera_from_board(layout.lens)
        if (off := math.dist(seen[:3, 3], (tool @ layout.board)[:3, 3])) > MAX_SURPRISE:
            raise UserError(
                f"The board is seen {off * 1000:.0f} mm from where the tool should hold it, so the "
                "arm could drive it into something. Check that the gripper holds it, and check "
                "calibration.held, calibration.board, camera.pose and camera.focal_length."
            )

    def _refit(self) -> None:
        flanges = np.array([shot.flange for shot in self._shots])
        fit = fit_hand_eye(flanges, self._views, self._layout.lens, self._config.camera.mount)
        camera, board = fit.estimate.mount_from_camera, fit.estimate.carrier_from_board
        if self._on_wrist:
            camera = self._tool_from_flange @ camera
        else:
            board = self._tool_from_flange @ board
        self._layout = replace(self._layout, camera=camera, board=board)

    def _move(self, goal: Floats) -> Move:
        config = self._config
        x, y = config.pick_region.x, config.pick_region.y
        middle = planar(sum(x) / 2, sum(y) / 2, config.table.height + HEADROOM / 2, 0)
        size = np.array([np.ptp(x) + 2 * HEADROOM, np.ptp(y) + 2 * HEADROOM, HEADROOM])
        table = Block("room above the table", middle, size)
        if self._on_wrist:
            return Move(goal, seen=(table,))
        camera = Block("room around the camera", self._layout.camera, np.full(3, CAMERA_ROOM))
        plate = config.calibration.board
        centre = self._layout.board @ planar(0, 0, plate.thickness / 2, 0)
        held = Block("board", centre, np.array([*plate.size, plate.thickness]) + 2 * BOARD_MARGIN)
        return Move(goal, seen=(table, camera), held=held)

    @staticmethod
    def _try(action: Callable[[Move], object], move: Move) -> Failure | None:
        """The refusal, if there is one."""
        try:
            action(move)
        except Failure as failure:
            if failure.code not in REFUSALS:
                raise
            return failure
        return None

    def _unseen(self) -> UserError:
        place = "lies in the pick region" if self._on_wrist else "faces the camera"
        return UserError(
            f"The camera does not find the board. Check that it {place}, that it is the one that "
            "calibration.board describes, and camera.pose. In the simulator, set "
            "`simulation: {board: true}`."
        )
