"""Pictures like those that a bundle was taught from, but which it has never seen."""

from collections.abc import Iterator, Sequence

import numpy as np

from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_orientation.estimator import pose_classes
from cell_teach.labels.model import Annotation, Pose, Sample
from cell_teach.synthetic.generator import ImageGenerator, Label

# Of a part's box. With less in the picture it need not be found, and its angle is not judged.
MIN_SHOWN = 0.9


def generated_samples(bundle: Bundle, vantage: Vantage, count: int) -> Iterator[Sample]:
    parts = list(bundle.parts.values())
    poses = pose_classes(parts)
    # Another seed than the bundle's own makes the textures and distractors new too.
    generator = ImageGenerator(parts, vantage, bundle.record["seed"] + 1)
    for number in range(count):
        image, labels = generator.picture(number)
        size = np.array(image.shape[1::-1], float)
        taught = [label for label in labels if label.part < len(parts)]
        yield Sample(image, tuple(_annotation(label, poses, size) for label in taught))


def _annotation(label: Label, poses: Sequence[tuple[Part, int]], size: Floats) -> Annotation:
    part, resting_pose = poses[label.pose_class]
    whole = np.array([label.outline.min(0), label.outline.max(0)]) + 0.5
    shown = np.clip(whole, 0, size)
    box = tuple(shown.ravel().tolist())
    if np.ptp(shown, axis=0).prod() < MIN_SHOWN * np.ptp(whole, axis=0).prod():
        return Annotation(part.name, box, crowd=True)
    return Annotation(part.name, box, pose=Pose(resting_pose, label.angles, label.outline))
