"""Games through the ROS graph in PyBullet, judged by the simulator's umpire."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from cell.bench.over_ros import judged_cell, settled_truth
from cell.bench.pick import SCENES_PER_SEED
from cell.bench.statistics import wilson_interval
from cell.bench.wire_loop import STOP
from cell.bringup import Bringup
from cell.commands import progress
from cell.remote import FIND_TIMEOUT, RemoteCell
from cell.supervisor import START_TIMEOUT, RunningCell
from cell_core.errors import Code, Failure
from cell_interfaces.msg import Audit, Segment
from cell_interfaces.srv import InjectFault, LoadScene
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service, wait_until
from cell_ros.latest import Latest
from cell_ros.lives import restarts, watch_started
from cell_sim.monitor import TOLERANCE
from cell_sim.umpire import Tally


@dataclass(frozen=True)
class Played:
    code: Code
    message: str
    tally: Tally
    touched: bool

    @property
    def won(self) -> bool:
        return self.code is Code.OK and self.tally.arrived and not self.touched


class Table:
    def __init__(self, cell: RunningCell, truth: Path) -> None:
        self._cell, self._truth, self.remote = cell, truth, RemoteCell(cell.client)
        self._load = Service(cell.client, LoadScene, topics.LOAD_SCENE)
        self._inject = Service(cell.client, InjectFault, topics.INJECT_FAULT)
        self.audit = Latest()
        cell.client.create_subscription(Audit, topics.AUDIT, self.audit.keep, qos.LATCHED)

    def load(self, seed: int) -> None:
        self._cell.check()
        succeeded(self._load.call(LoadScene.Request(seed=seed), START_TIMEOUT))
        self.remote.reset()

    def slide(self, share: float) -> None:
        succeeded(self._inject.call(InjectFault.Request(kind="slider", size=share), FIND_TIMEOUT))

    def play(self) -> Played:
        try:
            code, message = Code.OK, self.remote.play()
        except Failure as failure:
            code, message = failure.code, failure.message
        return self._judged(code, message)

    def kill_policy(self, segment: int, delay: float) -> Played:
        """Start a game, and kill the node so many wall seconds after it has sent that segment."""
        client, sent = self._cell.client, Latest()
        started = watch_started(client)
        lives = restarts(started, "policy")
        listening = client.create_subscription(Segment, topics.SEGMENTS, sent.keep, qos.SEGMENTS)
        with ThreadPoolExecutor(1) as thread:
            game = thread.submit(self.play)
            wait_until(
                lambda: game.done() or (sent.message and sent.message.number >= segment),
                START_TIMEOUT,
                "The game did not get under way.",
            )
            time.sleep(delay)
            self._cell.processes["policy"].kill()
            self._cell.processes["policy"].wait()
            self._cell.check()
            wait_until(
                lambda: restarts(started, "policy") > lives, START_TIMEOUT, "No policy node."
            )
        client.destroy_subscription(listening)
        return game.result()

    def _judged(self, code: Code, message: str) -> Played:
        truth = settled_truth(self._truth)
        return Played(code, message, truth.game or Tally(), bool(truth.collisions))


@contextmanager
def table(bringup: Bringup) -> Iterator[Table]:
    with judged_cell(bringup) as (cell, truth):
        yield Table(cell, truth)


def measure(bringup: Bringup, seed: int, episodes: int, slider: float) -> dict[str, Any]:
    assert bringup.cell.wire_loop
    limit, games = bringup.cell.wire_loop.speed * bringup.speed * slider, []
    with table(bringup) as rig:
        if slider < 1:
            rig.slide(slider)
        for number in range(episodes):
            rig.load(seed * SCENES_PER_SEED + number)
            games.append(game := rig.play())
            progress(f"Game {number + 1}: {game.message} {game.tally}")
        audit = rig.audit.message
    won = [game.tally for game in games if game.won]
    # A touch cancels the trajectory, which is a stop and a step by design.
    untouched = [game for game in games if not game.touched]
    steps = [game.tally.command_step for game in untouched]
    return {
        "episodes": episodes,
        "successes": len(won),
        "success_interval_95": wilson_interval(len(won), episodes),
        "endings": dict(
            Counter("GRAZED" if g.touched and not g.code else g.code.name for g in games)
        ),
        "stops": sum(not g.won or (g.tally.least_speed or 0) < STOP * limit for g in untouched),
        "games_with_a_velocity_step": sum(step > TOLERANCE for step in steps),
        "command_step_max": round(max(steps), 2) if steps else None,
        "mean_share_of_limit": (
            round(fmean(each.progress / each.seconds for each in won) / limit, 3) if won else None
        ),
        "unsafe_commands": audit.unsafe,
        "unsafe_reasons": list(audit.reasons),
    }
