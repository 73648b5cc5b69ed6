"""What teaching, adding and adapting share: drawing and training against the clock."""

import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from cell_core.errors import UserError
from cell_teach import jobs
from cell_teach.course import Course
from cell_teach.draft import Draft
from cell_teach.synthetic.recipe import Recipe

# Of the whole time.
GENERATION_SHARE = 0.1
MIN_TRAINING_SECONDS = 20.0

Stage = Callable[[str], Callable[[], None]]
"""Names a stage, and returns the tick to call during it."""


@contextmanager
def resumable(work: str) -> Iterator[None]:
    try:
        yield
    except (BrokenProcessPool, OSError) as error:
        cause = error if isinstance(error, OSError) else "a worker was killed, perhaps for memory"
        raise UserError(f"{work} broke off ({cause}). Repeat the command to go on.") from error


@contextmanager
def checking(draft: Draft) -> Iterator[None]:
    """For work that may find a fault in the input. That leaves no draft, unless it has trained."""
    try:
        yield
    except UserError:
        if not any(draft.checkpoints.iterdir()):
            draft.discard()
        raise


def favouring(recipe: Recipe, names: Collection[str], factor: float) -> Recipe:
    """With these parts drawn so many times as often."""
    weights = recipe.objects.weights
    weights = weights | {name: factor * weights.get(name, 1) for name in names}
    objects = recipe.objects.model_copy(update={"weights": weights})
    return recipe.model_copy(update={"objects": objects})


def draw_and_train(
    course: Course, draft: Draft, stage: Stage, total: float, spare: float
) -> dict[str, Any]:
    """Ends `spare` seconds before `total` are spent, and says what was done."""
    begun = any(draft.checkpoints.iterdir())
    seconds = 0 if begun else GENERATION_SHARE * total
    pictures = jobs.generate(course, draft, seconds, stage("Drawing pictures"))
    seconds = total - draft.seconds - spare
    if draft.seconds > total or (seconds < MIN_TRAINING_SECONDS and not begun):
        raise UserError(
            f"{draft.seconds / 60:.1f} of the {total / 60:g} minutes are spent, and too "
            "few are left for training. Repeat the command with more --minutes to go on."
        )
    steps = jobs.train_networks(course, draft, seconds, stage("Training"))
    return {"pictures": pictures, "steps": steps}


@contextmanager
def progress_bar(draft: Draft, total: float) -> Iterator[Stage]:
    # A log file gets a line each half minute; a terminal, one line that moves.
    interval = 1 if sys.stderr.isatty() else 30
    layout = "{desc:<17}{percentage:3.0f}%|{bar}|{postfix}"
    with tqdm(total=total, bar_format=layout, mininterval=interval, maxinterval=interval) as bar:

        def tick() -> None:
            draft.note_time()
            spent = min(draft.seconds, total)
            bar.set_postfix_str(f"{tqdm.format_interval(total - spent)} left", refresh=False)
            bar.update(spent - bar.n)

        def stage(name: str) -> Callable[[], None]:
            tick()
            bar.set_description_str(name)
            return tick

        yield stage
