"""`cell detect`: run a bundle's detector on image files."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import between
from cell_core.bundle import load_bundle
from cell_core.config import PerceptionConfig
from cell_core.photos import check_photos, read_photo
from cell_core.sightings import as_bbox
from cell_detection.detector import Detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path)
    parser.add_argument("images", nargs="+", type=Path, metavar="image")
    default = PerceptionConfig().min_score
    parser.add_argument(
        "--min-score", type=between(float, 0, 1), default=default, help=f"default: {default}"
    )


def run(arguments: argparse.Namespace) -> Result:
    check_photos(arguments.images)
    detector = Detector(load_bundle(arguments.bundle), arguments.min_score)
    rows, lines = [], []
    for path in arguments.images:
        for found in detector.detect(read_photo(path)):
            if found.part:
                box, score = as_bbox(found.corner_box), round(found.score, 4)
                rows.append({"image": str(path), "part": found.part, "score": score, "bbox": box})
                lines.append(f"{path}  {found.part}  {score:.2f}  {box}")
    return Result("\n".join(lines) or "No taught part was found.", rows)
