"""Which parts a scene holds, and to which targets they are to go."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator

from cell_core.config import CellConfig
from cell_core.slots import slots_of

MAX_PARTS = 6


def scene_orders(config: CellConfig, taught: Collection[str]) -> Iterator[list[tuple[str, str]]]:
    """Without end: each scene's parts with their targets, empty for the default.

    The cell file's jobs take turns, and fill their trays. With no job, each part comes once.
    """
    slots = slots_of(config).values()
    jobs = []
    for job in config.jobs.values():
        routes = [(part, target) for part, target in job.items() if part in taught]
        room = Counter((slot.part, slot.target) for slot in slots)
        rounds = [[r for r in routes if turn < max(room[r], 1)] for turn in range(MAX_PARTS)]
        # A flat target takes one part, whichever of the job's are sent there.
        flat = {target for part, target in routes if not room[part, target]}
        if orders := [route for each in rounds for route in each]:
            shared = len(flat) < sum(target in flat for _, target in routes)
            jobs.append((itertools.cycle(orders), 1 if shared else len(orders)))
    if not jobs:
        names = [name for name in taught if any(slot.takes(name) for slot in slots)] or [*taught]
        jobs = [(itertools.cycle([(name, "") for name in names]), min(len(names), len(slots)))]
    for cycle, count in itertools.cycle(jobs):
        yield list(itertools.islice(cycle, min(count, MAX_PARTS)))
