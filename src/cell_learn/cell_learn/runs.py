"""A run's folder, and the record in it that `cell report` reads."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from cell_core.documents import check_format
from cell_core.errors import UserError
from cell_core.files import write_atomically

FORMAT = 1
RECORD = "run.json"
CHECKPOINT = "checkpoint.safetensors"
PERCEPTION = "perception.safetensors"
POLICY = "policy"
POLICY_DRAFT = "policy.partial"
LOGS = "tensorboard"
_DRAFTS = (".run.*.json", ".checkpoint.*.safetensors", ".perception.*.safetensors")
"""What a kill may leave behind."""


class Point(BaseModel):
    """One evaluation. The times leave evaluations out."""

    steps: int
    seconds: float
    cpu_seconds: float
    """Of the learner's process."""
    episodes: int
    mean_return: float
    success_rate: float | None
    device: str = "cpu"
    """What made the latest updates: "cpu", or a GPU's name."""


class Record(BaseModel):
    format: int = FORMAT
    method: str
    """Runs are compared by this name."""
    seed: int
    recipe: dict[str, Any]
    status: Literal["unfinished", "finished", "diverged"] = "unfinished"
    cause: str | None = None
    curve: list[Point] = []
    score: Point | None = None

    @property
    def task(self) -> str:
        """The environment's id, with each setting that makes it another problem."""
        environment = self.recipe["environment"]
        keys = ("options", "wrappers", "max_steps", "reward_offset")
        changes = [f"{key}={environment[key]}" for key in keys if environment.get(key)]
        return " ".join([environment["id"], *changes])

    @property
    def settings(self) -> dict[str, Any]:
        """The recipe, less what bears only on speed or rounding and may change on resuming."""
        collection = self.recipe.get("collection", {}) | {"timeout": None, "resource": None}
        recipe = {key: value for key, value in self.recipe.items() if key != "device"}
        return recipe | {"checkpoint_seconds": None, "collection": collection}

    @property
    def identity(self) -> dict[str, Any]:
        return {"seed": self.seed, **self.settings}

    def write(self, folder: Path) -> None:
        write_atomically(folder / RECORD, self.model_dump_json(indent=1).encode())


def read_record(folder: Path) -> Record:
    try:
        values = json.loads((folder / RECORD).read_bytes())
        check_format(values["format"], FORMAT, "run", folder)
        record = Record.model_validate(values)
        record.task, record.settings  # noqa: B018  (they raise where the recipe is damaged)
        return record
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / RECORD} is damaged. Restore it, or move the run.") from error


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other runs out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        drafts = {path for pattern in _DRAFTS for path in folder.glob(pattern)}
        others = {path.name for path in set(folder.iterdir()) - drafts} - {"lock"}
        if others and RECORD not in others:
            raise UserError(f"{folder} exists and is not a run. Choose another --out.")
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise UserError(
            f"Cannot write {folder}: {error.strerror}. Choose another --out."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UserError(f"Another `cell train` is working in {folder}.") from error
        for draft in drafts:
            draft.unlink(missing_ok=True)
        yield


def earlier_record(folder: Path, wanted: Record) -> Record | None:
    """The record of the same run, if it was begun before. Any other run there is refused."""
    if not (folder / RECORD).exists():
        return None
    earlier = read_record(folder)
    if difference := next(_differences(earlier.identity, wanted.identity), None):
        raise UserError(
            f"{folder} holds a run with {difference}. Choose another --out, or add --overwrite "
            "to replace it."
        )
    return earlier


def clear(folder: Path) -> None:
    """Remove what a run has made, but for its record. A user's own files stay."""
    for name in (CHECKPOINT, PERCEPTION):
        (folder / name).unlink(missing_ok=True)
    for name in (POLICY, POLICY_DRAFT, LOGS):
        shutil.rmtree(folder / name, ignore_errors=True)


def _differences(was: Any, now: Any, where: str = "") -> Iterator[str]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from _differences(was.get(key), now.get(key), f"{where}.{key}".lstrip("."))
    elif was != now:
        yield f"{where} = {json.dumps(was)}, not {json.dumps(now)}"
