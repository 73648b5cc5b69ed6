"""What the soak does to the cell, and at which moment of a pick."""

import resource
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cell.bench.soak.operator import BRIEF, CLIENTS, PATIENCE, Operator
from cell_core.errors import Code
from cell_ros import topics
from cell_ros.lives import restarts, watch_started

BEFORE = "before"
ANY_MOVE = ("reaching", "carrying", "withdrawing")
ANY_PHASE = (BEFORE, "looking", "gripping", *ANY_MOVE)
UNLOCK_TIME = 5.0
"""The least for which a UR stays in a protective stop, s."""

Mend = Callable[[], object]
"""Returns once the cause has gone."""


@dataclass(frozen=True)
class Mishap:
    name: str
    phases: Sequence[str]
    """It strikes in one of these."""
    strike: Callable[[Operator, np.random.Generator], Mend]
    delay: tuple[float, float] = (0.0, 0.6)
    """After that phase begins, s."""
    verdict: Callable[[Operator, Any], str] = lambda *_: ""
    """What is wrong with the answer to the request that it struck, if anything."""


def kills(nodes: Sequence[str]) -> list[Mishap]:
    computer = [name for name in nodes if name != "simulator"]
    return [
        *(
            Mishap(f"{name} killed{when}", phases, partial(_kill, [name]))
            for name in nodes
            for when, phases in (("", (BEFORE, "looking")), (" in mid-motion", ANY_MOVE))
        ),
        Mishap("all but the drivers killed", ("carrying",), partial(_kill, computer)),
    ]


def others() -> list[Mishap]:
    def simulated(
        kind: str, seconds: tuple[float, float] = (0, 0), size: tuple[float, float] = (0, 0)
    ) -> Callable[[Operator, np.random.Generator], Mend]:
        return partial(_simulated, kind, seconds, size)

    return [
        Mishap("frozen images", [BEFORE], simulated("frozen_images", (2, 5)), verdict=_was_misled),
        Mishap(
            "late images", [BEFORE], simulated("late_images", (3, 8), (0.5, 8)), verdict=_was_misled
        ),
        Mishap(
            "wrongly sized images",
            [BEFORE],
            simulated("wrong_size_images", (2, 5)),
            verdict=_was_misled,
        ),
        Mishap("lost joint states", ANY_PHASE, simulated("lost_joints", (0.1, 4))),
        Mishap("protective stop", ANY_MOVE, simulated("protective_stop", (UNLOCK_TIME, 7))),
        Mishap("dropped part", ["carrying"], simulated("drop_part"), (0.5, 0.9)),
        Mishap("part moved", ["reaching"], simulated("move_part", size=(0.005, 0.08)), (0.3, 0.7)),
        Mishap("clock jumped ahead", ANY_PHASE, simulated("clock_jump", size=(1, 3600))),
        Mishap("clock jumped back", ANY_PHASE, simulated("clock_jump", size=(-10, -1))),
        Mishap("full disk", ANY_PHASE, _fill_disk),
        Mishap("twenty clients", (BEFORE, "carrying"), _crowd),
        Mishap("stop", ANY_PHASE, _stop, verdict=_is_unlatched),
    ]


def _was_misled(_: Operator, answer: Any) -> str:
    is_sound = answer.success and answer.placed.tries == 1
    is_refusal = answer.code in (Code.STALE_CAMERA, Code.BAD_CAMERA)
    return "" if is_sound or is_refusal else f"A bad picture may have been used: {answer.message}"


def _is_unlatched(operator: Operator, _: Any) -> str:
    is_latched = operator.wait(lambda: operator.state.message.fault_code, BRIEF)
    return "" if is_latched else "The stop was not latched."


def _kill(names: Iterable[str], operator: Operator, _: np.random.Generator) -> Mend:
    started, cell = watch_started(operator.cell.client), operator.cell
    lives = {name: restarts(started, name) for name in names}
    operator.has_killed = True
    for name in names:
        cell.processes[name].kill()
    return lambda: operator.wait(
        lambda: all(restarts(started, name) > life for name, life in lives.items()), PATIENCE
    )


def _simulated(
    kind: str,
    seconds: tuple[float, float],
    size: tuple[float, float],
    operator: Operator,
    random: np.random.Generator,
) -> Mend:
    duration = random.uniform(*seconds)
    operator.inject(kind, duration, random.uniform(*size))
    # The simulator's own time may pass more slowly than the wall's.
    end = operator.simulated_time() + duration
    return lambda: not duration or operator.wait(lambda: operator.simulated_time() > end)


def _fill_disk(operator: Operator, _: np.random.Generator) -> Mend:
    """No write to a file succeeds in the node that keeps the records, as on a full disk."""
    process = operator.cell.processes["grasping"].pid
    usual = resource.prlimit(process, resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (0, usual[1]))
    return lambda: resource.prlimit(process, resource.RLIMIT_FSIZE, usual)


def _crowd(operator: Operator, _: np.random.Generator) -> Mend:
    """Half of them send one and the same request."""
    shared = uuid.uuid4().hex
    asked = [operator.ask(shared if client % 2 else "", client) for client in range(CLIENTS)]
    return lambda: operator.wait(lambda: all(each.done() for each in asked))


def _stop(operator: Operator, _: np.random.Generator) -> Mend:
    operator.trigger(topics.STOP)
    return lambda: None
