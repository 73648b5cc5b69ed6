"""The course of `cell adapt`: label the photos, train on, and keep the result if no worse."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cell.commands import progress
from cell.stages import checking, draw_and_train, favouring, progress_bar, resumable
from cell_core.bundle import FILES, MANIFEST, PHOTOS, Bundle, load_bundle, write_parts
from cell_core.errors import UserError
from cell_core.photos import check_photos
from cell_geometry.vantage import Vantage
from cell_teach.adaptation.album import MAX_PHOTOS, Album, Entry, digest, write_album
from cell_teach.adaptation.labelling import PhotoLabeller
from cell_teach.adaptation.trial import Trial
from cell_teach.course import Course
from cell_teach.draft import Draft, fingerprint
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.generated import next_seed, taught_with
from cell_teach.labels.files import find_photos, some_of
from cell_teach.labels.model import Photo
from cell_teach.labels.reading import read_labels
from cell_teach.labels.yolo import SPLITS
from cell_teach.synthetic.dataset import encode_jpeg
from cell_teach.synthetic.framing import check_recipe
from cell_teach.weights import fetch_all

LOOK_ALIKE_WEIGHT = 2
EXPORT_SECONDS = 12.0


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
    if out == bundle.folder.resolve() and not order.check:
        raise UserError(
            "Only other photos can show that the new bundle is no worse. To replace the old one, "
            "give some as --check; or choose another --out."
        )
    recipe, vantage = taught_with(bundle)
    check_recipe(recipe, bundle.parts)
    classes, total = Classes(bundle.parts, order.merges), order.minutes * 60
    labelled, unlabelled, checks = _read(order, classes)
    unlabelled = _beside_kept(bundle, labelled, unlabelled, checks)
    given = [*labelled, *unlabelled]
    files = [bundle.folder / MANIFEST, *(photo.path for photo in given)]
    draft = Draft(out, fingerprint(files, repr(given)), overwrite=overwrite)
    fetch_all(recipe.detector)
    draft.open()
    parts, earlier = list(bundle.parts.values()), bundle.record.get("adaptations", [])
    with resumable("Adapting"), progress_bar(draft, total) as stage:
        with checking(draft):
            tick = stage("Labelling")
            labels = draft.once(
                "labels", lambda: _label(bundle, labelled, unlabelled, draft.bundle, vantage, tick)
            )
            stage("Scoring")
            trial = Trial(bundle, classes, labelled, checks)
            started = time.monotonic()
            before = trial.marks(bundle)
            spare = time.monotonic() - started + EXPORT_SECONDS
            confused = trial.look_alikes()
        alike = [name for name in bundle.parts if classes.index(name) in confused]
        recipe = favouring(recipe, alike, LOOK_ALIKE_WEIGHT)
        album = Album(draft.bundle, bundle.parts)
        course = Course(parts, vantage, recipe, next_seed(bundle), bundle, album)
        for path in (bundle.folder / name for name in FILES if name != PHOTOS):
            if path.exists():
                shutil.copyfile(path, draft.bundle / path.name)
        work = draw_and_train(course, draft, stage, total, spare)
        stage("Scoring")
        after = trial.marks(load_bundle(draft.bundle))

    worse = after.loss_since(before)
    outcome = {
        "adopted": worse is None,
        "worse": worse,
        "before": asdict(before),
        "after": asdict(after),
        "labelled_photos": len(labelled),
        "unlabelled_photos": len(unlabelled),
        "check_photos": len(checks),
        **labels,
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
        return [replace(photo, path=photo.path.resolve()) for photo in labels.photos]

    labelled, checks = with_labels(order.labelled, SPLITS[::-1]), with_labels(order.check, SPLITS)
    paths = [path.resolve() for path in find_photos(order.unlabelled)] if order.unlabelled else []
    # One folder may be given as both. A photo of it that has no box is then not taken to be empty.
    labelled = [photo for photo in labelled if photo.annotations or photo.path not in paths]
    known = {photo.path for photo in labelled}
    trained_on = known | set(paths)
    if both := [photo.path for photo in checks if photo.path in trained_on]:
        raise UserError(f"--check needs photos that are not trained on, unlike {some_of(both)}.")
    if len(trained_on) > MAX_PHOTOS:
        raise UserError(f"There are {len(trained_on)} photos. Give at most {MAX_PHOTOS}.")
    check_photos([*sorted(trained_on), *(photo.path for photo in checks)])
    return labelled, [Photo(path) for path in paths if path not in known], checks


def _beside_kept(
    bundle: Bundle, labelled: list[Photo], unlabelled: list[Photo], checks: list[Photo]
) -> list[Photo]:
    """The unlabelled photos, less those whose labels the bundle already has from the user."""
    kept = Album(bundle.folder, bundle.parts).entries
    if not kept:
        return unlabelled
    digests = {photo: digest(photo.path) for photo in (*labelled, *unlabelled, *checks)}
    is_labelled = {entry.sha256: entry.labelled for entry in kept}
    if both := [photo.path for photo in checks if digests[photo] in is_labelled]:
        raise UserError(
            f"--check needs photos that are not trained on, but {bundle.folder} was adapted with "
            f"{some_of(both)}."
        )
    unlabelled = [photo for photo in unlabelled if not is_labelled.get(digests[photo])]
    given = [digests[photo] for photo in (*labelled, *unlabelled)]
    others = sum(entry.sha256 not in given for entry in kept)
    if others + len(given) > MAX_PHOTOS:
        raise UserError(
            f"{bundle.folder} keeps {others} other photos, and can hold {MAX_PHOTOS}. Give at most "
            f"{MAX_PHOTOS - others}, or delete its {PHOTOS} to go on without the earlier ones."
        )
    if not given:
        raise UserError(
            f"{bundle.folder} keeps all of these photos with their labels. Give others."
        )
    return unlabelled


def _label(
    bundle: Bundle,
    labelled: list[Photo],
    unlabelled: list[Photo],
    folder: Path,
    camera: Vantage,
    tick: Callable[[], None],
) -> dict[str, Any]:
    """Writes the photos that can be used, with those that the bundle keeps, into the folder."""
    labeller, kept = PhotoLabeller(bundle), Album(bundle.folder, bundle.parts)
    pages, shown = [], Counter[str]()
    unconfirmed = []
    for number, photo in enumerate((*labelled, *unlabelled)):
        tick()
        is_labelled = number < len(labelled)
        each = (labeller.as_given if is_labelled else labeller.confirmed)(photo.read())
        if is_labelled or each.parts:
            image, markings = each.at_camera_size(camera)
            entry = Entry(sha256=digest(photo.path), labelled=is_labelled, markings=markings)
            pages.append((entry, encode_jpeg(image)))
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
    again = {entry.sha256 for entry, _ in pages}
    earlier = [kept.page(n) for n, entry in enumerate(kept.entries) if entry.sha256 not in again]
    shown.update(part for entry, _ in earlier for part in kept.parts_in(entry))
    write_album(folder, earlier + pages)
    return {
        "confirmed_photos": len(unlabelled) - len(unconfirmed),
        "earlier_photos": len(earlier),
        "boxes": {name: shown[name] for name in bundle.parts},
    }
