"""What `cell teach --add` says of its outcome."""

from itertools import groupby
from typing import Any

from cell.revising import Pin

FIGURES = ("found", "precision", "oriented")
COLUMN = 25


def describe(outcome: dict[str, Any]) -> list[str]:
    scores = outcome["scores"]
    rows = [("", list(FIGURES))] + [
        (_title(part), [_cell(each) for each in own])
        for part, own in groupby(scores, lambda each: each["part"])
    ]
    width = max(len(title) for title, _ in rows) + 2
    lines = ["On the same new generated pictures, in %: before > after (fall allowed for chance)"]
    for title, cells in rows:
        lines.append(f"  {title:<{width}}{''.join(c.ljust(COLUMN) for c in cells)}".rstrip())
    lines += [str(Pin(**pin)) for pin in outcome["pins"]]
    lines += _photos(outcome["photos"], outcome["replaced"])
    if worse := dict.fromkeys(_title(each["part"]) for each in scores if each["worse"]):
        lines.append(
            f"Worse than before: {', '.join(worse)}. Nothing was saved. Give more --minutes, or "
            "--merge parts that only matching need tell apart, or teach all the parts together."
        )
    return lines


def _title(part: str | None) -> str:
    return "any object" if part is None else part


def _cell(change: dict[str, Any]) -> str:
    before, after = (
        "-" if change[key] is None else f"{100 * change[key]:.1f}" for key in ("before", "after")
    )
    allowance = "" if change["allowance"] is None else f" ({100 * change['allowance']:.1f})"
    return f"{before} > {after}{allowance}{' WORSE' if change['worse'] else ''}"


def _photos(counts: dict[str, int], replaced: list[str]) -> list[str]:
    if not any(counts.values()):
        return []
    lines = [f"Adaptation photos: {counts['kept']} kept, {counts['dropped']} dropped."]
    if counts["old_revisions"]:
        lines.append(
            f"The old revision of {' or '.join(replaced)} is painted out of them "
            f"({counts['old_revisions']} boxes). Run `cell adapt` with photos of the new one."
        )
    if counts["doubtful_objects"]:
        lines.append(
            "Unknown objects that may be a new part are painted out of them "
            f"({counts['doubtful_objects']} boxes)."
        )
    return lines
