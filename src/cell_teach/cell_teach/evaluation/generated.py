"""Pictures like those that a bundle was taught from, but which it has never seen."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from cell_core.arrays import Image
from cell_core.bundle import Bundle
from cell_core.documents import validate
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_orientation.estimator import pose_classes
from cell_teach.labels.model import Annotation, Pose, Sample
from cell_teach.synthetic.generator import ImageGenerator
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.recipe import Recipe
from cell_teach.synthetic.stock import NO_POSE

# Of a part's box. With less in the picture it need not be found, and its angle is not judged.
MIN_SHOWN = 0.9


def taught_with(bundle: Bundle) -> tuple[Recipe, Vantage]:
    """The recipe and the camera of the bundle's pictures."""
    record = bundle.record
    if not {"seed", "vantage", "recipe"} <= record.keys():
        raise UserError(
            f"{bundle.folder} does not record how its pictures were drawn. Teach it again."
        )
    return validate(record["recipe"], Recipe, "recipe"), Vantage(**record["vantage"])


def next_seed(bundle: Bundle) -> int:
    """For further training. The bundle's own seed has trained it, and the next one scores it."""
    runs = [*bundle.record.get("adaptations", ()), *bundle.record.get("additions", ())]
    return int(bundle.record["seed"]) + 2 + len(runs)


def generated_samples(bundle: Bundle, count: int) -> Iterator[Sample]:
    try:
        for number, picture in enumerate(generated_pictures(bundle, count)):
            yield as_sample(bundle, f"picture {number}", *picture)
    except UserError as error:
        raise UserError(f"{error} Or evaluate without generated pictures: --pictures 0.") from error


def as_sample(bundle: Bundle, name: str, image: Image, labels: Sequence[Label]) -> Sample:
    return Sample(name, image, tuple(_annotations(image, labels, list(bundle.parts.values()))))


def generated_pictures(bundle: Bundle, count: int) -> Iterator[tuple[Image, list[Label]]]:
    parts = list(bundle.parts.values())
    try:
        recipe, vantage = taught_with(bundle)
        # Another seed than the bundle's own makes the textures and distractors new too.
        generator = ImageGenerator(parts, vantage, bundle.record["seed"] + 1, recipe)
    except UserError as error:
        raise UserError(f"Cannot draw pictures like {bundle.folder}'s. {error}") from error
    with closing(generator):
        yield from map(generator.picture, range(count))


def _annotations(image: Image, labels: Sequence[Label], parts: list[Part]) -> Iterator[Annotation]:
    poses = pose_classes(parts)
    for label in labels:
        shown = label.box_within(*image.shape[1::-1])
        if label.part == len(parts) or shown is None:
            continue
        left, top, width, height = shown.tolist()
        cut = bool(width * height < MIN_SHOWN * np.ptp(label.outline, axis=0).prod())
        pose = None
        if not cut and label.pose_class != NO_POSE:
            pose = Pose(poses[label.pose_class][1], label.angles, label.outline)
        box = left, top, left + width, top + height
        yield Annotation(parts[label.part].name, box, crowd=cut, pose=pose)
