"""The folder in which a running cell keeps what must outlast its nodes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cell_core.bundle import RUNNING_FILES
from cell_core.config import CellConfig
from cell_core.files import write_atomically, writing

CONFIG = ".cell.json"
ORIGIN = "origin.txt"


@dataclass(frozen=True)
class Records:
    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / "picks.sqlite"

    @property
    def occupancy(self) -> Path:
        return self.folder / "occupancy.json"

    @property
    def bundle(self) -> Path:
        """A copy of the running one, so that a restarted node gets the same as the others have."""
        return self.folder / ".bundles" / "running"

    @property
    def bundle_origin(self) -> Path:
        return Path(os.fsdecode((self.bundle / ORIGIN).read_bytes()))

    def read_config(self) -> CellConfig:
        """As the cell was started with it, whatever has happened to its files since."""
        return CellConfig.model_validate_json((self.folder / CONFIG).read_bytes())

    def write_config(self, config: CellConfig) -> None:
        write_atomically(self.folder / CONFIG, config.model_dump_json().encode())

    @contextmanager
    def changing_bundle(self, origin: Path) -> Iterator[Path]:
        """Copies the bundle, which becomes the running one if the block succeeds."""
        copies = self.bundle.parent
        before = self.bundle.resolve().name  # A node that is just restarting may still read it.
        try:
            with writing(copies):
                copies.mkdir(parents=True, exist_ok=True)
                copy = Path(tempfile.mkdtemp(dir=copies))
                for name in RUNNING_FILES:
                    if (origin / name).is_file():
                        shutil.copyfile(origin / name, copy / name)
                (copy / ORIGIN).write_bytes(os.fsencode(origin))
                link = copy.with_name(f"{copy.name}.link")
                link.symlink_to(copy.name)
            yield copy.resolve()
            with writing(copies):
                link.replace(self.bundle)
        finally:
            kept = (self.bundle.name, self.bundle.resolve().name, before)
            for path in [path for path in copies.glob("*") if path.name not in kept]:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
