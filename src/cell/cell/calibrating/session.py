"""One step's way into the calibration file, beside what earlier steps left there."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from cell.calibrating.by_sight import measure_camera
from cell.calibrating.by_touch import measure_camera_by_touch, measure_table, measure_tool
from cell.calibrating.findings import Findings
from cell.calibrating.recording import INDEX, Recording, Step, Touch, write_recording
from cell_core.calibration import FORMAT, Calibration, kinematics_of, load_calibration
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.files import check_place, write_atomically, writing
from cell_localization.calibration.collecting import Shot
from cell_localization.calibration.picture import draw_picture

SECTIONS = ("camera", "table", "tool")
HEADER = "# Written by `cell calibrate`. Metres and radians; the lens and rms_px in pixels.\n"


@dataclass(frozen=True)
class Outcome:
    calibration: Calibration
    lines: list[str]
    picture: Path


class Session:
    def __init__(
        self,
        step: Step,
        out: Path,
        nominal: CellConfig | None,
        overwrite: bool = False,
        in_use: Path | None = None,
    ) -> None:
        """Refuses at once, before anything moves. A new file starts from the one `in_use`."""
        self._step, self._out, self._nominal = step, out, nominal
        check_place(out)
        source = out if out.exists() else in_use
        section = "camera" if step == "touch" else step
        self._earlier = self._load(source, section) if source else Calibration(format=FORMAT)
        if out.exists() and getattr(self._earlier, section) and not overwrite:
            raise UserError(
                f"{out} already holds the {section}. Choose another --out, or give --overwrite "
                "to measure it again and keep the rest."
            )

    @property
    def earlier(self) -> Calibration:
        return self._earlier

    def record(self, shots: Sequence[Shot], touches: Sequence[Touch] = ()) -> Recording:
        """Keeps live data in a new folder beside the file, whatever the fit will make of them."""
        if self._nominal is None:
            raise ValueError("live data come from a cell")
        folder = self._free_name("")
        with writing(folder):
            folder.mkdir()
            write_recording(folder, self._step, self._nominal, shots, touches)
        return Recording(folder)

    def finish(self, recording: Recording) -> Outcome:
        findings = self._measure(self._step, recording, self._earlier)
        calibration, lines = _with(self._earlier, findings), list(findings.lines)
        if self._step == "tool":
            for step, folder in _touched(calibration):
                if not (folder / INDEX).is_file():
                    raise UserError(
                        f"The {step} step's result depends on the tip, and its touches in {folder} "
                        "are gone. Put them back, or begin a new file with the tool step."
                    )
                again = self._measure(step, Recording(folder), calibration)
                calibration = _with(calibration, again)
                lines += [f"Fitted {folder.name} again with this tip:", *again.lines]
        if self._nominal:
            calibration = calibration.model_copy(
                update={"arm": self._nominal.arm.model, "kinematics": kinematics_of(self._nominal)}
            )
            if mismatch := calibration.mismatch(self._nominal):
                raise UserError(f"These data are for {mismatch}. Correct the cell file.")

        picture = self._free_name(".png")
        write_atomically(picture, draw_picture(findings.lines, findings.bars, findings.overlay))
        stored = _relocated(calibration, lambda path: os.path.relpath(path, self._out.parent))
        content = stored.model_dump(mode="json", exclude_none=True)
        text = HEADER + yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
        write_atomically(self._out, text.encode())
        return Outcome(calibration, lines, picture)

    def _measure(self, step: Step, recording: Recording, known: Calibration) -> Findings:
        nominal = self._nominal
        # Touching the table itself is better than going by a board that lies on it.
        with_table = known.table is None or known.table.method == "board"
        kept = {"camera": None} | ({"table": None} if with_table or step == "table" else {})
        config = nominal and known.model_copy(update=kept).apply(nominal)
        if step == "camera":
            return measure_camera(recording, config, with_table)
        if nominal is None or config is None:
            raise UserError(f"The {step} step needs the cell file. Give it with --config.")
        if step == "touch":
            return measure_camera_by_touch(recording, config, with_table)
        if step == "table":
            return measure_table(recording, config)
        return measure_tool(recording, nominal)

    def _load(self, path: Path, section: str) -> Calibration:
        """Only the section that is about to be replaced may belong to another cell."""
        try:
            earlier = _relocated(load_calibration(path), lambda name: str(path.parent / name))
        except UserError as error:
            raise UserError(f"{error} Mend it, or choose another --out.") from error
        kept = earlier.model_copy(update={section: None})
        if mismatch := self._nominal and kept.mismatch(self._nominal):
            raise UserError(f"{path} was measured for {mismatch}. Choose another --out.")
        return earlier

    def _free_name(self, suffix: str) -> Path:
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = (self._out.with_name(f"{self._out.stem}-{self._step}{n}{suffix}") for n in numbers)
        return next(path for path in paths if not path.exists())


def _with(calibration: Calibration, findings: Findings) -> Calibration:
    found = {name: value for name in SECTIONS if (value := getattr(findings, name))}
    return calibration.model_copy(update=found)


def _touched(calibration: Calibration) -> Iterator[tuple[Step, Path]]:
    """The results that rest on where the tip is."""
    if calibration.table and calibration.table.method == "touch":
        yield "table", Path(calibration.table.records)
    if calibration.camera and calibration.camera.method == "touch":
        yield "touch", Path(calibration.camera.records)


def _relocated(calibration: Calibration, move: Callable[[str], str]) -> Calibration:
    moved = {
        name: result.model_copy(update={"records": move(result.records)})
        for name in SECTIONS
        if (result := getattr(calibration, name))
    }
    return calibration.model_copy(update=moved)
