"""Joins the cell's topics and services to what the page asks."""

import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from visualization_msgs.msg import MarkerArray

from cell_console.web.board import Board, CellState
from cell_console.web.cell_adapter import FIND_TIMEOUT, RemoteCell
from cell_console.web.history import History
from cell_console.web.markers import markers
from cell_console.web.orders import Dispatcher, Order
from cell_console.web.pictures import Pictures
from cell_console.web.sight_adapter import Lease, Sight
from cell_core.errors import Failure
from cell_core.slots import slots_of
from cell_interfaces.msg import Fault, State
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.demand import Demand
from cell_ros.runtime import CellNode


class CellConsole:
    def __init__(self, node: CellNode, peers: Sequence[str]) -> None:
        self._config, self._namespace = node.config, node.get_namespace()
        self._drivers, self._closed = node.drivers, threading.Event()
        self._slots = Counter(slot.target for slot in slots_of(self._config).values())
        self._board = Board(peers)
        self._cell = RemoteCell(node, self._board)
        self._orders = Dispatcher(self._board, self._cell.carry_out)
        self._sight = Sight(node)
        self._pictures = Pictures(self._config, node.records, self._sight)
        self._history = History(node.records.log)
        self._at_rest_since = math.inf

        node.create_subscription(State, topics.STATE, self._on_state, qos.LATCHED)
        node.create_subscription(Fault, topics.FAULT, self._on_fault, qos.LATCHED)
        health = Demand(node)
        # Every node of every cell on the network sends here.
        health.subscribe(DiagnosticArray, topics.DIAGNOSTICS, self._on_health, qos.RELIABLE)
        self._health = Lease(health)
        self._markers = self._sight.look_demand.publisher(MarkerArray, topics.MARKERS, qos.RELIABLE)

    def state(self) -> dict[str, Any]:
        if self._health.renew():
            self._board.begin_listening()
        board, state = self._board, self._board.state
        full = Counter(slot.partition("/")[0] for slot in state.occupied_targets)
        return self._orders.describe() | {
            "cell": self._namespace.strip("/"),
            "drivers": self._drivers,
            "status": board.status(),
            "latched": board.is_latched,
            "fault": board.last_fault(),
            "health": board.health(),
            "bundle": Path(state.bundle).name,
            "parts": list(state.parts),
            "jobs": [{"number": n, "parts": list(job)} for n, job in self._config.jobs.items()],
            "targets": [
                {"name": name, "slots": slots, "full": full[name]}
                for name, slots in self._slots.items()
            ],
        }

    def submit(self, order: Order) -> None:
        self._orders.submit(order)

    def cancel(self) -> None:
        self._orders.cancel()

    def stop(self) -> str:
        return self._cell.stop()

    def picture(self, live: bool) -> dict[str, Any]:
        return self._pictures.current(live, self._at_rest_since)

    def log(self) -> dict[str, Any]:
        return self._history.summary()

    def failure(self, number: int) -> dict[str, Any] | None:
        evidence = self._history.evidence(number)
        return self._pictures.of_failure(evidence) if evidence else None

    def expire_leases(self) -> None:
        for lease in (self._health, self._sight.frames, self._sight.looks):
            lease.expire()

    @property
    def wants_a_look(self) -> bool:
        """A working cell looks by itself, and needs perception's time."""
        is_free = self._board.is_idle and not self._orders.is_running
        return self._sight.look_demand.active and is_free

    def look(self) -> None:
        self._sight.look_again(self._closed)

    @property
    def wants_markers(self) -> bool:
        return bool(self._markers.get_subscription_count())

    def publish_markers(self) -> None:
        seen, occupied = self._sight.seen, self._board.state.occupied_targets
        bundle, sighting = self._pictures.bundle(), seen.look.sighting if seen else None
        self._markers.publish(markers(self._config, bundle, occupied, sighting, self._sight.choice))

    def close(self) -> None:
        self._closed.set()
        self._cell.close()
        with suppress(Failure):
            wait_until(lambda: not self._orders.is_running, 2 * FIND_TIMEOUT, "An order hangs.")

    def _on_state(self, message: State) -> None:
        board, before = self._board, self._board.state
        state = CellState(**{each.name: getattr(message, each.name) for each in fields(CellState)})
        if state.bundle != before.bundle or before.phase == "loading":
            self._sight.forget_look()
        board.note_state(state)
        if board.is_idle:
            self._at_rest_since = min(self._at_rest_since, time.monotonic())
        else:
            self._at_rest_since = math.inf
            self._orders.withdraw_offer()

    def _on_fault(self, fault: Fault) -> None:
        self._board.note_fault(fault.code, fault.message)
        if fault.code:
            self._orders.void_tickets()

    def _on_health(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace == self._namespace:
                self._board.note_health(name, ord(status.level), status.message)
