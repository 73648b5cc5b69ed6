"""Steps that run once: each is skipped until what it was made from changes."""

import fcntl
import hashlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

LINES_SHOWN = 30


class SetupError(Exception):
    """The message names the cause and the fix."""


@dataclass(frozen=True)
class Step:
    stamp: Path
    """Holds the digest once the step has finished."""
    digest: str
    title: str
    action: Callable[[], None]

    @property
    def done(self) -> bool:
        return self.stamp.is_file() and self.stamp.read_text() == self.digest


def digest(files: Iterable[Path], *facts: object) -> str:
    contents = [(path, path.read_bytes()) for path in sorted(files)]
    return hashlib.sha256(repr((facts, contents)).encode()).hexdigest()


def say(message: str) -> None:
    print(f"cell: {message}", file=sys.stderr, flush=True)


def run(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """Run quietly, and show the end of the output only on failure."""
    result = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        tail = "\n".join((result.stdout + result.stderr).splitlines()[-LINES_SHOWN:])
        raise SetupError(f"`{Path(command[0]).name}` failed:\n{tail}")
    return result.stdout


def complete(plan: Callable[[], Sequence[Step]], lock_file: Path) -> None:
    if all(step.done for step in plan()):
        return
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with lock_file.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./cell to finish setting up")
            fcntl.flock(lock, fcntl.LOCK_EX)
        for step in plan():  # planned again, because files may have changed during the wait
            if not step.done:
                say(f"{step.title} ...")
                started = time.monotonic()
                step.stamp.unlink(missing_ok=True)
                step.action()
                step.stamp.parent.mkdir(parents=True, exist_ok=True)
                step.stamp.write_text(step.digest)
                say(f"  done in {time.monotonic() - started:.0f} s")
