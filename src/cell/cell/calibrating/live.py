"""Gathering a step's data from a running cell, and from the person at its pendant."""

import sys
from typing import Any

from cell.calibrating.recording import Recording, Step, Touch
from cell.calibrating.sensors import Sensors
from cell.calibrating.session import Session
from cell.commands import progress
from cell.running import Setup
from cell_core.calibration import load_calibrated
from cell_core.errors import UserError
from cell_localization.calibration.board import MARKS, Board
from cell_localization.calibration.collecting import Collector, Shot
from cell_ros.motion_client import MotionClient

TIP_TOUCHES = (
    "pointing straight down",
    *(f"tilted 30 to 45 degrees towards the base's {way}" for way in ("+x", "+y", "-x", "-y")),
    "pointing down, and turned a quarter about its own axis",
)
OPEN = 0.8
"""Of the stroke. Fingers further apart than this hold nothing."""


class Live:
    def __init__(self, node: Any, setup: Setup, session: Session, confirmed: bool) -> None:
        """`confirmed`: the user has agreed beforehand that a real arm may move."""
        self._setup, self._session, self._confirmed = setup, session, confirmed
        self._config = load_calibrated(setup.config, setup.calibration)
        self._motion = MotionClient(node)
        self._sensors = Sensors(node, self._config, setup.drivers == "simulated")

    def record(self, step: Step) -> Recording:
        if step == "camera":
            return self._session.record(self._views())
        pointer = self._config.calibration.pointer
        self._close_fingers("on the pointer" if pointer else "fully")
        shots = [self._image_of_board()] if step == "touch" else []
        tip = "pointer's tip" if pointer else "closed finger tips"
        progress(f"The cell will not move the arm. Jog it with the pendant; touch with the {tip}.")
        touches = []
        for number, place in enumerate(self._places(step), 1):
            _ask(f"Touch {place}, then press Enter.")
            touches.append(Touch(self._sensors.flange(), number if step == "touch" else None))
        return self._session.record(shots, touches)

    def _views(self) -> list[Shot]:
        config = self._config
        self._sensors.shoot()  # A faulty camera should show before anything moves.
        on_wrist = config.camera.mount == "wrist"
        x, y, z = (round(1000 * each) for each in config.calibration.held.xyz)
        progress(
            "Clear the table, and tape the board flat in the middle of the pick region."
            if on_wrist
            else f"Clear the table. The gripper must hold the board, with its middle within 20 mm "
            f"of ({x}, {y}, {z}) mm in the tool's frame (calibration.held)."
        )
        progress(
            f"The arm will visit about {config.calibration.views} poses above the pick region at "
            f"{self._setup.speed:.0%} speed, tilting the tool by up to 40 degrees and turning it "
            "far. It avoids only what the cell file describes. Ctrl-C stops it."
        )
        if not on_wrist:
            self._close_fingers("on the board's block")
        if self._setup.drivers == "real" and not self._confirmed:
            _confirm("The real arm will move. Stand clear, with the emergency stop in reach.")
        shots = Collector(config, self._motion, self._sensors.shoot, progress).collect()
        progress("Take the board away." + ("" if on_wrist else " `cell release` lets it go."))
        return shots

    def _close_fingers(self, purpose: str) -> None:
        """Asks even after --yes, since a hand may be near them."""
        # A gripper that cannot tell its gap gives NaN.
        closed = OPEN * self._config.tool.stroke
        if self._setup.drivers == "real" and not self._motion.gap() <= closed:
            _confirm(f"The fingers will close {purpose}. Keep your own clear of them.")
            self._motion.grip(0.0)

    def _image_of_board(self) -> Shot:
        board = Board(self._config.calibration.board)
        _ask(
            "Tape the board to the table, jog the arm so that the camera sees it, and press Enter."
        )
        while not board.find((shot := self._sensors.shoot()).image):
            _ask("The camera does not find the board. Move it or the arm, and press Enter.")
        earlier = self._session.earlier.camera
        return Shot(shot.image, shot.flange, earlier.lens.intrinsics) if earlier else shot

    def _places(self, step: Step) -> list[str]:
        if step == "touch":
            return [f"point {number + 1} of the board" for number in range(MARKS)]
        if step == "tool":
            return [f"the same fixed spike, with the tool {way}" for way in TIP_TOUCHES]
        (near, far), (right, left) = self._config.pick_region.x, self._config.pick_region.y
        middle = (right + left) / 2
        places = [(near, y) for y in (right, middle, left)] + [
            (far, y) for y in (left, middle, right)
        ]
        frame = self._config.arm.family.base_frame
        return [f"the table near x {x:.2f}, y {y:.2f} in {frame}" for x, y in places]


def _ask(prompt: str) -> str:
    progress(prompt)
    if not (answer := sys.stdin.readline()):
        raise UserError(
            "This needs a person's answer, and the input has ended. Run it in a terminal; or give "
            "--yes to let the arm collect views, or --from to read recorded data."
        )
    return answer.strip().lower()


def _confirm(warning: str) -> None:
    if _ask(f"{warning} Type yes to go on.") != "yes":
        raise UserError("Not confirmed, so the arm has not moved.")
