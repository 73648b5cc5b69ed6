"""The page of pictures and scores in a bundle."""

from collections.abc import Sequence
from typing import Any

from cell.pages import render
from cell.rehearsal import Rehearsal
from cell_core.bundle import REPORT
from cell_core.config import ToolConfig
from cell_core.parts import Part
from cell_geometry.cad.picture import draw
from cell_teach.draft import Draft
from cell_teach.synthetic.dataset import Dataset

SAMPLES = 4


def write_report(
    draft: Draft,
    parts: Sequence[Part],
    tool: ToolConfig,
    record: dict[str, Any],
    rehearsal: Rehearsal,
) -> None:
    dataset = Dataset(draft.pictures)
    page = render(
        REPORT,
        record=record,
        rehearsal=rehearsal,
        parts=[(part, draw(part, tool)) for part in parts],
        samples=[dataset.read(number)[0] for number in dataset.numbers()[:SAMPLES]],
    )
    (draft.bundle / REPORT).write_text(page, encoding="utf-8")
