"""The simulator as the drivers of the arm, the gripper and the camera."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.task import Future
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import JointState

from cell_core.errors import Code, Failure, UserError
from cell_interfaces.srv import LoadScene
from cell_ros import qos, topics
from cell_ros.answers import answering
from cell_ros.calls import wait_until
from cell_ros.camera_outlet import CameraOutlet
from cell_ros.conversions import to_stamp
from cell_ros.runtime import EXIT_DEADLINE, CellNode, run
from cell_sim import messages
from cell_sim.engines import make_plant
from cell_sim.film import Film
from cell_sim.gripper_controller import Grip, Verdict
from cell_sim.plant import Plant
from cell_sim.scenes import make_scene
from cell_sim.stream import Stream
from cell_sim.trajectory_controller import Goal, Outcome, Rejected, validate
from cell_sim.truth import write_truth

# Wall seconds.
TICK = 0.01
MAX_TICK = 0.04
"""A starved simulator slows down, where a jump would make its readings look stale."""
BRAKING_TIMEOUT = 4.0
LINGER = 0.3
"""After the arm stops, for the motion node to see that it has."""
FILM_BUDGET = EXIT_DEADLINE * 0.6
RESULT_LIFETIME = 10

GoalT = TypeVar("GoalT", Goal, Grip)


class SimulatorNode(CellNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        seed, gui = self.parameter("seed", 0), self.parameter("gui", False)
        film, truth = self.parameter("film", ""), self.parameter("truth", "")
        self._world = make_plant(
            self.parameter("sim", "pybullet"), self.config, self.bundle.parts, gui
        )
        self._camera = self._world.make_camera()
        self._stream = Stream(self._world, self._camera)
        self._truth = Path(truth) if truth else None
        self._load(seed, ())
        self._film = Film(self._world, Path(film)) if film else None

        self._time = self.create_publisher(ClockMessage, "/clock", qos.RELIABLE)
        self._joints = self.create_publisher(JointState, self.joint_states, qos.RELIABLE)
        has_camera = self.parameter("camera", True)
        self._outlet = CameraOutlet(self, has_depth=True) if has_camera else None
        self.create_service(LoadScene, topics.LOAD_SCENE, self._load_scene)
        self._actions = (
            _ArmAction(
                self,
                self._world,
                FollowJointTrajectory,
                topics.FOLLOW_TRAJECTORY[self.config.arm.family.vendor],
            ),
            _GripperAction(self, self._world, GripperCommand, topics.GRIPPER_COMMAND["parallel"]),
        )

        self._ticking = threading.Lock()
        self._ticked_at = self._busy_at = time.monotonic()
        self._timer = self.create_timer(
            TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def before_exit(self) -> None:
        # The motion node has had the same signal, and needs its driver to brake the arm.
        self._busy_at = time.monotonic()
        with suppress(Failure):
            wait_until(lambda: self._ticked_at - self._busy_at > LINGER, BRAKING_TIMEOUT, "")
        self._timer.cancel()
        with self._ticking:
            self._write_truth()
            if self._film:
                self._film.write(FILM_BUDGET)

    def _tick(self) -> None:
        if not self._ticking.acquire(blocking=False):
            return
        try:
            now, world = time.monotonic(), self._world
            elapsed, self._ticked_at = min(now - self._ticked_at, MAX_TICK), now
            self._stream.advance(elapsed, bool(self._outlet and self._outlet.wants_images))
            if world.controller.busy:
                self._busy_at = now
            self._time.publish(ClockMessage(clock=to_stamp(world.time)))
            self._joints.publish(messages.joint_state(world))
            self._publish_frames()
            if world.at_rest != self._written_at_rest:
                self._write_truth()
            for action in self._actions:
                action.report()
        finally:
            self._ticking.release()

    def _publish_frames(self) -> None:
        for stamp, frame in self._stream.arrivals():
            if self._outlet:
                image, depth = (frame.image, frame.depth) if frame else (None, None)
                self._outlet.publish(stamp, self._camera.intrinsics, image, depth)

    def _load_scene(
        self, request: LoadScene.Request, response: LoadScene.Response
    ) -> LoadScene.Response:
        with answering(response):
            try:
                self._load(request.seed, request.parts)
            except UserError as error:
                raise Failure(Code.BAD_REQUEST, str(error)) from error
        return response

    def _load(self, seed: int, names: Sequence[str]) -> None:
        known = self.bundle.parts
        for name in names:
            if name not in known:
                message = f"There is no part '{name}'. Choose from {', '.join(known)}."
                raise Failure(Code.UNKNOWN_PART, message)
        parts = [known[name] for name in names or list(known)[: len(self.config.targets)]]
        self._world.load(make_scene(self.config, parts, seed))
        self._write_truth()

    def _write_truth(self) -> None:
        self._written_at_rest = self._world.at_rest
        if self._truth:
            write_truth(self._world, self._truth)


class _Action(ABC, Generic[GoalT]):
    """An action whose goals are ended by a controller in the world, and reported from the tick."""

    def __init__(self, node: CellNode, world: Plant, kind: type, name: str) -> None:
        self._node, self._world = node, world
        self._open: dict[bytes, tuple[GoalT, Future]] = {}
        ActionServer(
            node,
            kind,
            name,
            self._execute,
            goal_callback=self._vet,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_LIFETIME,
        )

    def report(self) -> None:
        for goal, ended in self._open.values():
            if goal.outcome and not ended.done():
                ended.set_result(True)

    def _vet(self, request: Any) -> GoalResponse:
        try:
            self._check(request)
        except Rejected as reason:
            self._node.get_logger().error(f"Rejected a goal. {reason}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: ServerGoalHandle) -> None:
        self._open[_key(handle)] = self._start(handle.request), Future(executor=self._node.executor)
        handle.execute()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if _key(handle) in self._open and not self._open[_key(handle)][0].outcome:
            self._stop()
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        goal, ended = self._open[_key(handle)]
        await ended
        del self._open[_key(handle)]
        return self._conclude(goal, handle)

    @abstractmethod
    def _check(self, request: Any) -> None:
        """Raises `Rejected`."""

    @abstractmethod
    def _start(self, request: Any) -> GoalT: ...

    @abstractmethod
    def _stop(self) -> None: ...

    @abstractmethod
    def _conclude(self, goal: GoalT, handle: ServerGoalHandle) -> Any:
        """Set the status of a goal that has ended, and give its result."""


class _ArmAction(_Action[Goal]):
    def _check(self, request: Any) -> None:
        validate(
            messages.to_goal(request),
            self._world.config.arm.joints,
            self._world.joint_sample().stamp,
        )

    def _start(self, request: Any) -> Goal:
        goal = messages.to_goal(request)
        self._world.follow(goal)
        return goal

    def _stop(self) -> None:
        self._world.cancel()

    def _conclude(self, goal: Goal, handle: ServerGoalHandle) -> Any:
        statuses = {Outcome.SUCCEEDED: handle.succeed, Outcome.CANCELED: handle.canceled}
        outcome = cast(Outcome, goal.outcome)
        statuses.get(outcome, handle.abort)()
        return messages.trajectory_result(outcome)


class _GripperAction(_Action[Grip]):
    def _check(self, request: Any) -> None:
        if not math.isfinite(request.command.position):
            raise Rejected(f"The fingers cannot go to {request.command.position}.")

    def _start(self, request: Any) -> Grip:
        grip = messages.to_grip(request)
        self._world.grip(grip)
        return grip

    def _stop(self) -> None:
        self._world.cancel_grip()

    def _conclude(self, goal: Grip, handle: ServerGoalHandle) -> Any:
        statuses = {Verdict.REACHED: handle.succeed, Verdict.CANCELED: handle.canceled}
        statuses.get(cast(Verdict, goal.outcome), handle.abort)()
        return messages.grip_result(goal, self._world.gap)


def _key(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)


def main() -> None:
    run(SimulatorNode)
