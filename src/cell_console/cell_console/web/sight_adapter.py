"""The camera's frames and perception's looks, which are subscribed to only while wanted."""

import math
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from sensor_msgs.msg import Image

from cell_core.errors import Failure
from cell_core.evidence import Choice, Look
from cell_interfaces import msg
from cell_interfaces.srv import Locate
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service
from cell_ros.demand import Demand
from cell_ros.looks import from_choice, from_look
from cell_ros.runtime import CellNode

LEASE = 5.0
"""Seconds for which subscriptions outlast the last question of a page."""


class Lease:
    """Holds a demand for as long as it keeps being renewed. For any thread."""

    def __init__(self, demand: Demand) -> None:
        self._demand, self._lock = demand, threading.Lock()
        self._held: ExitStack | None = None
        self._ends = self.began = -math.inf

    def renew(self) -> bool:
        """Whether it had lapsed."""
        with self._lock:
            self._ends = time.monotonic() + LEASE
            if self._held is not None:
                return False
            self._held, self.began = ExitStack(), time.monotonic()
            self._held.enter_context(self._demand.held())
            return True

    def expire(self) -> None:
        with self._lock:
            if self._held is not None and time.monotonic() > self._ends:
                self._held.close()
                self._held = None


@dataclass(frozen=True, eq=False)
class Frame:
    message: Image
    arrived: float
    """Monotonic."""


@dataclass(frozen=True, eq=False)
class Seen:
    message: msg.Look
    arrived: float

    @cached_property
    def look(self) -> Look:
        return from_look(self.message)


class Sight:
    def __init__(self, node: CellNode) -> None:
        self.frame: Frame | None = None
        self.seen: Seen | None = None
        self.choice: Choice | None = None
        self.fault = ""
        """Why the last look failed, if it did."""
        self._timeout = 3 * node.config.perception.timeout
        self._locate = Service(node, Locate, topics.LOCATE)

        frames = Demand(node, on_idle=self._forget_frame)
        frames.subscribe(Image, topics.COLOUR_IMAGE, self._on_frame, qos.IMAGES)
        self.look_demand = Demand(node, on_idle=self.forget_look)
        self.look_demand.subscribe(msg.Look, topics.LOOKS, self._on_look, qos.IMAGES)
        self.look_demand.subscribe(msg.Choice, topics.CHOICE, self._on_choice, qos.LATCHED)
        self.frames, self.looks = Lease(frames), Lease(self.look_demand)

    def look_again(self, closed: threading.Event) -> None:
        """Blocks. The look itself comes by its topic, as those of a pick do."""
        try:
            self._locate.wait_for_server(0)
            succeeded(self._locate.call(Locate.Request(), self._timeout, closed))
        except Failure as failure:
            self.seen, self.fault = None, failure.message

    def forget_look(self) -> None:
        self.seen, self.choice, self.fault = None, None, ""

    def _forget_frame(self) -> None:
        self.frame = None

    def _on_frame(self, message: Image) -> None:
        self.frame = Frame(message, time.monotonic())

    def _on_look(self, message: msg.Look) -> None:
        message.depth = []
        self.seen, self.fault = Seen(message, time.monotonic()), ""

    def _on_choice(self, message: msg.Choice) -> None:
        self.choice = from_choice(message)
