"""Cross-robot imitation (Bitter, 8.2.3): map demonstrations, pretrain by MARWIL, then run PPO."""

import itertools
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cell.commands import progress
from cell.retargeting.demonstrations import demonstrations
from cell.retargeting.reaches import bare_table
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_learn import runs
from cell_learn.imitation.marwil import Demonstration
from cell_learn.imitation.pupil import Pupil
from cell_learn.runs import Point, Record
from cell_learn.training import Purpose

UPDATES_EACH, UPDATES = 2, (100, 50_000)
"""Of MARWIL: for each demonstration, and the fewest and most in all."""
POINTS, TRIED, SCORED = 5, 100, 200
"""Points of the curve after its first; episodes in each of them, and in a score."""


@dataclass(frozen=True)
class Imitation:
    source: CellConfig
    target: CellConfig
    demonstrations: int
    episodes: int

    @property
    def method(self) -> str:
        return "marwil_ppo" if self.demonstrations else "ppo"

    def run(self, seed: int, folder: Path, *, overwrite: bool) -> Record:
        """The curve's first point is the score before PPO."""
        recipe = {
            "environment": {"id": "ArmReach", "options": {"arm": self.target.arm.model}},
            "source": self.source.model_dump(mode="json", include={"arm", "tool"}),
            "target": self.target.model_dump(mode="json", include={"arm", "tool"}),
            "demonstrations": self.demonstrations,
            "episodes": self.episodes,
        }
        record = Record(method=self.method, seed=seed, recipe=recipe)
        with runs.claimed(folder):
            earlier = None if overwrite else runs.earlier_record(folder, record)
            if earlier and earlier.score:
                return earlier
            shown = self._mapped(seed)
            runs.clear(folder)
            record.write(folder)
            pupil = self._learn(shown, record)
            (folder / runs.POLICY).mkdir()
            about = record.model_dump(include={"method", "seed", "recipe", "score"})
            pupil.export(about, folder / runs.POLICY)
            record.status = "finished"
            record.write(folder)
        return record

    def _mapped(self, seed: int) -> list[Demonstration]:
        count = self.demonstrations
        tries = demonstrations(bare_table(self.source), bare_table(self.target), seed)
        bar = tqdm(itertools.islice(tries, count), "mapping", count, disable=None)
        shown = [each for each in bar if each]
        if count and not shown:
            raise UserError(f"None of {count} demonstrations suits the target arm. Ask for more.")
        if count:
            progress(f"Mapped {len(shown)} of {count} demonstrations.")
        return shown

    def _learn(self, shown: list[Demonstration], record: Record) -> Pupil:
        pupil = Pupil(bare_table(self.target), record.seed)
        started = np.array([time.monotonic(), time.process_time()])

        def point(purpose: Purpose, episodes: int) -> Point:
            wall, cpu = spent = (time.monotonic(), time.process_time()) - started
            score = asdict(pupil.evaluate(purpose, episodes))
            started[:] = (time.monotonic(), time.process_time()) - spent
            return Point(steps=pupil.steps, seconds=wall, cpu_seconds=cpu, **score)

        def after_episode() -> None:
            bar.update()
            if not pupil.episodes % math.ceil(self.episodes / POINTS):
                record.curve.append(point(Purpose.CURVE, TRIED))

        if shown:
            pupil.imitate(shown, int(np.clip(UPDATES_EACH * self.demonstrations, *UPDATES)))
        record.curve.append(point(Purpose.CURVE, SCORED))
        with tqdm(desc=f"seed {record.seed}", total=self.episodes, disable=None) as bar:
            pupil.practise(self.episodes, after_episode)
        record.score = point(Purpose.SCORE, SCORED)
        return pupil
