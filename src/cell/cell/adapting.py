"""The course of `cell adapt`: label the photos, train on, and keep the result if it is no worse."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cell.commands import progress
from cell.stages import draw_and_train, progress_bar, resumable
from cell_core.bundle import FILES, MANIFEST, Bundle, load_bundle, write_parts
from cell_core.config import PerceptionConfig
from cell_core.errors import UserError
from cell_geometry.vantage import Vantage
from cell_teach.adaptation.labelling import PhotoLabeller
from cell_teach.adaptation.variants import at_camera_size
from cell_teach.course import Course
from cell_teach.draft import Draft, fingerprint
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.confusion import confusion_matrix, look_alikes
from cell_teach.evaluation.examination import Examination, examine
from cell_teach.evaluation.generated import generated_samples, taught_with
from cell_teach.labels.files import find_photos, some_of
from cell_teach.labels.model import Annotation, Photo, Sample
from cell_teach.labels.reading import read_labels
from cell_teach.labels.yolo import SPLITS
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.framing import check_recipe
from cell_teach.synthetic.recipe import Recipe
from cell_teach.weights import fetch_all

MAX_PHOTOS = 1000
# With no photos to check on: of generated pictures, and at most of the training photos.
TRIAL_IMAGES = 24
LOOK_ALIKE_WEIGHT = 2
EXPORT_SECONDS = 12.0

Trial = Sequence[Photo | Sample]


@dataclass(frozen=True)
class Order:
    labelled: Path | None
    unlabelled: Path | None
    check: Path | None
    """Labelled photos that decide whether the new bundle is kept, and are not trained on."""
    merges: Sequence[Sequence[str]]
    minutes: float


def adapt(bundle: Bundle, order: Order, out: Path, *, overwrite: bool) -> dict[str, Any]:
    """Says what was done. Only if `adopted` is true has anything been written to `out`."""
    recipe, vantage = taught_with(bundle)
    check_recipe(recipe, bundle.parts)
    classes, total = Classes(bundle.parts, order.merges), order.minutes * 60
    labelled, unlabelled, checks = _read(order, classes)
    given = [*labelled, *unlabelled]
    files = [bundle.folder / MANIFEST, *(photo.path for photo in given)]
    draft = Draft(out, fingerprint(files, repr(given)), overwrite=overwrite)
    fetch_all(recipe.detector)
    draft.open()
    with resumable("Adapting"), progress_bar(draft, total) as stage:
        try:
            tick = stage("Labelling")
            used, shown = _label(bundle, labelled, unlabelled, Dataset(draft.photos), vantage, tick)
            stage("Scoring")
            trials = [checks] if checks else _own_trials(bundle, Dataset(draft.photos))
            started = time.monotonic()
            before = [examine(bundle, trial) for trial in trials]
        except UserError:
            if not any(draft.checkpoints.iterdir()):
                draft.discard()
            raise
        spare = time.monotonic() - started + EXPORT_SECONDS

        # The photos to check on must not steer the training.
        confused = _look_alikes(
            [examine(bundle, trial) for trial in _own_trials(bundle, Dataset(draft.photos))]
            if checks
            else before,
            classes,
        )
        earlier = bundle.record.get("adaptations", [])
        # The bundle's seed has trained it, and the next one scores it.
        seed = bundle.record["seed"] + 2 + len(earlier)
        parts = list(bundle.parts.values())
        recipe = _favouring(
            recipe, [name for name in bundle.parts if classes.index(name) in confused]
        )
        course = Course(parts, vantage, recipe, seed, bundle.folder, Dataset(draft.photos))
        for path in (bundle.folder / name for name in FILES):
            if path.exists():
                shutil.copyfile(path, draft.bundle / path.name)
        work = draw_and_train(course, draft, stage, total, spare)
        stage("Scoring")
        after = [examine(load_bundle(draft.bundle), trial) for trial in trials]

    old, new = (float(np.mean([e.scores(classes).map50 for e in each])) for each in (before, after))
    outcome = {
        "adopted": new >= old,
        "scored_on": "check" if checks else "training photos and generated pictures",
        "map50_before": old,
        "map50_after": new,
        "labelled_photos": len(labelled),
        "unlabelled_photos": len(unlabelled),
        "confirmed_photos": used - len(labelled),
        "boxes": {name: shown[name] for name in bundle.parts},
        "look_alikes": [classes.names[index] for index in confused],
        "seconds": round(draft.seconds, 1),
        **work,
    }
    if outcome["adopted"]:
        record = bundle.record | {"adaptations": [*earlier, outcome]}
        write_parts(draft.bundle, parts, bundle.tool, record)
        draft.publish()
    else:
        draft.discard()
    return outcome


def _read(order: Order, classes: Classes) -> tuple[list[Photo], list[Photo], list[Photo]]:
    """The labelled photos, the unlabelled ones, and those to check on."""

    def with_labels(path: Path | None, splits: Sequence[str]) -> list[Photo]:
        if path is None:
            return []
        labels = read_labels(path, preferred=splits)
        for note in labels.notes + classes.check(labels.photos):
            progress(note)
        return labels.photos

    labelled, checks = with_labels(order.labelled, SPLITS[::-1]), with_labels(order.check, SPLITS)
    paths = find_photos(order.unlabelled) if order.unlabelled else []
    known = {photo.path.resolve() for photo in labelled}
    unlabelled = [Photo(path) for path in paths if path.resolve() not in known]
    trained_on = known | {path.resolve() for path in paths}
    if both := [photo.path for photo in checks if photo.path.resolve() in trained_on]:
        raise UserError(f"--check needs photos that are not trained on, unlike {some_of(both)}.")
    if len(trained_on) > MAX_PHOTOS:
        raise UserError(f"There are {len(trained_on)} photos. Give at most {MAX_PHOTOS}.")
    return labelled, unlabelled, checks


def _label(
    bundle: Bundle,
    labelled: list[Photo],
    unlabelled: list[Photo],
    into: Dataset,
    camera: Vantage,
    tick: Callable[[], None],
) -> tuple[int, Counter[str]]:
    """Returns how many photos can be used, and how many boxes of each part they have."""
    labeller, numbers, shown = PhotoLabeller(bundle), count(), Counter[str]()
    unconfirmed = []
    for photo in (*labelled, *unlabelled):
        tick()
        is_labelled = photo in labelled
        each = (labeller.as_given if is_labelled else labeller.confirmed)(photo.read())
        if is_labelled or each.parts:
            into.write(next(numbers), *at_camera_size(each.image, each.labels, camera))
            shown.update(each.parts)
        else:
            unconfirmed.append(photo.path)
    if not shown:
        raise UserError(
            "The CAD models confirm no detection in these photos. Label one photo of each part, "
            "and give them as --labelled."
        )
    if unconfirmed:
        progress(f"Left out, as the CAD models confirm nothing in them: {some_of(unconfirmed)}.")
    return next(numbers), shown


def _own_trials(bundle: Bundle, photos: Dataset) -> list[Trial]:
    """The photos show whether training took, and new pictures whether the rest was forgotten."""
    names, samples = list(bundle.parts), []
    for number in photos.numbers()[:TRIAL_IMAGES]:
        image, labels = photos.read(number)
        annotations = tuple(
            Annotation(names[each.part], (*each.outline.min(0) + 0.5, *each.outline.max(0) + 0.5))
            for each in labels
            if each.part < len(names)
        )
        samples.append(Sample(f"photo {number}", image, annotations))
    return [samples, list(generated_samples(bundle, TRIAL_IMAGES))]


def _look_alikes(examinations: Sequence[Examination], classes: Classes) -> list[int]:
    boxes = [image for each in examinations for image in each.boxes(classes)]
    return look_alikes(confusion_matrix(boxes, len(classes.names), PerceptionConfig().min_score))


def _favouring(recipe: Recipe, names: Sequence[str]) -> Recipe:
    weights = recipe.objects.weights
    weights = weights | {name: LOOK_ALIKE_WEIGHT * weights.get(name, 1) for name in names}
    objects = recipe.objects.model_copy(update={"weights": weights})
    return recipe.model_copy(update={"objects": objects})
