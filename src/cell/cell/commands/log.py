"""`cell log`: list the picks, or export them and the frames of those that failed."""

import argparse
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from cell.commands import Result, _records
from cell.commands._options import between
from cell_core.errors import UserError
from cell_core.files import check_place, expanded, write_atomically, writing
from cell_core.pick_log import MAX_PICKS, Pick, PickLog, Tally
from cell_core.pick_table import as_csv, local_time, result_name

LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--last",
        type=between(int, 1, MAX_PICKS),
        metavar="N",
        help=f"only the newest picks; default: {LISTED} in a list, and all in an export",
    )
    parser.add_argument("--failed", action="store_true", help="only picks that failed")
    parser.add_argument(
        "--since", type=_moment, default=0.0, metavar="TIME", help="such as '2027-01-31 06:00'"
    )
    parser.add_argument("--csv", type=expanded, metavar="FILE", help="write a table")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing table")
    parser.add_argument(
        "--frames",
        type=expanded,
        metavar="DIR",
        help="add the failed picks' pictures to a folder, for `cell adapt --unlabelled`",
    )
    _records.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    if table := arguments.csv and arguments.csv.resolve():
        check_place(table)
        if table.suffix.lower() != ".csv":
            raise UserError(f"Give --csv a name that ends in .csv, not {table.name}.")
        if table.exists() and not arguments.overwrite:
            raise UserError(f"{table} exists. Add --overwrite, or choose another name.")
    log, exporting = _records.open_log(arguments), arguments.csv or arguments.frames
    last = arguments.last or (MAX_PICKS if exporting else LISTED)
    picks = log.picks(last, failed=arguments.failed, since=arguments.since)
    tally, kept = log.tally(arguments.since), set(log.with_evidence())
    lines = [f"Pick log: {log.file}"]
    data: dict[str, object] = {"log": str(log.file), **asdict(tally)}
    if table:
        write_atomically(table, as_csv(picks))
        lines.append(f"Picks written to {table}: {len(picks)}.")
        data |= {"csv": str(table), "rows": len(picks)}
    if arguments.frames:
        folder = arguments.frames.resolve()
        files = _export(log, [pick for pick in picks if pick.number in kept], folder)
        lines.append(f"Pictures of failed picks in {folder}: {len(files)}.")
        data["frames"] = [str(file) for file in files]
    if not exporting:
        lines += _listing(picks, kept)
        data["picks"] = [asdict(pick) | {"replayable": pick.number in kept} for pick in picks]
    return Result("\n".join([*lines, _summary(tally)]), data)


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"'{text}' is no time like 2027-01-31 or '2027-01-31 06:00'"
        ) from None


def _export(log: PickLog, picks: list[Pick], folder: Path) -> list[Path]:
    """Named by time and number, so that one folder can gather the frames of many logs."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    files = []
    for pick in picks:
        file = folder / f"{local_time(pick):%Y%m%d-%H%M%S}-pick-{pick.number}.png"
        # A running cell may have dropped it since it was listed.
        if not file.exists() and (png := log.frame(pick.number or 0)):
            write_atomically(file, png)
        files += [file] if file.exists() else []
    return files


def _listing(picks: list[Pick], kept: set[int]) -> list[str]:
    if not picks:
        return []
    rows = [("Pick", "Time", "Part", "Slot", "Result", "Seconds", "")] + [
        (
            f"{pick.number}{'*' * (pick.number in kept)}",
            f"{local_time(pick):%Y-%m-%d %H:%M:%S}",
            " ".join(pick.part.split())[:40],
            pick.slot,
            result_name(pick.code),
            f"{pick.seconds:.1f}",
            " ".join(pick.message.split()) if pick.code else "",
        )
        for pick in picks
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if any(pick.number in kept for pick in picks):
        lines.append("* has its picture, for `cell replay`.")
    return lines


def _summary(tally: Tally) -> str:
    if not tally.attempts:
        return "No part was attempted."
    rate = tally.successes / tally.attempts
    cycle = f" Median cycle: {tally.cycle_s_median:.1f} s." if tally.successes else ""
    return f"Placed {tally.successes} of {tally.attempts} attempted ({rate:.1%}).{cycle}"
