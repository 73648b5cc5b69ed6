"""Joint trajectories as CSV files: a header, then one sample in each row."""

import csv
import io
import math
import re
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from cell.retargeting.mapper import Mapped
from cell.retargeting.recording import Recording, checked, find_joints, wanted_joints
from cell_core.config import ArmConfig
from cell_core.errors import UserError
from cell_core.files import read_text, write_atomically

DELIMITERS = ",;\t| "
HEADER_WITHIN = 30
"""Lines. Titles and notes may stand above it."""
TIME = re.compile(
    r"(?P<prefix>.*_)??(?:t|time|timestamp|stamp|seconds|time_from_start)(?:_(?P<unit>[a-z]+))?"
)
SECONDS_IN = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
DEGREES = re.compile(r"[\W_]*(?:°|(?<![a-z])deg(?:rees?)?)\W*$", re.IGNORECASE)
RADIANS = re.compile(r"[\W_]+rad(?:ians?)?\W*$", re.IGNORECASE)
SOURCE_TIME = "source_time"


def read_table(path: Path, arm: ArmConfig, *, degrees: bool, rate: float | None) -> Recording:
    """A unit in a column's header outranks `degrees`. With `rate`, no time column is read."""
    lines = read_text(path).split("\n")
    try:
        start, delimiter, header, columns = _find_header(lines, arm, path)
        rows = {
            f"line {number}": _cells(line, delimiter)
            for number, line in enumerate(lines[start + 1 :], start + 2)
            if line.strip(DELIMITERS + '"') and not line.startswith("# ")
        }
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file: {error}.") from error
    width = len(_trimmed(header))
    for place, row in rows.items():
        if not width <= len(row) or len(_trimmed(row)) > width:
            raise UserError(
                f"{path}, {place}: there are {len(_trimmed(row))} values for {width} columns. "
                "Mend the row. Decimal commas need semicolons between the columns."
            )

    def column(index: int) -> list[Decimal]:
        return [_number(row[index], f"{path}, {at}, {header[index]}") for at, row in rows.items()]

    joints = np.array([column(index) for index in columns], float).T
    for joint, index in enumerate(columns):
        if DEGREES.search(header[index]) or (degrees and not RADIANS.search(header[index])):
            joints[:, joint] *= math.pi / 180
    if rate:
        times = np.arange(len(rows)) / rate
    else:
        index, unit = _find_time(header, path)
        # Seconds since 1970 leave a float too few digits, so the first is taken off beforehand.
        stamps = column(index)
        times = np.array([stamp - stamps[0] for stamp in stamps], float) * unit
    return checked(times, joints, arm, path, list(rows))


def write_table(path: Path, arm: ArmConfig, mapped: Mapped) -> None:
    text = io.BytesIO()
    rows = np.column_stack([mapped.times, mapped.postures, mapped.moments])
    header = ",".join(["time", *arm.joints, SOURCE_TIME])
    np.savetxt(text, rows, "%.10f", ",", header=header, comments="")
    write_atomically(path, text.getvalue())


def _find_header(
    lines: list[str], arm: ArmConfig, path: Path
) -> tuple[int, str, list[str], list[int]]:
    """Its index, its delimiter, its cells, and the joints' columns."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in DELIMITERS:
            cells = _cells(line.lstrip("#%"), delimiter)
            names = [RADIANS.sub("", DEGREES.sub("", cell)) for cell in cells]
            columns = find_joints(names, arm, path)
            if columns and len(set(columns)) == len(columns):
                return index, delimiter, cells, columns
    raise UserError(
        f"{path} has no header that names {wanted_joints(arm)}, or numbers them as q1 to "
        f"q{len(arm.joints)}. It begins with {lines[0][:200]!r}. Mend the header, or check the arm."
    )


def _find_time(header: list[str], path: Path) -> tuple[int, float]:
    """The column, and the seconds in its unit."""
    found = []
    for index, cell in enumerate(header):
        name = re.sub(r"[\W_]+", "_", cell.lower().replace("µ", "u")).strip("_")
        match = TIME.fullmatch(name)
        if match and name != SOURCE_TIME and (unit := SECONDS_IN.get(match["unit"] or "s")):
            found.append((bool(match["prefix"]), index, unit))
    # A plain `time` outranks a `cpu_time`.
    likeliest = [(index, unit) for prefixed, index, unit in found if prefixed == min(found)[0]]
    if len(likeliest) > 1:
        listed = " and ".join(f"'{header[index]}'" for index, _ in likeliest)
        raise UserError(f"In {path}, {listed} could each be the time. Keep one of them.")
    if likeliest:
        return likeliest[0]
    raise UserError(
        f"{path} has no time column. Call it time, or time_ms, time_us or time_ns; "
        "or give the samples' --rate."
    )


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty columns that a spreadsheet leaves on the right."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _number(text: str, place: str) -> Decimal:
    try:
        number = Decimal(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except InvalidOperation:
        number = Decimal("nan")
    if not (number.is_finite() and math.isfinite(number)):
        raise UserError(
            f"{place}: {text!r} is not a number. Write it like -1.25, or remove the row."
        )
    return number
