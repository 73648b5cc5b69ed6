"""The arm and gripper as the rest of the cell sees them."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.moves import Block, JointSample, Move, Trajectory
from cell_core.protocols import Clock, Controller, Fingers, Robot
from cell_core.streams import Source, Stream
from cell_motion import gate
from cell_motion.adapters.plain import PlainArm
from cell_motion.contact import RINGING
from cell_motion.executor import Executor
from cell_motion.gripper import Hand
from cell_motion.latch import Cancelled, Latch, never
from cell_motion.planner import BuiltInPlanner, Planner
from cell_motion.probing import creeping
from cell_motion.replaying import replayed
from cell_motion.route import (
    Route,
    check_request,
    find_route,
    goal_posture,
    same_posture,
    standing,
    straight_line,
)
from cell_motion.scene import Layout, Scene
from cell_motion.streaming import Course
from cell_motion.timing import timings
from cell_motion.waiting import POLL, patiently

MAX_WAYPOINTS, MAX_TIMED = 200, 60_001
START_TIME = 5.0
"""For a driver that reports joint states to have the arm under control too, s."""
FIRST_SEGMENT = 5.0
"""For a policy to send it, s."""


class Motion:
    """Implements `Arm`, `Streamer` and `Gripper`. A goal runs in its caller's thread alone."""

    def __init__(
        self,
        config: CellConfig,
        controller: Controller,
        fingers: Fingers,
        clock: Clock,
        planner: Planner | None = None,
        *,
        robot: Robot | None = None,
        speed: float = 1.0,
    ) -> None:
        """Moves run at `speed`, a share of what the limits allow. Braking uses the full limits."""
        self._config, self._clock = config, clock
        self._robot = robot or PlainArm()
        self._attending = threading.Lock()
        """Keeps `watch` from taking the steps of a recovery for faults."""
        self._layout = Layout(config)
        self._planner = planner or BuiltInPlanner()
        self._latch = Latch()
        self._executor = Executor(self._layout, controller, self._robot, clock, self._latch, speed)
        self._hand = Hand(config.tool, fingers, clock, self._latch)

    def start(self) -> None:
        """Set the payload. A robot that is not ready is a latched fault, for a reset to mend."""
        with self._attending:
            try:
                patiently(self._robot.check, self._clock, START_TIME)
                self._robot.set_payload()
            except Failure as failure:
                self._latch.trip(Code.ARM_FAULT, failure.message)

    def watch(self) -> None:
        """Call often, so that a fault of the robot also latches while the arm stands still."""
        with self._attending:
            try:
                self._robot.check()
            except Failure as failure:
                self._latch.trip(failure.code, failure.message)
                if not self._latch.busy:
                    self._executor.secure()

    def joints(self) -> Floats:
        self._latch.refuse_if_latched()
        return self._executor.measure().positions.copy()

    def check(self, moves: Sequence[Move]) -> None:
        """Checks reach, the straight sections and their ends, but plans no free section."""
        start = self.joints()
        tool = self._config.tool
        for asked in moves:
            wide = tool.opens_fully and asked.held is None
            move = replace(asked, gap=tool.stroke) if wide else asked
            self._check_request(move)
            goal = goal_posture(self._layout, move.goal, start)
            if not same_posture(start, goal):
                scene = Scene(self._layout, move)
                route = find_route(scene, move, start, goal)
                self._planner.check_straights(
                    scene, route, move.contacts, self._latch.refuse_if_latched
                )
            start = goal

    def move(self, move: Move, cancelled: Cancelled = never) -> bool:
        """Whether the move's probe met something."""
        with self._latch.goal(cancelled):
            move = replace(move, gap=self._hand.span(move.held))
            self._check_request(move)
            if not move.probe:
                self._travel(move)
                return False
            start = self._executor.measure(at_rest=True).positions
            goal = goal_posture(self._layout, move.goal, start)
            slow = replace(move, goal=goal, retreat=0, approach=move.probe)
            scene = Scene(self._layout, slow)
            line = straight_line(scene, goal, move.probe)
            route = Route(standing(line.outer), line)
            self._planner.check_straights(scene, route, move.contacts, self._latch.checkpoint)
            self._travel(replace(move, goal=line.outer, approach=move.approach - move.probe))
            self._clock.sleep(RINGING)
            trajectory = creeping(line)
            gate.check(scene, slow, trajectory, self._executor.measure(at_rest=True))
            return self._executor.run(trajectory, move.held, probing=True, pace=move.pace)

    def follow(
        self,
        waypoints: Sequence[Floats],
        seen: tuple[Block, ...] = (),
        held: Block | None = None,
        *,
        rounded: bool = False,
        cancelled: Cancelled = never,
    ) -> None:
        """Go through given postures, unplanned: along straight joint lines, stopping at each.

        If `rounded`, pass through them without stopping where the gate allows that.
        """
        with self._latch.goal(cancelled):
            self._check_waypoints(waypoints, MAX_WAYPOINTS)
            move = Move(waypoints[-1], gap=self._hand.span(held), seen=seen, held=held)
            check_request(move, self._config.tool.stroke)
            measured = self._executor.measure(at_rest=True)
            path = [measured.positions]
            for waypoint in waypoints:
                check_request(Move(waypoint), self._config.tool.stroke)
                if not same_posture(waypoint, path[-1]):
                    path.append(goal_posture(self._layout, waypoint, path[-1]))
            if len(path) > 1:
                route = Route(standing(path[0]), standing(path[-1]))
                options = timings(self._config.arm, route, path[1:-1], rounded=rounded)
                move = replace(move, goal=path[-1])
                self._execute(Scene(self._layout, move), move, options, measured)

    def replay(
        self,
        times: Floats,
        waypoints: Sequence[Floats],
        seen: tuple[Block, ...] = (),
        held: Block | None = None,
        cancelled: Cancelled = never,
    ) -> None:
        """Follow the curve through timed postures, from the first, and never faster than timed."""
        with self._latch.goal(cancelled):
            self._check_waypoints(waypoints, MAX_TIMED)
            trajectory = replayed(self._config.arm, times, np.array(waypoints))
            move = Move(waypoints[-1], gap=self._hand.span(held), seen=seen, held=held)
            check_request(move, self._config.tool.stroke)
            measured = self._executor.measure(at_rest=True)
            self._execute(Scene(self._layout, move), move, [trajectory], measured)

    def stream(self, stream: Stream, source: Source, cancelled: Cancelled = never) -> bool:
        """Whether a touch ended it. Wherever the segments end, the arm stops smoothly."""
        with self._latch.goal(cancelled):
            if stream.probing:
                self._clock.sleep(RINGING)
            start = self._executor.measure(at_rest=True).positions
            held, gap = stream.held, self._hand.span(stream.held)
            move = Move(start, gap=gap, seen=stream.seen, held=held, contacts=stream.contacts)
            self._check_request(move, probing=stream.probing)
            course = Course(Scene(self._layout, move), stream, source, start)
            deadline = self._clock.now() + FIRST_SEGMENT
            while (trajectory := course.begin()) is None:
                self._latch.checkpoint()
                if self._clock.now() > deadline:
                    raise Failure(Code.TIMEOUT, f"No segment came in {FIRST_SEGMENT:g} s.")
                self._clock.sleep(POLL)
            if self._executor.run(trajectory, held, course.revise, probing=stream.probing):
                return True
            course.check_complete()
            return False

    def gap(self) -> float:
        return self._hand.gap()

    def grip(
        self, gap: float, width: float = 0.0, force: float = 0.0, cancelled: Cancelled = never
    ) -> float:
        with self._latch.goal(cancelled):
            return self._hand.grip(gap, width, force)

    @property
    def fault(self) -> Failure | None:
        """What is latched, if anything."""
        return self._latch.fault

    def stop(self, reason: str = "The arm was stopped.") -> None:
        """Make the running goal brake, and refuse all others until `reset`. Returns at once."""
        self._latch.trip(Code.STOPPED, reason)

    def take_over(self) -> None:
        """From a motion node that died, and may have left a trajectory running."""
        self._latch.trip(
            Code.INTERRUPTED, "The motion node died and was started again. Check the arm."
        )

    def reset(self) -> None:
        """Recover the robot and clear the latch. Neither the arm nor the fingers move."""
        with self._attending:
            self._latch.reset(self._robot.recover)

    def wait_until_idle(self, timeout: float) -> bool:
        """Whether the running goal, if any, ended within this many seconds of wall time."""
        return self._latch.wait_until_idle(timeout)

    def _check_request(self, move: Move, *, probing: bool = False) -> None:
        check_request(move, self._config.tool.stroke)
        if (move.probe or probing) and self._robot.force() is None:
            raise Failure(Code.BAD_REQUEST, "This arm reports no force, so it cannot probe.")

    def _check_waypoints(self, waypoints: Sequence[Floats], most: int) -> None:
        shape = (len(self._config.arm.joints),)
        if not 0 < len(waypoints) <= most or any(np.shape(each) != shape for each in waypoints):
            reason = f"A path needs 1 to {most} waypoints, each with every joint."
            raise Failure(Code.BAD_REQUEST, reason)

    def _travel(self, move: Move) -> None:
        measured = self._executor.measure(at_rest=True)
        goal = goal_posture(self._layout, move.goal, measured.positions)
        if same_posture(measured.positions, goal):
            return
        scene = Scene(self._layout, move)
        route = find_route(scene, move, measured.positions, goal)
        self._planner.check_straights(scene, route, move.contacts, self._latch.checkpoint)
        vias: list[Floats] = []
        if route.has_free_section:
            ends = route.retreat.outer, route.approach.outer
            vias = self._planner.plan(scene, *ends, self._latch.checkpoint)[1:-1]
        self._execute(scene, move, timings(self._config.arm, route, vias), measured)

    def _execute(
        self, scene: Scene, move: Move, options: Iterable[Trajectory], measured: JointSample
    ) -> None:
        """Run the first of the trajectories that passes the gate."""
        refusal = Failure(Code.UNSAFE, "No timing keeps this path within the arm's limits.")
        for trajectory in options:
            self._latch.checkpoint()
            try:
                gate.check(scene, move, trajectory, measured)
            except Failure as failure:
                refusal = failure
            else:
                self._executor.run(trajectory, move.held, pace=move.pace)
                return
        raise refusal
