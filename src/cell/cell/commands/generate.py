"""`cell generate`: labelled synthetic pictures of parts, as a dataset."""

import argparse
import math
from pathlib import Path

from tqdm import tqdm

from cell.commands import Result, progress
from cell.commands._options import add_graph_options, add_picture_recipe, between
from cell.resources import PICTURE_RECIPES, config_path
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_geometry.cad.units import METRES_PER_UNIT
from cell_geometry.vantage import vantage_of
from cell_teach.synthetic.recipe import MAX_SIDE, load_recipe

FORMATS = ("yolo", "coco", "bop")
DEFAULT_FORMATS = ("yolo", "coco")
DEFAULT_IMAGES = 1000
MAX_IMAGES = 1_000_000
DEFAULT_VALIDATION = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "parts", nargs="+", type=Path, metavar="CAD|BUNDLE", help="CAD files, or one bundle"
    )
    parser.add_argument("--out", required=True, type=Path, help="a new or empty folder")
    parser.add_argument(
        "--images",
        type=between(int, 1, MAX_IMAGES),
        default=DEFAULT_IMAGES,
        help=f"how many in all; default: {DEFAULT_IMAGES}",
    )
    parser.add_argument(
        "--validation",
        type=between(float, 0, 0.5),
        default=DEFAULT_VALIDATION,
        metavar="SHARE",
        help=f"of the images that go to the val split; default: {DEFAULT_VALIDATION}",
    )
    parser.add_argument(
        "--format",
        nargs="+",
        action="extend",
        choices=FORMATS,
        help=f"default: {' '.join(DEFAULT_FORMATS)}",
    )
    add_picture_recipe(parser)
    add_graph_options(parser, "config")
    parser.add_argument("--units", choices=METRES_PER_UNIT, help="of files that declare none")
    parser.add_argument("--seed", type=between(int, 0, 2**31), default=0, help="of the pictures")
    parser.add_argument(
        "--processes", type=between(int, 1, 64), help="default: one for each core, up to 8"
    )


def run(arguments: argparse.Namespace) -> Result:
    recipe = load_recipe(arguments.recipe, PICTURE_RECIPES, arguments.set)
    config = load_config(config_path(arguments.config))
    vantage = vantage_of(config).at_most(MAX_SIDE)

    from cell.analysing import examine_all, part_names
    from cell_teach import jobs
    from cell_teach.synthetic import framing
    from cell_teach.synthetic.export.destination import check_destination
    from cell_teach.synthetic.export.writer import Order, write_dataset

    out, sources = arguments.out.resolve(), arguments.parts
    check_destination(out)
    if any(path.is_dir() for path in sources):
        if len(sources) > 1:
            raise UserError("Give CAD files or one bundle. A folder among them is neither.")
        bundle = load_bundle(sources[0])
        framing.check_recipe(recipe, bundle.parts)
        parts = list(bundle.parts.values())
    else:
        framing.check_recipe(recipe, part_names(sources))
        analyses = examine_all(sources, config, arguments.units, decompose=False)
        parts = [analysis.part for analysis in analyses]
        for analysis in analyses:
            size = " x ".join(f"{1000 * side:.1f}" for side in analysis.extents)
            progress(" ".join([f"{analysis.part.name}: {size} mm.", *analysis.notes]))
    drawn = framing.at_recipe_size(recipe, vantage)
    framing.check_sizes(recipe, parts, framing.recipe_vantage(recipe, parts, drawn))

    images = arguments.images
    validation = min(math.ceil(round(arguments.validation * images, 6)), images - 1)
    formats = [name for name in FORMATS if name in (arguments.format or DEFAULT_FORMATS)]
    order = Order(parts, vantage, recipe, arguments.seed, images, validation, formats)
    with tqdm(total=images, unit="image", disable=None) as bar:
        summary = write_dataset(order, out, arguments.processes or jobs.GENERATORS, bar.update)
    lines = [f"{out} holds {images} images, {validation} of them for validation."]
    lines += [f"  {name}: {count} boxes" for name, count in summary.boxes.items()]
    facts = {"images": images, "validation": validation, "formats": formats, "boxes": summary.boxes}
    return Result("\n".join(lines), {"dataset": str(out), **facts})
