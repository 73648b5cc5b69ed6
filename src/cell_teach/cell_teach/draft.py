"""The folder in which a bundle is made, and from which an interrupted run goes on."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from cell_core.bundle import FILES, MANIFEST
from cell_core.errors import UserError
from cell_core.files import write_atomically


def fingerprint(files: Iterable[Path], settings: object) -> str:
    """Equal for two runs if one can finish the other. The time allowed may differ."""
    try:
        states = [(path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return hashlib.sha256(json.dumps([states, settings]).encode()).hexdigest()


class Draft:
    """`OUT.partial`, beside the bundle to be. The bundle appears whole or not at all."""

    def __init__(self, out: Path, fingerprint: str, *, overwrite: bool) -> None:
        if os.path.ismount(out):
            raise UserError(f"{out} is a mount point. Give --out a folder inside it.")
        self._out = out
        self._folder = out.with_name(out.name + ".partial")
        self._state = self._folder / "state.json"
        self._fingerprint = fingerprint
        self._overwrite = overwrite
        self.bundle = self._folder / "bundle"
        self.pictures = self._folder / "pictures"
        self._results = self._folder / "results"
        self.checkpoints = self._folder / "checkpoints"

        self._check_destination()
        if self._folder.exists() and not self._state.is_file():
            raise UserError(f"{self._folder} is in the way. Move it, or choose another --out.")
        earlier = json.loads(self._state.read_bytes()) if self._folder.exists() else None
        self.resumed = earlier is not None and earlier["fingerprint"] == fingerprint
        if earlier and not self.resumed and not overwrite:
            raise UserError(
                f"{self._folder} holds an unfinished run with other parts or settings. Repeat "
                "that command to finish it, or add --overwrite to start afresh."
            )
        self._started = time.monotonic() - (earlier["seconds"] if earlier and self.resumed else 0)

    def open(self) -> None:
        """Create the folder, or take it over, and keep other runs out of it."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock = (self._folder / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UserError(f"Another command is working in {self._folder}.") from error
        except OSError as error:
            raise UserError(f"Cannot write {self._folder}: {error.strerror}.") from error
        for folder in (self.bundle, self.pictures, self._results, self.checkpoints):
            if folder.exists() and not self.resumed:
                shutil.rmtree(folder)
            folder.mkdir(exist_ok=True)
        self.note_time()

    @property
    def seconds(self) -> float:
        """Spent so far, over every run."""
        return time.monotonic() - self._started

    def note_time(self) -> None:
        note = self._state.with_suffix(".draft")
        note.write_text(json.dumps({"fingerprint": self._fingerprint, "seconds": self.seconds}))
        note.replace(self._state)

    def once(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What the work returned, in this run or in one that was interrupted later."""
        result = self._results / f"{name}.json"
        if not result.exists():
            write_atomically(result, json.dumps(work()).encode())
        return dict(json.loads(result.read_bytes()))

    def publish(self) -> None:
        self._check_destination()
        if self._out.exists():
            self._out.rename(self._folder / "replaced")
        self.bundle.rename(self._out)
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self._folder)
        self._lock.close()

    def _check_destination(self) -> None:
        if not self._out.exists() or (self._out.is_dir() and not any(self._out.iterdir())):
            return
        if not (self._out / MANIFEST).is_file():
            raise UserError(f"{self._out} exists and is not a bundle. Choose another --out.")
        if others := sorted(path.name for path in self._out.iterdir() if path.name not in FILES):
            raise UserError(
                f"{self._out} also holds {others[0]}. Move it, or choose another --out."
            )
        if not self._overwrite:
            raise UserError(f"{self._out} is already a bundle. Add --overwrite to replace it.")
