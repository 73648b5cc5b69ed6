"""The pick log: one SQLite file of bounded size. docs/records.md describes its tables."""

import json
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from cell_core.documents import check_format
from cell_core.errors import Code, UserError
from cell_core.evidence import Evidence, decode, encode

FORMAT = 1
MAX_PICKS = 200_000
MAX_REQUESTS = 10_000
MAX_EVIDENCE_BYTES = 200_000_000
UNCOUNTED_SHARE = 0.25
"""Of that, for picks that do not count. Asking an empty table must not push the misses out."""
LOCK_TIMEOUT = 10.0
"""Seconds for which a reader and the writer wait for each other."""

_SCHEMA = f"""
CREATE TABLE picks (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, part TEXT NOT NULL, slot TEXT NOT NULL,
    code INTEGER NOT NULL, message TEXT NOT NULL, counts INTEGER NOT NULL, tries INTEGER NOT NULL,
    regrasps INTEGER NOT NULL, seconds REAL NOT NULL, request_id TEXT NOT NULL, bundle TEXT NOT NULL
);
CREATE TABLE evidence (
    number INTEGER PRIMARY KEY, bytes INTEGER NOT NULL, facts TEXT NOT NULL, image BLOB NOT NULL,
    depth BLOB
);
CREATE TABLE requests (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, time REAL NOT NULL, asked TEXT NOT NULL, answer TEXT
);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
"""
_START_ANEW = " Move it away and start the cell again, which begins a new log."
_ADVICE = {
    sqlite3.SQLITE_FULL: " Make room on the disk.",
    sqlite3.SQLITE_IOERR: " Check the disk, and that it has room.",
    sqlite3.SQLITE_BUSY: " Close the program that has it open.",
    sqlite3.SQLITE_READONLY: " Let this user write to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: " Check that it and its folder are there, and that the disk has room.",
    sqlite3.SQLITE_NOTADB: _START_ANEW,
    sqlite3.SQLITE_CORRUPT: _START_ANEW,
}


@dataclass(frozen=True)
class Pick:
    time: float
    """At its end, in seconds since 1970."""
    part: str
    slot: str
    code: int
    """OK if the part was placed."""
    message: str
    counts: bool
    """Towards the success rate. An empty table, a full tray or a stop is no failure of a pick."""
    tries: int = 0
    regrasps: int = 0
    seconds: float = 0.0
    request_id: str = ""
    bundle: str = ""
    number: int | None = None
    """Given by the log, and never given twice."""


@dataclass(frozen=True)
class Request:
    number: int
    id: str
    time: float
    asked: dict[str, Any]
    answer: dict[str, Any] | None
    """None while it runs, or if the cell was cut off."""


@dataclass(frozen=True)
class Tally:
    attempts: int
    successes: int
    cycle_s_median: float | None


_COLUMNS = [each.name for each in fields(Pick)]


