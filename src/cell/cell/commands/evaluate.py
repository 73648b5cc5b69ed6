"""`cell evaluate`: score a bundle on labelled photos."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import add_merge, between
from cell_core.bundle import load_bundle
from cell_core.errors import UserError
from cell_core.files import destination
from cell_teach.labels.yolo import SPLITS

DEFAULT_RECALL = 0.7
DEFAULT_PICTURES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path)
    parser.add_argument("data", type=Path, help="a COCO .json, a YOLO data.yaml, or their folder")
    parser.add_argument(
        "--split", choices=SPLITS, help="of a data.yaml; default: the first of these that it has"
    )
    add_merge(parser)
    parser.add_argument("--unknown", type=Path, metavar="DIR", help="photos with no taught part")
    parser.add_argument(
        "--recall",
        type=between(float, 0.01, 1),
        default=DEFAULT_RECALL,
        help=f"to keep while counting detections in such photos; default: {DEFAULT_RECALL}",
    )
    parser.add_argument(
        "--min-score",
        type=between(float, 0, 1),
        help="for the confusion matrix and the gallery; default: the threshold with the best F1",
    )
    parser.add_argument(
        "--pictures",
        type=between(int, 0, 100_000),
        default=DEFAULT_PICTURES,
        help=f"to generate, for the reality gap and orientation; default: {DEFAULT_PICTURES}",
    )
    parser.add_argument("--out", type=Path, help="the page; default: a new evaluation*.html")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing page")


def run(arguments: argparse.Namespace) -> Result:
    from cell.evaluating.course import Order, evaluate
    from cell.evaluating.page import write_page
    from cell.evaluating.summary import summarise
    from cell.evaluating.text import as_lines

    if arguments.out and arguments.out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"End the name {arguments.out} in .html. For JSON, use --json.")
    out = destination(arguments.out, "evaluation.html", overwrite=arguments.overwrite)
    order = Order(
        data=arguments.data,
        split=arguments.split,
        unknown=arguments.unknown,
        merges=arguments.merge,
        min_score=arguments.min_score,
        recall=arguments.recall,
        pictures=arguments.pictures,
    )
    figures = summarise(evaluate(load_bundle(arguments.bundle), order))
    write_page(figures, out)
    lines = [*as_lines(figures), f"Curves, confusion matrix and worst errors: {out}"]
    return Result("\n".join(lines), figures | {"page": str(out)})
