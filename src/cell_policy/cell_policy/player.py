"""The wire loop on an arm: by the reset plane to the start, and then along the wire."""

import math
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_core.files import writing
from cell_core.moves import Move
from cell_core.poses import planar
from cell_core.protocols import StreamingArm
from cell_core.streams import Stream
from cell_geometry.games import SUFFIX, RecordedGame, write_game
from cell_geometry.rig import LOOP_FROM_TOOL, WIRE
from cell_geometry.steering import OPENING
from cell_geometry.wires import THICKNESS
from cell_policy.game import Eye, Game, Show
from cell_policy.pilot import OPENING_TOLERANCE, Pilot

MAX_TILT = math.radians(3)
LIFTING_PACE = 0.2
FEELING = 1.6 * THICKNESS
"""The last of the way down, on which a finger could land on the wire."""


class Player:
    def __init__(
        self, config: CellConfig, arm: StreamingArm, eye: Eye, show: Show = lambda *_: None
    ) -> None:
        self._arm, self._eye, self._show = arm, eye, show
        self._pilot = Pilot(config)
        self._rig, self._settings = self._pilot.rig, self._pilot.rig.settings

    def play(self) -> str:
        """Says how it went if the loop reached the goal, and fails otherwise."""
        self._to_start()
        game = Game(self._pilot, self._eye, self._show)
        failure = self._follow(game)
        touched, at = bool(failure and failure.code is Code.CONTACT), None
        with suppress(Failure):  # A fault may have latched.
            at = self._rig.loop_pose(self._arm.joints())
        note = self._keep(game.record(touched=touched, at=at))
        if failure:
            raise Failure(failure.code, failure.message + note) from failure
        return f"The loop reached the goal, after {game.length:.2f} m.{note}"

    def _follow(self, game: Game) -> Failure | None:
        seen, speed = (self._rig.block,), self._settings.speed
        try:
            if self._arm.stream(Stream(speed, math.pi, seen, contacts=(WIRE,), probing=True), game):
                reason = f"The loop touched the wire within its first {game.length:.2f} m."
                return Failure(Code.CONTACT, f"{reason} The next game lifts it off.")
        except Failure as failure:
            if failure.code is not Code.TIMEOUT:
                return failure
            reason = "No frame came in time to steer by, so the arm has stopped. Check the camera."
            return game.failure or (
                Failure(Code.STALE_CAMERA, reason) if game.is_blind else failure
            )
        return game.failure

    def _to_start(self) -> None:
        rig, settings = self._rig, self._settings
        start, loop = rig.start_posture(), rig.loop_pose(self._arm.joints())
        seen, contacts = (rig.block,), (WIRE,)
        if (rise := settings.height + settings.lift - loop[2, 3]) > THICKNESS / 10:
            if loop[2, 2] < math.cos(MAX_TILT):
                reason = "The loop is tilted and below the reset plane, so it might catch the wire."
                raise Failure(Code.BLOCKED, f"{reason} Jog it up and clear.")
            lifted = planar(0, 0, rise, 0) @ loop @ LOOP_FROM_TOOL
            self._arm.move(Move(lifted, rise, seen=seen, contacts=contacts, pace=LIFTING_PACE))
        is_narrow = self._arm.gap() < OPENING - OPENING_TOLERANCE
        if is_narrow and self._arm.grip(OPENING) < OPENING - OPENING_TOLERANCE:
            raise Failure(Code.GRIPPER_FAULT, "The fingers are the loop, and do not open fully.")
        down = Move(start, approach=settings.lift, seen=seen, contacts=contacts, probe=FEELING)
        if self._arm.move(down):
            reason = "The loop met something as it came down at the start."
            raise Failure(Code.CONTACT, f"{reason} Check that the wire passes wire_loop.start.")

    def _keep(self, game: RecordedGame | None) -> str:
        """A note for the answer. A full disk does not change how the game went."""
        if not (game and self._settings.experience):
            return ""
        folder = Path(self._settings.experience)
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}{SUFFIX}"
        try:
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
            write_game(game, folder / name)
        except UserError as error:
            return f" It was not recorded. {error}"
        return f" It is recorded in {folder / name}."
