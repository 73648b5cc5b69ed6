"""One mishap after another, each in a fresh scene, and the figures at the end."""

import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from cell.bench.judge import seating
from cell.bench.pick import SCENES_PER_SEED
from cell.bench.soak import policy_kills
from cell.bench.soak.mishaps import ANY_MOVE, BEFORE, Mishap, kills, others
from cell.bench.soak.operator import CLIENTS, PATIENCE, Operator
from cell.bench.wire_loop.over_ros import table
from cell.bringup import Bringup, read_arguments
from cell.claims import private_domain
from cell.supervisor import supervise
from cell_core.errors import Code, Failure, UserError
from cell_core.pick_log import PickLog
from cell_core.records import Records
from cell_core.slots import slots_of
from cell_geometry.vantage import vantage_of
from cell_interfaces.srv import LoadScene
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service
from cell_sim.truth import read_truth

KILLING_SHARE = 1 / 3
"""Of the time, from the start. A restart would hide a leak, so every node lives for the rest."""
GAME_SHARE = 0.1
"""Of the time, added for the wire loop. No picking cell has a policy that steers as it moves."""
WARM_UP_PICKS = 3
MAX_REQUESTS = 4
"""After a mishap, for the operator to get a part placed."""


@dataclass(frozen=True)
class Episode:
    mishap: str
    phase: str
    answer: str
    """To the request that it struck."""
    trouble: str
    """Empty if the cell recovered."""


class Soak:
    def __init__(self, operator: Operator, bringup: Bringup, seed: int) -> None:
        assert bringup.truth
        self._operator, self._bringup, self._truth = operator, bringup, bringup.truth
        self._random = np.random.default_rng(seed)
        self._scenes = itertools.count(seed * SCENES_PER_SEED)
        self._load = Service(operator.cell.client, LoadScene, topics.LOAD_SCENE, "simulator")
        self._slots = slots_of(bringup.cell)
        self._audits: dict[int, Any] = {}
        """The last from each of the simulator's processes."""
        self.unprovoked: list[str] = []
        """What went wrong in picks that no mishap struck."""

    def warm_up(self) -> None:
        self._new_scene()
        for _ in range(WARM_UP_PICKS):
            self._operator.result(self._operator.ask())

    def episodes(self, seconds: float) -> Iterator[Episode]:
        start = time.monotonic()
        while True:
            is_early = time.monotonic() - start < KILLING_SHARE * seconds
            lethal = kills(list(self._operator.cell.processes)) if is_early else []
            mishaps = lethal + others()
            for index in self._random.permutation(len(mishaps)):
                spent = (time.monotonic() - start) / seconds
                if spent > 1:
                    return
                if index < len(lethal) and spent > KILLING_SHARE:
                    continue
                if episode := self._suffer(mishaps[index]):
                    yield episode

    def unsafe(self) -> tuple[int, int, list[str]]:
        """How many commands there were, how many were unsafe, and why."""
        self._note_audit()
        audits = self._audits.values()
        reasons = [reason for audit in audits for reason in audit.reasons]
        return sum(a.commands for a in audits), sum(a.unsafe for a in audits), reasons

    def memory(self) -> dict[str, float]:
        """Resident, in MB."""
        processes = self._operator.cell.processes.items()
        return {name: psutil.Process(each.pid).memory_info().rss / 1e6 for name, each in processes}

    def _suffer(self, mishap: Mishap) -> Episode | None:
        """None if its moment did not come."""
        operator, random = self._operator, self._random
        self._new_scene()
        first = len(operator.answers)
        phase, asked = str(random.choice(mishap.phases)), None
        if phase != BEFORE:
            asked = operator.ask()
            operator.wait(lambda: operator.state.message.phase == phase or asked.done())
            operator.pause(random.uniform(*mishap.delay) / (4 if phase == "looking" else 1))
            if mishap.phases == ANY_MOVE:
                operator.wait(lambda: operator.sees_motion() or asked.done())
            if asked.done():
                self._pass_over(mishap, asked.result())
                return None
        simulator = self._note_audit()
        try:
            cause_ends = mishap.strike(operator, random)
        except Failure as refusal:
            if refusal.code is not Code.BAD_REQUEST:
                raise
            self._pass_over(mishap, operator.result(asked or operator.ask()))
            return None
        answer = operator.result(asked or operator.ask())
        cause_ends()
        is_same_scene = simulator == operator.cell.processes["simulator"].pid
        troubles = (self._judge(each, is_same_scene) for _, each in operator.answers[first:])
        trouble = next(filter(None, troubles), "") or mishap.verdict(operator, answer)
        trouble = trouble or self._resume(answer)
        return Episode(mishap.name, phase, Code(answer.code).name if answer else "none", trouble)

    def _pass_over(self, mishap: Mishap, answer: Any) -> None:
        if trouble := self._judge(answer) or ("" if answer.success else answer.message):
            self.unprovoked.append(trouble)
            print(f"Before it came to '{mishap.name}': {trouble}", file=sys.stderr)

    def _resume(self, answer: Any) -> str:
        for _ in range(MAX_REQUESTS):
            self._operator.mend(Code(answer.code))
            answer = self._operator.result(self._operator.ask())
            if (trouble := self._judge(answer)) or answer.success:
                return trouble
        return f"No part was placed afterwards: {answer.message}"

    def _judge(self, answer: Any, is_same_scene: bool = True) -> str:
        if answer is None:
            return f"A request had no answer within {PATIENCE:g} s."
        if answer.code == Code.INTERNAL or not answer.message:
            return f"A failure was not explained: {answer.message}"
        if not (answer.success and is_same_scene):
            return ""
        self._operator.wait(lambda: read_truth(self._truth).at_rest)
        part, slot = self._bringup.bundle.parts[answer.placed.part], self._slots[answer.placed.slot]
        pixel = vantage_of(self._bringup.cell).metres_per_pixel
        copies = [each for each in read_truth(self._truth).parts if each.name == part.name]
        errors = [seating(part, each, slot, pixel) for each in copies]
        if any(will_do for _, will_do in errors):
            return ""
        off = min(error.distance for error, _ in errors)
        return f"A part that was reported as placed lies {off * 1000:.1f} mm from its seat."

    def _new_scene(self) -> None:
        operator = self._operator
        operator.wait(lambda: operator.state.message and operator.state.message.phase == "idle")
        succeeded(operator.call(self._load, LoadScene.Request(seed=next(self._scenes))))
        for name in (topics.RESET, topics.RELEASE, topics.EMPTY_TARGETS):
            operator.trigger(name)
        operator.has_killed = False

    def _note_audit(self) -> int:
        process = self._operator.cell.processes["simulator"].pid
        self._audits[process] = self._operator.audit.message
        return process