class Transaction:
    """Its changes are on the disk, all or none, once its block has ended."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def begin(self, request_id: str, time: float, asked: dict[str, Any]) -> int:
        row = (request_id or None, time, json.dumps(asked))
        number = self._run("INSERT INTO requests VALUES (NULL, ?, ?, ?, NULL)", row).lastrowid or 0
        # Requests with no id are never recalled, and must not crowd out those that have one.
        self._run("DELETE FROM requests WHERE id IS NULL AND answer IS NOT NULL")
        self._run(
            "DELETE FROM requests WHERE number <= "
            "(SELECT number FROM requests ORDER BY number DESC LIMIT 1 OFFSET ?)",
            (MAX_REQUESTS,),
        )
        return number

    def answer(self, number: int, answer: dict[str, Any]) -> None:
        self._run("UPDATE requests SET answer = ? WHERE number = ?", (json.dumps(answer), number))

    def add(self, pick: Pick, evidence: Evidence | None = None) -> None:
        places = ", ".join(f":{name}" for name in _COLUMNS)
        insert = f"INSERT INTO picks ({', '.join(_COLUMNS)}) VALUES ({places})"
        number = self._run(insert, asdict(pick)).lastrowid or 0
        for table in ("picks", "evidence"):
            self._run(f"DELETE FROM {table} WHERE number <= ?", (number - MAX_PICKS,))
        if evidence:
            image, depth, facts = encode(evidence)
            size = len(image) + len(depth or b"") + len(facts)
            share = 1 - UNCOUNTED_SHARE if pick.counts else UNCOUNTED_SHARE
            self._run(
                "DELETE FROM evidence WHERE number IN (SELECT number FROM (SELECT number, "
                "SUM(bytes) OVER (ORDER BY number DESC) AS newer "
                "FROM evidence CROSS JOIN picks USING (number) WHERE counts = ?) WHERE newer > ?)",
                (pick.counts, share * MAX_EVIDENCE_BYTES - size),
            )
            row = (number, size, facts, image, depth)
            self._run("INSERT INTO evidence VALUES (?, ?, ?, ?, ?)", row)

    def note(self, key: str, value: Any) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))


class PickLog:
    """Any thread or process may use it. Every fault of the file is a `UserError`."""

    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file.absolute()
        if not (create or file.is_file()):
            raise UserError(f"There is no pick log at {file}.")
        with self._connect("rwc" if create else "rw") as connection:
            if create and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not version:
            raise UserError(f"{file} is no pick log.{_START_ANEW * create}")
        check_format(version, FORMAT, "pick log", file)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self._connect() as connection, connection:
            # This also makes the journal's removal, which is the commit, survive a power cut.
            connection.execute("PRAGMA synchronous = EXTRA")
            yield Transaction(connection)

    def picks(
        self, last: int = MAX_PICKS, *, failed: bool = False, since: float = 0.0
    ) -> list[Pick]:
        """Oldest first."""
        which = f"AND code != {int(Code.OK)}" if failed else ""
        return self._picks(f"time >= ? {which} ORDER BY number DESC LIMIT ?", since, last)[::-1]

    def pick(self, number: int) -> Pick | None:
        return next(iter(self._picks("number = ?", number)), None)

    def tally(self, since: float = 0.0) -> Tally:
        rows = self._rows("SELECT code, seconds FROM picks WHERE counts AND time >= ?", since)
        cycles = [seconds for code, seconds in rows if code == Code.OK]
        return Tally(len(rows), len(cycles), statistics.median(cycles) if cycles else None)

    def with_evidence(self) -> list[int]:
        """The numbers of the picks that still have theirs, oldest first."""
        return [number for (number,) in self._rows("SELECT number FROM evidence ORDER BY number")]

    def evidence(self, number: int) -> Evidence | None:
        rows = self._rows("SELECT image, depth, facts FROM evidence WHERE number = ?", number)
        try:
            return decode(*rows[0]) if rows else None
        except (OSError, ValueError, KeyError, TypeError, SyntaxError) as error:
            raise UserError(f"What {self.file} keeps of pick {number} is damaged.") from error

    def frame(self, number: int) -> bytes | None:
        """The colour image of a pick's evidence, as PNG."""
        rows = self._rows("SELECT image FROM evidence WHERE number = ?", number)
        return rows[0][0] if rows else None

    def request(self, request_id: str) -> Request | None:
        return next(iter(self._requests("id = ?", request_id)), None)

    def unanswered(self) -> list[Request]:
        return self._requests("answer IS NULL")

    def note(self, key: str) -> Any:
        rows = self._rows("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def _picks(self, condition: str, *values: object) -> list[Pick]:
        rows = self._rows(f"SELECT {', '.join(_COLUMNS)} FROM picks WHERE {condition}", *values)
        picks = (Pick(*row) for row in rows)
        return [replace(pick, counts=bool(pick.counts)) for pick in picks]

    def _requests(self, condition: str, *values: object) -> list[Request]:
        query = f"SELECT number, id, time, asked, answer FROM requests WHERE {condition}"
        return [
            Request(number, name or "", time, json.loads(asked), answer and json.loads(answer))
            for number, name, time, asked, answer in self._rows(query, *values)
        ]

    def _rows(self, query: str, *values: object) -> list[Any]:
        """All at once, since an open cursor would hold the writer up."""
        with self._connect() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def _connect(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        address = f"{self.file.as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, timeout=LOCK_TIMEOUT, uri=True)) as connection:
                yield connection
        except sqlite3.Error as error:
            # The low byte is the kind. Errors of Python's own making have no code.
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
            raise UserError(f"Cannot use the pick log {self.file}: {error}.{advice}") from error
