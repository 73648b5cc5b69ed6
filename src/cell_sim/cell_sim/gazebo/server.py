"""A Gazebo server that takes a step only when told to. Runs in Gazebo's Python.

It waits for requests inside its own update, after the physics has moved and before the sensors
look. So a picture shows exactly the state that was last reported.
"""

import os
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from gz import math7, sim8

from cell_sim.gazebo import protocol
from cell_sim.gazebo.protocol import Contact, Locate, Reading, Shoot, Start, Step
from cell_sim.gazebo.transport import Transport

CAMERAS = (protocol.COLOUR, protocol.DEPTH)
# Wall seconds.
POLL = 0.05
LAST_WARM_UP_PICTURE = 2.0


class Lockstep:
    def __init__(self, cell: Connection, start: Start) -> None:
        self._cell, self._start = cell, start
        self._transport = Transport()
        self._pictures: dict[str, SimpleQueue[Any]] = {name: SimpleQueue() for name in CAMERAS}
        for name, queue in self._pictures.items():
            self._transport.subscribe(name, queue.put)
        self._news: SimpleQueue[Any] = SimpleQueue()
        for topic in (protocol.CONTACTS, "/clock"):
            self._transport.subscribe(topic, self._news.put)
        self._still = Step([0.0] * len(start.joints), {}, {})
        self._info: Any = None
        self._ecm: Any = None
        self._script = self._serve()

    def run(self) -> None:
        fixture = sim8.TestFixture(self._start.world_file)
        fixture.on_pre_update(self._resume)
        fixture.on_update(self._resume)
        fixture.finalize().server().run(True, 0, False)

    def _resume(self, info: object, ecm: object) -> None:
        self._info, self._ecm = info, ecm
        next(self._script)

    def _serve(self) -> Iterator[None]:
        """Each `yield` lets Gazebo run: by turns its physics and its sensors."""
        self._find_entities()
        self._cell.send((yield from self._warm_up()))
        while True:
            request = self._next_request()
            shot = isinstance(request, Shoot)
            while isinstance(request, Shoot):
                self._trigger(request.cameras)
                yield
                self._cell.send([self._picture(name) for name in request.cameras])
                request = self._next_request()
                if isinstance(request, Shoot):
                    # The sensors look only once in a step.
                    yield from self._simulate(self._still)
            if not shot:
                yield
            self._cell.send((yield from self._simulate(request)))

    def _find_entities(self) -> None:
        ecm = self._ecm
        world = sim8.World(sim8.world_entity(ecm))
        robot = sim8.Model(world.model_by_name(ecm, protocol.ROBOT))
        self._joints = {
            name: sim8.Joint(robot.joint_by_name(ecm, name)) for name in self._start.joints
        }
        for name, joint in self._joints.items():
            joint.enable_position_check(ecm, True)
            joint.enable_velocity_check(ecm, True)
            joint.reset_position(ecm, [self._start.joints[name]])
        models = [sim8.Model(world.model_by_name(ecm, name)) for name in self._start.objects]
        self._objects = [sim8.Link(model.canonical_link(ecm)) for model in models]

    def _warm_up(self) -> Generator[None, None, Reading]:
        """Another thread makes the cameras, and triggers are lost until it has."""
        reading = yield from self._simulate(self._still)
        while any(pictures.empty() for pictures in self._pictures.values()):
            self._trigger(CAMERAS)
            yield
            time.sleep(POLL)
            reading = yield from self._simulate(self._still)
        # A picture that is still on its way would use up the next trigger.
        for camera in CAMERAS:
            with suppress(Empty):
                self._picture(camera, LAST_WARM_UP_PICTURE)
        return reading

    def _picture(self, camera: str, patience: float | None = None) -> bytes:
        """The one that was last triggered."""
        while True:
            image = self._pictures[camera].get(timeout=patience)
            stamp = image.header.stamp
            if timedelta(seconds=stamp.sec + stamp.nsec / 1e9) == self._triggered_at:
                return bytes(image.data)

    def _next_request(self) -> Step | Shoot:
        while isinstance(request := self._cell.recv(), Locate):
            poses = [link.world_pose(self._ecm) for link in self._objects]
            self._cell.send([(*_xyz(p.pos()), *_xyz(p.rot()), p.rot().w()) for p in poses])
        result: Step | Shoot = request
        return result

    def _trigger(self, cameras: Sequence[str]) -> None:
        self._triggered_at: timedelta = self._info.sim_time
        for camera in cameras:
            self._transport.trigger(protocol.trigger_of(camera))

    def _simulate(self, step: Step) -> Generator[None, None, Reading]:
        joints = self._joints
        for name, effort in step.efforts.items():
            joints[name].set_effort_limits(self._ecm, [math7.Vector2d(-effort, effort)])
        for name, position in step.positions.items():
            joints[name].reset_position(self._ecm, [position])
        for joint, velocity in zip(joints.values(), step.velocities, strict=True):
            joint.set_velocity(self._ecm, [velocity])
        yield
        return Reading(
            [joint.position(self._ecm)[0] for joint in joints.values()],
            [joint.velocity(self._ecm)[0] for joint in joints.values()],
            list(self._contacts()),
        )

    def _contacts(self) -> Iterator[Contact]:
        """Each step begins with a clock message, which so marks the end of the last one's news."""
        while (message := self._news.get()).DESCRIPTOR.name != "Clock":
            for contact in message.contact:
                forces = [wrench.body_1_wrench.force for wrench in contact.wrench]
                points = [
                    (p.x, p.y, p.z, n.x, n.y, n.z, f.x, f.y, f.z)
                    for p, n, f in zip(contact.position, contact.normal, forces, strict=True)
                ]
                yield Contact(contact.collision1.name, contact.collision2.name, points)


def _xyz(value: Any) -> tuple[float, float, float]:
    return value.x(), value.y(), value.z()


def main() -> None:
    """Never returns, because Gazebo's threads cannot be joined from the middle of a step."""
    folder, cell = Path.cwd(), Connection(int(sys.argv[1]))

    def leave() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def leave_with_parent() -> None:
        """It holds the other end of standard input. This works even if Gazebo hangs."""
        os.read(sys.stdin.fileno(), 1)
        leave()

    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        Lockstep(cell, cell.recv()).run()
    except (EOFError, ConnectionError):
        leave()
    except Exception:
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    main()
