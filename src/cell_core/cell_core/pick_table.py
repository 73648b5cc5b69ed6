"""Picks as CSV, in which a spreadsheet takes no text for a formula, a number or a date."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime

from cell_core.errors import Code
from cell_core.pick_log import Pick

COLUMNS = (
    *("number", "time", "part", "slot", "code", "result", "counts", "tries", "regrasps"),
    *("seconds", "message", "request_id", "bundle"),
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_HARMLESS = re.compile(rf"(?!(true|false)\s*$|({_MONTHS})[a-z]*[\W\d]*\d\s*$)([^\W\d]|/|$)", re.I)
# Where lists are separated by semicolons or tabs, a new cell begins there, inside quotes or not.
_NEXT_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[=+\-@])')


def local_time(pick: Pick) -> datetime:
    return datetime.fromtimestamp(pick.time).astimezone()


def result_name(code: int) -> str:
    """A later version may have logged a code that this one lacks."""
    return next((each.name for each in Code if each == code), str(code))


def as_csv(picks: Iterable[Pick]) -> bytes:
    """With a byte-order mark, without which Excel does not read UTF-8."""
    file = io.StringIO()
    table = csv.DictWriter(file, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    table.writeheader()
    for pick in picks:
        row = {k: _as_text(v) if isinstance(v, str) else v for k, v in vars(pick).items()}
        row["time"] = local_time(pick).isoformat(timespec="seconds")
        row |= {"result": result_name(pick.code), "counts": int(pick.counts)}
        table.writerow(row | {"seconds": round(pick.seconds, 3)})
    return file.getvalue().encode("utf-8-sig")


def _as_text(text: str) -> str:
    return ("" if _HARMLESS.match(text) else "'") + _NEXT_FORMULA.sub("'", text).replace("\0", "")
