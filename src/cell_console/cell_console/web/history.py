"""The pick log, as the page shows it. Its calls block."""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cell_console.web.advice import explain
from cell_core.evidence import Evidence
from cell_core.pick_log import PickLog

SHIFT = 8 * 3600.0
"""Seconds, over which the success rate and the cycle time are taken."""
FAILURES = 50
MAX_AGE = 60.0
"""Seconds for which a summary serves while the log is unchanged."""


class History:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._summary: dict[str, Any] = {}
        self._version: object = None
        self._read_at = -math.inf

    def summary(self) -> dict[str, Any]:
        """Reading holds the log's writer up, so however many pages ask, it is seldom done."""
        version = self._file.stat().st_mtime_ns if self._file.exists() else None
        if version != self._version or time.monotonic() - self._read_at > MAX_AGE:
            self._summary = self._read()
            self._version, self._read_at = version, time.monotonic()
        return self._summary

    def evidence(self, number: int) -> Evidence | None:
        return PickLog(self._file).evidence(number)

    def _read(self) -> dict[str, Any]:
        log = PickLog(self._file)
        picks, pictured = log.picks(FAILURES, failed=True), set(log.with_evidence())
        failures = [
            {
                **explain(pick.code, pick.message),
                "number": pick.number,
                "time": pick.time,
                "part": pick.part,
                "picture": pick.number in pictured,
            }
            for pick in reversed(picks)
        ]
        tally = asdict(log.tally(time.time() - SHIFT))
        return tally | {"hours": SHIFT / 3600, "failures": failures}