def measure(bringup: Bringup, minutes: float, seed: int) -> dict[str, Any]:
    if bringup.sim != "pybullet" or bringup.cell.arm.family.vendor != "ur" or bringup.cell.plc:
        raise UserError("The soak needs PyBullet, a UR arm, and a cell file with no plc.")
    plays = bool(bringup.cell.wire_loop)
    game = bringup if plays else read_arguments(task="wire_loop")
    games = _games(game, minutes if plays else minutes * GAME_SHARE, seed)
    picks = {} if plays else _picks(bringup, minutes, seed)
    return {
        "minutes": minutes,
        **picks,
        **{key: _both(picks.get(key), games[key]) for key in games},
    }


def _both(first: Any, second: Any) -> Any:
    if first is None:
        return second
    return first | second if isinstance(first, dict) else first + second


def _games(bringup: Bringup, minutes: float, seed: int) -> dict[str, Any]:
    """At least one."""
    with table(bringup) as rig:
        troubles, end = [], time.monotonic() + minutes * 60
        for broken, trouble in policy_kills.kill_policies(rig, seed):
            troubles.append(trouble)
            where = f"after {broken.tally.progress:.2f} m"
            print(f"{policy_kills.NAME}, {where}. {trouble or 'Recovered.'}", file=sys.stderr)
            if time.monotonic() > end:
                break
        audit = rig.audit.message
    return {
        "faults_injected": len(troubles),
        "faults_recovered": troubles.count(""),
        "faults": {policy_kills.NAME: len(troubles)},
        "not_recovered": [f"{policy_kills.NAME}: {each}" for each in troubles if each],
        "commands": audit.commands,
        "unsafe_commands": audit.unsafe,
        "unsafe_reasons": list(audit.reasons),
    }


def _picks(bringup: Bringup, minutes: float, seed: int) -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        private_domain(),
        ThreadPoolExecutor(CLIENTS + 2) as threads,
    ):
        records = Records(Path(folder, "records"))
        bringup = replace(bringup, truth=Path(folder, "truth.json"), records=records.folder)
        with supervise(bringup) as cell:
            operator = Operator(cell, threads)
            soak = Soak(operator, bringup, seed)
            soak.warm_up()
            before, episodes = soak.memory(), []
            for each in soak.episodes(minutes * 60):
                episodes.append(each)
                ending = each.trouble or "Recovered."
                print(f"{each.mishap}, {each.phase}: {each.answer}. {ending}", file=sys.stderr)
            growth = {name: round(now - before[name], 1) for name, now in soak.memory().items()}
            kinds = {each.name for each in kills(list(cell.processes)) + others()}
            commands, unsafe, reasons = soak.unsafe()
        return {
            **_accounts(operator.answers, PickLog(records.log)),
            "faults_injected": len(episodes),
            "faults_recovered": sum(not each.trouble for each in episodes),
            "faults": dict(sorted(Counter(each.mishap for each in episodes).items())),
            "never_injected": sorted(kinds - {each.mishap for each in episodes}),
            "not_recovered": [f"{e.mishap}: {e.trouble}" for e in episodes if e.trouble],
            "unprovoked_failures": soak.unprovoked,
            "commands": commands,
            "unsafe_commands": unsafe,
            "unsafe_reasons": reasons,
            "rss_growth_mb": round(sum(growth.values()), 1),
            "rss_growth_mb_by_node": growth,
        }


def _accounts(answers: list[tuple[str, Any]], log: PickLog) -> dict[str, int]:
    acknowledged = {request_id for request_id, answer in answers if answer and answer.success}
    picks = log.picks()
    placed = {pick.request_id for pick in picks if pick.code == Code.OK}
    # A run leaves one line in the log, however it ends, and gives one answer to all who ask.
    outcomes = {
        (request_id, answer.message)
        for request_id, answer in answers
        if answer and answer.code not in (Code.BUSY, Code.TOO_MANY)
    }
    runs = Counter(pick.request_id for pick in picks) | Counter(name for name, _ in outcomes)
    return {
        "picks": len(acknowledged),
        "picks_missing_from_log": len(acknowledged - placed),
        "requests": len(answers),
        "requests_unanswered": sum(answer is None for _, answer in answers),
        "requests_run_twice": sum(count > 1 for count in runs.values()),
    }
