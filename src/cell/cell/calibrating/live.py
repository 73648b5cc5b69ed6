"""Gathering a step's data from a running cell, and from the person at its pendant."""

import sys
from collections.abc import Sequence
from typing import Any

from cell.calibrating.recording import Recording, Step, Touch
from cell.calibrating.sensors import Sensors
from cell.calibrating.session import Session
from cell.commands import progress
from cell.running import OWN_CELL_FILE, Setup
from cell_core.arrays import Floats
from cell_core.calibration import load_calibrated
from cell_core.config import CellConfig
from cell_core.errors import Failure, UserError
from cell_localization.calibration.board import MARKS, Board
from cell_localization.calibration.collecting import Collector, Shot
from cell_ros import topics
from cell_ros.motion_client import MotionClient
from cell_ros.runtime import driver_name

TIP_TOUCHES = (
    "pointing straight down",
    *(f"tilted 30 to 45 degrees towards the base's {way}" for way in ("+x", "+y", "-x", "-y")),
    "pointing down, and turned a quarter about its own axis",
)


class Toucher:
    """Reads the arm while a person moves it."""

    def __init__(self, node: Any, setup: Setup, config: CellConfig) -> None:
        if setup.is_example:
            raise UserError(
                f"A real arm does not move by the example {setup.config}. {OWN_CELL_FILE}"
            )
        self._node, self._setup, self._config = node, setup, config
        self.motion = MotionClient(node)
        self.sensors = Sensors(node, config, setup.drivers)

    def prepare(self) -> None:
        self.close_fingers("on the pointer" if self._config.calibration.pointer else "fully")
        self._hand_over()

    def touch(self, places: Sequence[str]) -> list[Floats]:
        """The flange's pose at each."""
        tip = "pointer's tip" if self._config.calibration.pointer else "closed finger tips"
        progress(f"The cell will not move the arm. Move it yourself, and touch with the {tip}.")
        flanges = [self._touch(place) for place in places]
        if self._setup.drivers == "real":
            progress("Hand the robot back to the cell, then run `cell reset`.")
        return flanges

    def close_fingers(self, purpose: str) -> None:
        """Asks even after --yes, since a hand may be near them."""
        if self._setup.drivers == "real":
            _confirm(f"The fingers will close {purpose}. Keep your own clear of them.")
            self.motion.grip(0.0)

    def _hand_over(self) -> None:
        if self._setup.drivers != "real":
            return
        if self._config.arm.family.vendor == "ur":
            progress("Switch the pendant to local control.")
            return
        from cell_motion.drivers.switching import ControllerSwitch

        # Guiding an arm that is under control would take its driver down, joint states and all.
        switch = ControllerSwitch(self._node, driver_name(topics.SWITCH_CONTROLLERS, "real"))
        switch(off=[topics.ARM_CONTROLLERS["franka"]])
        progress("The arm's controller is off. In Desk, choose Programming to guide the arm.")

    def _touch(self, place: str) -> Floats:
        """A touch that fails is asked for again, so that the earlier ones are not lost."""
        while True:
            _ask(f"Touch {place}, then press Enter.")
            try:
                return self.sensors.flange()
            except Failure as failure:
                progress(failure.message)


class Live:
    def __init__(self, node: Any, setup: Setup, session: Session, confirmed: bool) -> None:
        """`confirmed`: the user has agreed beforehand that a real arm may move."""
        self._setup, self._session, self._confirmed = setup, session, confirmed
        self._config = load_calibrated(setup.config, setup.calibration)
        self._toucher = Toucher(node, setup, self._config)
        self._motion, self._sensors = self._toucher.motion, self._toucher.sensors

    def record(self, step: Step) -> Recording:
        if step == "camera":
            return self._session.record(self._views())
        self._toucher.prepare()
        shots = [self._image_of_board()] if step == "touch" else []
        flanges = enumerate(self._toucher.touch(self._places(step)), 1)
        touches = [Touch(flange, number if step == "touch" else None) for number, flange in flanges]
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
            f"{self._setup.speed:.0%} speed, tilting the tool by about 40 degrees and turning it "
            "far. It avoids only what the cell file describes. Ctrl-C stops it."
        )
        if not on_wrist:
            self._toucher.close_fingers("on the board's block")
        if self._setup.drivers == "real" and not self._confirmed:
            _confirm("The real arm will move. Stand clear, with the emergency stop in reach.")
        shots = Collector(config, self._motion, self._sensors.shoot, progress).collect()
        progress("Take the board away." + ("" if on_wrist else " `cell release` lets it go."))
        return shots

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
