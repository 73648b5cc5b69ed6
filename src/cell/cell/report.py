"""The page of pictures and scores in a bundle."""

import base64
from collections.abc import Sequence
from typing import Any

import cv2
import jinja2

from cell.rehearsal import Rehearsal
from cell_core.arrays import Image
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
    """One file, which loads nothing from elsewhere."""
    dataset = Dataset(draft.pictures)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cell"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["inline"] = _inline
    page = templates.get_template(REPORT).render(
        record=record,
        rehearsal=rehearsal,
        parts=[(part, draw(part, tool)) for part in parts],
        samples=[dataset.read(number)[0] for number in dataset.numbers()[:SAMPLES]],
    )
    (draft.bundle / REPORT).write_text(page, encoding="utf-8")


def _inline(image: Image) -> str:
    jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
