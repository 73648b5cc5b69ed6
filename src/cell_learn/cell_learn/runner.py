"""Carries one seed of a recipe to its end: evaluations, logs, checkpoints and export."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch.utils.tensorboard.writer import SummaryWriter
from tqdm import tqdm

from cell_core.errors import UserError
from cell_learn import runs
from cell_learn.agents.devices import device_name
from cell_learn.checkpoints import load_checkpoint, save_checkpoint
from cell_learn.collection.pool import Pool
from cell_learn.collection.workers import Worker
from cell_learn.experience import Diverged, Outcome
from cell_learn.export import export_policy
from cell_learn.head_start import HeadStart
from cell_learn.recipe import Recipe
from cell_learn.runs import Point, Record
from cell_learn.training import Purpose, Trainer, summarise

LOG_STEPS = 1000


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    method: str
    seed: int
    folder: Path
    threads: int = 1
    overwrite: bool = False


def train(order: Order, make_worker: Callable[[Recipe], Worker] | None = None) -> Record:
    """Starts the run, resumes it, or only reads it if it has ended."""
    torch.set_num_threads(order.threads)
    folder = order.folder
    if (transfer := order.recipe.transfer) and Path(transfer.folder).resolve() == folder.resolve():
        raise UserError(f"{folder} is the run to transfer from. Choose another --out.")
    wanted = Record(
        method=order.method, seed=order.seed, recipe=order.recipe.model_dump(mode="json")
    )
    with runs.claimed(folder):
        earlier = None if order.overwrite else runs.earlier_record(folder, wanted)
        exported = (folder / runs.POLICY).exists()
        if earlier and (earlier.status == "diverged" or (earlier.score and exported)):
            if earlier.method != order.method:
                earlier.method = order.method
                earlier.write(folder)
            return earlier
        with closing(Pool(order.recipe, make_worker)) as pool, _gpu_memory_explained():
            # A recipe that does not fit its environment fails here, before anything is removed.
            trainer = Trainer(order.recipe, order.seed, pool)
            head_start = None
            if not (earlier and (folder / runs.CHECKPOINT).exists()):
                head_start = HeadStart(order.recipe, trainer, pool, folder if earlier else None)
            if not earlier:
                runs.clear(folder)
                wanted.write(folder)
            seconds = head_start.give(order.seed, folder) if head_start else (0.0, 0.0)
            return _Run(order, trainer, wanted, seconds).complete()


@contextmanager
def _gpu_memory_explained() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU has too little free memory. Free some and repeat the command, or add "
            "--set device=cpu to resume on the CPU."
        ) from error


class _Run:
    def __init__(
        self, order: Order, trainer: Trainer, record: Record, seconds: tuple[float, float]
    ) -> None:
        self._order, self._trainer, self._record = order, trainer, record
        self._checkpoint = order.folder / runs.CHECKPOINT
        self._device = device_name(trainer.agent.device)
        self._seconds, self._cpu_seconds = seconds
        if self._checkpoint.exists():
            state = load_checkpoint(self._checkpoint)
            if state["run"] != record.identity:
                raise UserError(
                    f"{self._checkpoint} belongs to another run. Put this run's back, or add "
                    "--overwrite to start afresh."
                )
            trainer.restore(state["trainer"])
            record.curve = [Point(**point) for point in state["curve"]]
            self._seconds, self._cpu_seconds = state["seconds"]
        # What an interrupted run logged after its last checkpoint is hidden.
        self._log = SummaryWriter(order.folder / runs.LOGS, purge_step=trainer.counts.steps + 1)

    def complete(self) -> Record:
        order, record = self._order, self._record
        with self._log:
            try:
                self._learn()
                record.score = self._evaluate(Purpose.SCORE, order.recipe.evaluation.final_episodes)
                about = record.model_dump(include={"method", "seed", "recipe", "score"})
                export_policy(self._trainer, about, order.folder)
                record.status = "finished"
            except Diverged as error:
                record.status, record.cause = "diverged", str(error)
        record.write(order.folder)
        return record

    def _learn(self) -> None:
        trainer, recipe = self._trainer, self._order.recipe
        saved = time.monotonic()
        outcomes: list[Outcome] = []
        with tqdm(
            desc=f"seed {self._order.seed} on {self._device}",
            initial=trainer.counts.steps,
            total=recipe.steps,
            unit="step",
            disable=None,
        ) as bar:
            while not trainer.finished:
                before = trainer.counts.steps
                wall, cpu = time.monotonic(), time.process_time()
                outcomes += trainer.advance()
                self._seconds += time.monotonic() - wall
                self._cpu_seconds += time.process_time() - cpu
                steps = trainer.counts.steps
                bar.update(steps - before)
                if steps // LOG_STEPS > before // LOG_STEPS:
                    self._write("training", asdict(summarise(outcomes)), trainer.figures())
                    outcomes = []
                every = recipe.evaluation.every
                if steps // every > before // every or trainer.finished:
                    point = self._evaluate(Purpose.CURVE, recipe.evaluation.episodes)
                    self._record.curve.append(point)
                    self._record.write(self._order.folder)
                    bar.set_postfix_str(describe(point))
                if time.monotonic() - saved >= recipe.checkpoint_seconds or trainer.finished:
                    self._save()
                    saved = time.monotonic()

    def _evaluate(self, purpose: Purpose, episodes: int) -> Point:
        score = asdict(self._trainer.evaluate(purpose, episodes))
        self._write(purpose.name.lower(), score, {})
        steps = self._trainer.counts.steps
        return Point(
            steps=steps,
            seconds=self._seconds,
            cpu_seconds=self._cpu_seconds,
            device=self._device,
            **score,
        )

    def _write(self, group: str, score: dict[str, float | None], more: dict[str, float]) -> None:
        named = {f"{group}/{key}": value for key, value in score.items() if key != "episodes"}
        for tag, value in (named | more).items():
            if value is not None:
                self._log.add_scalar(tag, value, self._trainer.counts.steps)

    def _save(self) -> None:
        self._log.flush()
        state = {
            "run": self._record.identity,
            "trainer": self._trainer.state(),
            "curve": [point.model_dump() for point in self._record.curve],
            "seconds": [self._seconds, self._cpu_seconds],
        }
        save_checkpoint(self._checkpoint, state)


def describe(point: Point) -> str:
    success = "" if point.success_rate is None else f"success {point.success_rate:.3f}, "
    return f"{success}mean return {point.mean_return:.1f}"
