"""What follows when a node exits by itself. The launch file and the supervisor both ask here."""

from collections import defaultdict, deque
from dataclasses import replace

from cell.graph import NodeSpec
from cell_core.errors import Code, Failure, UserError
from cell_ros.runtime import BAD_INPUT, NEVER_READY

MAX_RESTARTS = 10
WINDOW = 60.0
"""Seconds. A node that dies more often than that in this time will not mend by starting again."""


class Restarts:
    def __init__(self) -> None:
        self._deaths: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=MAX_RESTARTS)
        )

    def successor(self, spec: NodeSpec, status: int, now: float) -> NodeSpec:
        """Raises, with the reason, where the whole cell must end instead."""
        if status == BAD_INPUT:
            raise UserError(f"The {spec.name} node refused its input, for the reason above.")
        if status == NEVER_READY:
            raise Failure(Code.INTERNAL, f"The {spec.name} node could not start; see above.")
        deaths = self._deaths[spec.name]
        if len(deaths) == MAX_RESTARTS and now - deaths[0] < WINDOW:
            raise Failure(
                Code.INTERNAL,
                f"The {spec.name} node keeps dying, last with status {status}. See above.",
            )
        deaths.append(now)
        restarts = int(spec.parameters.get("restarts", 0)) + 1
        return replace(spec, parameters=spec.parameters | {"restarts": restarts})


def announcement(spec: NodeSpec, status: int) -> str:
    return f"The {spec.name} node exited with status {status}, and is started again."
