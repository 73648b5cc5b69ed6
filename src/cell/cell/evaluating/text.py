"""An evaluation's main figures, for the terminal."""

from collections.abc import Iterator

from cell.evaluating.page import threshold_text
from cell.evaluating.summary import Figures


def as_lines(figures: Figures) -> Iterator[str]:
    yield "{photos} photos, {objects} objects: ".format(**figures) + _means(figures)
    if figures["unmerged"]:
        yield f"With no parts merged: {_means(figures['unmerged'])}"
    if best := figures["best"]:
        yield f"Best threshold {threshold_text(best['threshold'])}: {_rates(best)}"
    yield from _table(figures)
    if names := figures["look_alikes"]:
        yield f"Often mixed up, so `cell adapt` draws them more: {', '.join(names)}"
    if gap := figures["reality_gap"]:
        yield "Reality gap {map50:.3f}: generated pictures give mAP50 {generated_map50:.3f}".format(
            **gap
        )
    yield from _orientation(figures["orientation"])
    if figures["no_part"]:
        yield _no_part(figures["no_part"])


def _means(figures: Figures) -> str:
    return "mAP50 {map50:.3f}, mAP50-95 {map50_95:.3f}".format(**figures)


def _rates(point: Figures) -> str:
    return "precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}".format(**point)


def _table(figures: Figures) -> Iterator[str]:
    width = max(len(each["name"]) for each in figures["classes"])
    threshold = threshold_text(figures["used"]["threshold"])
    yield f"  {'':{width}}  objects   AP50  AP50-95  precision  recall  at {threshold}"
    for each in figures["classes"]:
        line = f"  {each['name']:{width}}  {each['objects']:7}"
        if each["objects"]:
            line += "  {ap50:.3f}  {ap50_95:7.3f}".format(**each)
            line += "  {precision:9.3f}  {recall:6.3f}".format(**each["used"])
        yield line


def _orientation(orientation: Figures) -> Iterator[str]:
    for source, title in (("photos", "photos"), ("generated", "generated pictures")):
        methods = orientation[source]
        if methods and methods["network"]:
            network, pca = methods["network"], methods["pca"]
            yield (
                f"Within {orientation['tolerance_deg']}° on {title}: "
                f"heading {network['heading']['rate']:.1%} (PCA {pca['heading']['rate']:.1%}), "
                f"grasp angle {network['grasp']['rate']:.1%} (PCA {pca['grasp']['rate']:.1%})"
            )


def _no_part(figures: Figures) -> str:
    recall = f"{figures['wanted_recall']:.0%} recall"
    if figures["used"] is None:
        return f"No threshold keeps {recall}, so photos with no part are not judged. See --recall."
    return (
        f"At {recall} (threshold {threshold_text(figures['used']['threshold'])}), "
        "{count} of {total} photos with no part give a detection".format(
            **figures["with_detection"]
        )
    )
