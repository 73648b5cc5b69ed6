"""The policy node is killed while it steers the loop along the wire."""

from collections.abc import Iterator

import numpy as np

from cell.bench.pick import SCENES_PER_SEED
from cell.bench.wire_loop.over_ros import Played, Table
from cell_core.errors import Code
from cell_sim.monitor import TOLERANCE

NAME = "policy killed in mid-game"
SEGMENTS, DELAY = (2, 20), (0.0, 0.7)
"""After which of them it strikes, and how many seconds later."""


def kill_policies(table: Table, seed: int) -> Iterator[tuple[Played, str]]:
    """Without end: each broken game, and what was wrong afterwards, if anything."""
    random = np.random.default_rng(seed)
    for scene in range(seed * SCENES_PER_SEED, (seed + 1) * SCENES_PER_SEED):
        table.load(scene)
        broken = table.kill_policy(int(random.integers(*SEGMENTS)), random.uniform(*DELAY))
        if broken.touched:
            yield broken, "The loop touched the wire."
        elif broken.tally.command_step > TOLERANCE:
            yield broken, "The stop was not smooth."
        elif broken.code is not Code.TIMEOUT or broken.tally.arrived:
            yield broken, f"The game ended for another reason: {broken.message}"
        else:
            again = table.play()
            yield broken, "" if again.won else f"The next game was lost: {again.message}"
