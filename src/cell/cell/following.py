"""Plays a joint trajectory in a running cell, through the motion node's own actions."""

import math
import threading

import numpy as np

from cell.remote import RemoteCell
from cell.retargeting.curve import Curve
from cell.retargeting.recording import Recording
from cell.running import OWN_CELL_FILE, running_setup
from cell_core.calibration import load_calibrated
from cell_core.config.arm import AT_VIEW
from cell_core.errors import Code, Failure
from cell_core.moves import Move
from cell_grasping.handling import BY_HAND, TAKE_IT_OUT
from cell_grasping.node import IDLE
from cell_interfaces.action import FollowPath
from cell_interfaces.msg import Posture
from cell_motion import gate
from cell_motion.replaying import replayed
from cell_motion.scene import Layout, Scene
from cell_motion.spline import PERIOD
from cell_ros import topics
from cell_ros.calls import Action
from cell_ros.motion_client import MotionClient, carry_out


class Follower:
    def __init__(self, cell: RemoteCell) -> None:
        self._cell, self._setup = cell, running_setup(cell.node)
        self.config = load_calibrated(self._setup.config, self._setup.calibration)
        self._motion = MotionClient(cell.node)
        self._follow = Action(cell.node, FollowPath, topics.FOLLOW)

    def check(self, recording: Recording) -> str:
        """Without moving, fail as motion would once at the start. Returns what would happen."""
        self._refuse_unless_free()
        if self._setup.is_example:
            raise Failure(Code.UNSAFE, f"This arm runs on an example's cell file. {OWN_CELL_FILE}")
        recording = _thinned(recording)
        trajectory = replayed(self.config.arm, recording.times, recording.joints)
        gap = float(np.fmin(self._motion.gap(), self.config.tool.stroke))
        move = Move(recording.joints[-1], gap=gap)
        gate.check_course(Scene(Layout(self.config), move), move, trajectory)
        return (
            "The arm would go slowly to the trajectory's start, and then follow it for "
            f"{trajectory.times[-1] / self._setup.speed:.1f} s. The cell does not look first. "
            "Check that nothing loose is in the way, and that the fingers are empty."
        )

    def play(self, recording: Recording) -> None:
        self._refuse_unless_free()
        recording = _thinned(recording)
        self._motion.move(Move(recording.joints[0], pace=BY_HAND))
        waypoints = [Posture(joints=row) for row in recording.joints.tolist()]
        goal = FollowPath.Goal(waypoints=waypoints, times=recording.times.tolist())
        carry_out(self._follow, goal, threading.Event())

    def _refuse_unless_free(self) -> None:
        joints, state, arm = self._motion.joints(), self._cell.state(), self.config.arm
        if state.phase != IDLE:
            raise Failure(Code.BUSY, f"The cell is {state.phase}. Wait until it is idle.")
        if state.holding:
            raise Failure(Code.HOLDING, f"The gripper holds '{state.holding}': {TAKE_IT_OUT}.")
        if taken := ", ".join(state.occupied_targets):
            reason = f"Parts lie on {taken}, and nothing would steer round them. Empty them first."
            raise Failure(Code.TARGET_OCCUPIED, reason)
        # Anywhere else, the open fingers could be round a part.
        if not (arm.is_at_view(joints) or np.allclose(joints, arm.home, 0, AT_VIEW)):
            raise Failure(Code.UNSAFE, "The arm is not at home. Call home first.")


def _thinned(recording: Recording) -> Recording:
    """Motion samples no more finely than this."""
    count = math.ceil(recording.times[-1] / PERIOD) + 1
    if count >= len(recording.times):
        return recording
    times = np.linspace(0, recording.times[-1], count)
    return Recording(times, Curve(recording.times, recording.joints)(times))
