"""An evaluation's figures as JSON values, which the page and the printed table both show."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from cell.bench.statistics import wilson_interval
from cell.evaluating.course import Evaluation
from cell_core.sightings import as_bbox
from cell_teach.evaluation.angles import ANGLE_TOLERANCE_DEG, AngleError, Reading
from cell_teach.evaluation.confusion import (
    NOTHING,
    Pairing,
    confusion_matrix,
    look_alikes,
    pair,
    worst_images,
)
from cell_teach.evaluation.precision import OperatingPoint, Ranking, Scores

Figures = dict[str, Any]

WORST_PHOTOS = 12


def summarise(evaluation: Evaluation) -> Figures:
    scores, names, threshold = evaluation.scores, evaluation.classes.names, evaluation.threshold
    generated = evaluation.generated
    matrix = confusion_matrix(evaluation.boxes[: evaluation.labelled], len(names), threshold)
    return {
        "bundle": str(evaluation.bundle.folder),
        "data": str(evaluation.order.data),
        "photos": evaluation.labelled,
        "objects": scores.pooled.objects,
        **_means(scores),
        "unmerged": evaluation.unmerged and _means(evaluation.unmerged),
        "best": _point(scores.pooled.best()),
        "used": _point(scores.pooled.at(threshold)),
        "curves": _curves(scores.pooled),
        "classes": [_class(*each, threshold) for each in zip(names, scores.classes, strict=True)],
        "confusion": matrix.tolist(),
        "look_alikes": [names[index] for index in look_alikes(matrix)],
        "reality_gap": generated and _gap(generated.scores(evaluation.classes), evaluation),
        "orientation": {
            "tolerance_deg": ANGLE_TOLERANCE_DEG,
            "photos": _angles(evaluation.readings),
            "generated": generated and _angles(generated.readings),
        },
        "no_part": _false_alarms(evaluation),
        "worst": [
            _errors(evaluation, index, threshold)
            for index in worst_images(evaluation.boxes, threshold, WORST_PHOTOS)
        ],
        "notes": evaluation.notes,
    }


def _means(scores: Scores) -> Figures:
    return {"map50": scores.map50, "map50_95": scores.map50_95}


def _point(point: OperatingPoint | None) -> Figures | None:
    return asdict(point) if point else None


def _curves(ranking: Ranking) -> Figures:
    return {
        "precision_by_recall": ranking.precision_curve().round(4).tolist(),
        "f1_by_threshold": ranking.f1_curve().round(4).tolist(),
    }


def _class(name: str, ranking: Ranking, threshold: float) -> Figures:
    figures: Figures = {"name": name, "objects": ranking.objects}
    if not ranking.objects:
        return figures | dict.fromkeys(["ap50", "ap50_95", "best", "used", "curves"])
    averages = ranking.average_precisions()
    return figures | {
        "ap50": float(averages[0]),
        "ap50_95": float(averages.mean()),
        "best": _point(ranking.best()),
        "used": _point(ranking.at(threshold)),
        "curves": _curves(ranking),
    }


def _gap(generated: Scores, evaluation: Evaluation) -> Figures | None:
    """Over the classes that both show, so that a part with no photo does not shift it."""
    rows = zip(evaluation.classes.names, generated.classes, evaluation.scores.classes, strict=True)
    averages = {
        name: np.array([drawn.average_precisions(), real.average_precisions()])
        for name, drawn, real in rows
        if drawn.objects and real.objects
    }
    if not averages:
        return None
    drawn, real = np.mean(list(averages.values()), axis=0)
    return {
        "pictures": evaluation.order.pictures,
        "generated_map50": float(drawn[0]),
        "generated_map50_95": float(drawn.mean()),
        "map50": float((drawn - real)[0]),
        "map50_95": float((drawn - real).mean()),
        "generated_ap50": {name: float(each[0, 0]) for name, each in averages.items()},
    }


def _rate(outcomes: Sequence[bool]) -> Figures:
    count, total = sum(outcomes), len(outcomes)
    interval = wilson_interval(count, total)
    return {"count": count, "total": total, "rate": count / total, "interval_95": interval}


def _angles(readings: Sequence[Reading]) -> Figures | None:
    if not readings:
        return None
    return {
        "resting_pose": _rate([each.resting_pose_right for each in readings]),
        "network": _method([each.network for each in readings]),
        "pca": _method([each.pca for each in readings]),
        "pca_on_true_outline": _method([each.pca_on_true_outline for each in readings]),
    }


def _method(errors: Sequence[AngleError | None]) -> Figures | None:
    def figures(radians: Sequence[float]) -> Figures:
        degrees = [math.degrees(each) for each in radians]
        within = _rate([each <= ANGLE_TOLERANCE_DEG for each in degrees])
        return within | {"median_error_deg": float(np.median(degrees))}

    judged = [error for error in errors if error]
    if not judged:
        return None
    return {
        "heading": figures([error.heading for error in judged]),
        "grasp": figures([error.grasp for error in judged]),
    }


def _false_alarms(evaluation: Evaluation) -> Figures | None:
    """Among the photos that show no taught part, at the threshold that keeps the wanted recall."""
    empty = [index for index, boxes in enumerate(evaluation.boxes) if not len(boxes.true)]
    if not empty:
        return None
    point = evaluation.scores.pooled.keeping(evaluation.order.recall)
    figures: Figures = {"photos": len(empty), "wanted_recall": evaluation.order.recall}
    if point is None:
        return figures | dict.fromkeys(["used", "with_detection", "images"])
    alarms = {index: len(evaluation.boxes[index].above(point.threshold).found) for index in empty}
    return figures | {
        "used": _point(point),
        "with_detection": _rate([count > 0 for count in alarms.values()]),
        "images": [str(evaluation.photos[index].path) for index in empty if alarms[index]],
    }


def _errors(evaluation: Evaluation, index: int, threshold: float) -> Figures:
    names, boxes = evaluation.classes.names, evaluation.boxes[index]

    def described(pairing: Pairing) -> Figures:
        return {
            "kind": pairing.kind,
            "true": None if pairing.true_class == NOTHING else names[pairing.true_class],
            "found": None if pairing.found_class == NOTHING else names[pairing.found_class],
            "score": pairing.score,
            "bbox": as_bbox(pairing.box),
        }

    pairings = sorted(pair(boxes, threshold), key=lambda each: -each.severity)
    return {
        "image": str(evaluation.photos[index].path),
        "labels": [as_bbox(box) for box in boxes.true["box"]],
        "errors": [described(each) for each in pairings if each.kind != "right"],
    }
