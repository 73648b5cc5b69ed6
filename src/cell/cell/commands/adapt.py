"""`cell adapt`: improve a bundle's detector with real photos."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import add_merge, add_minutes
from cell_core.bundle import load_bundle
from cell_core.errors import UserError

DEFAULT_MINUTES = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--out", required=True, type=Path, help="the bundle to make, a folder")
    parser.add_argument(
        "--labelled", type=Path, metavar="DATA", help="YOLO or COCO; one photo a part will do"
    )
    parser.add_argument("--unlabelled", type=Path, metavar="DIR", help="photos with no labels")
    parser.add_argument(
        "--check", type=Path, metavar="DATA", help="other labelled photos, to score both bundles on"
    )
    add_merge(parser)
    add_minutes(parser, DEFAULT_MINUTES)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing bundle")


def run(arguments: argparse.Namespace) -> Result:
    if not (arguments.labelled or arguments.unlabelled):
        raise UserError("Give photos: --labelled, --unlabelled or both.")
    bundle, out = load_bundle(arguments.bundle), arguments.out.resolve()

    from cell.adapting import Order, adapt

    order = Order(
        arguments.labelled,
        arguments.unlabelled,
        arguments.check,
        arguments.merge,
        arguments.minutes,
    )
    outcome = adapt(bundle, order, out, overwrite=arguments.overwrite)
    lines = []
    if outcome["unlabelled_photos"]:
        lines.append(
            "The CAD models confirmed a part in {confirmed_photos} of {unlabelled_photos} "
            "unlabelled photos.".format(**outcome)
        )
    if outcome["earlier_photos"]:
        lines.append(f"Earlier photos that were trained on too: {outcome['earlier_photos']}.")
    if missing := [name for name, boxes in outcome["boxes"].items() if not boxes]:
        lines.append(f"No photo taught {', '.join(missing)}.")
    if outcome["look_alikes"]:
        lines.append(f"Often mixed up, so drawn more: {', '.join(outcome['look_alikes'])}.")
    titles = {
        "photos_map50": f"mAP50 on {arguments.check or 'the labelled training photos'}",
        "generated_map50": "mAP50 on generated pictures",
        "objects_found": "Share of generated objects found",
    }
    for key, title in titles.items():
        if (before := outcome["before"][key]) is not None:
            verdict = " That is worse, so nothing was saved." if key == outcome["worse"] else ""
            lines.append(
                f"{title}: {before:.3f} before, {outcome['after'][key]:.3f} after.{verdict}"
            )
    if outcome["adopted"]:
        lines.append(f"The new bundle is {out}.")
        if not arguments.check:
            lines.append("It may be worse on other photos. Compare the two with `cell evaluate`.")
    data = {"bundle": str(out) if outcome["adopted"] else None, **outcome}
    return Result("\n".join(lines), data, 0 if outcome["adopted"] else 1)
