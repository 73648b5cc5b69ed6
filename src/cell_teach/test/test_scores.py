import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cell_core.errors import UserError
from cell_teach.evaluation.boxes import FOUND, TRUE, Boxes
from cell_teach.evaluation.classes import Classes
from cell_teach.evaluation.confusion import confusion_matrix, pair, worst_images
from cell_teach.evaluation.precision import STEPS, score
from cell_teach.labels.model import Annotation, Photo

CLASSES = 5


def boxes(true=(), found=()):
    return Boxes(np.array(list(true), TRUE), np.array(sorted(found, key=lambda f: -f[2]), FOUND))


def random_images(seed):
    """Crowded, on a coarse grid and with coarse scores, so that every kind of tie occurs.

    Class 3 is never found and class 4 never there. The first image has over 100 boxes of a class.
    """
    rng = np.random.default_rng(seed)

    def anywhere():
        corner = rng.integers(0, 10, 2)
        return np.r_[corner, corner + rng.integers(5, 10, 2)]

    def chance():
        return rng.integers(1, 21) / 20

    images = []
    for number in range(25):
        true = [(anywhere(), rng.integers(4), rng.random() < 0.15) for _ in range(rng.integers(9))]
        found = [
            (box + rng.integers(-1, 2, 4), name if rng.random() < 0.8 else 4, chance())
            for box, name, _ in true
            for _ in range(rng.integers(3) * (name != 3))
        ]
        found += [(anywhere(), 0, chance()) for _ in range(rng.integers(3) if number else 130)]
        images.append(boxes(true, found))
    return images


def pycocotools(images):
    def entry(number, box, name):
        bbox = [*box[:2], *(box[2:] - box[:2])]
        return {"image_id": number, "category_id": name, "bbox": bbox, "area": bbox[2] * bbox[3]}

    numbered = list(enumerate(images))
    true = [entry(n, b, c) | {"iscrowd": x} for n, each in numbered for b, c, x in each.true]
    found = [entry(n, b, c) | {"score": s} for n, each in numbered for b, c, s in each.found]
    labels = COCO()
    labels.dataset = {
        "images": [{"id": number} for number, _ in numbered],
        "categories": [{"id": name} for name in range(CLASSES)],
        "annotations": [each | {"id": index + 1} for index, each in enumerate(true)],
    }
    labels.createIndex()
    reference = COCOeval(labels, labels.loadRes(found), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    return reference


@pytest.mark.parametrize("seed", range(6))
def test_precision_equals_that_of_pycocotools(seed):
    images = random_images(seed)
    ours, theirs = score(images, CLASSES), pycocotools(images)
    assert [ours.map50_95, ours.map50] == pytest.approx(theirs.stats[:2], abs=1e-12)
    assert ours.classes[4].objects == 0
    for index, ranking in enumerate(ours.classes[:4]):
        curves = [ranking.precision_curve(level) for level in range(10)]
        assert curves == pytest.approx(theirs.eval["precision"][:, :, index, 0, -1], abs=1e-12)


def test_thresholds_agree_with_counting_at_each_one():
    images = random_images(7)[1:]
    pooled = score(images, CLASSES).pooled
    outcomes = [
        (each["dtScores"][index], each["dtMatches"][0, index] > 0)
        for each in pycocotools(images).evalImgs
        if each and each["aRng"] == [0, 1e10]
        for index in np.flatnonzero(~each["dtIgnore"][0].astype(bool))
    ]
    objects = sum((~image.true["crowd"]).sum() for image in images)

    def counted(threshold):
        kept = [right for chance, right in outcomes if chance >= threshold]
        precision, recall = np.mean(kept or [0]), sum(kept) / objects
        return threshold, precision, recall, 2 * precision * recall / (precision + recall or 1)

    points = [counted(step / 20) for step in range(20, 0, -1)]
    assert pooled.f1_curve() == pytest.approx([counted(step)[3] for step in STEPS])
    assert tuple(vars(pooled.best()).values()) == pytest.approx(max(points, key=lambda p: p[3]))
    for recall in (0.05, 0.2, 0.3):
        expected = next(point for point in points if point[2] >= recall)
        assert tuple(vars(pooled.keeping(recall)).values()) == pytest.approx(expected)
    assert pooled.keeping(0.99) is None


def test_a_detector_that_finds_nothing_scores_zero():
    scores = score([boxes([((0, 0, 9, 9), 0, False)]), boxes()], 2)
    assert (scores.map50, scores.pooled.best(), scores.pooled.at(0.5).f1) == (0, None, 0)


def square(place):
    return 20 * place, 0, 20 * place + 10, 10


MIXED = boxes(
    [*((square(place), place % 2, False) for place in range(4)), ((0, 50, 99, 99), 0, True)],
    [
        (square(0), 0, 0.9),
        (square(0), 0, 0.8),
        (square(1), 0, 0.7),
        (square(2), 0, 0.3),
        (square(9), 1, 0.6),
        ((5, 55, 15, 65), 0, 0.95),
    ],
)


def test_the_matrix_counts_every_kind_of_error():
    assert confusion_matrix([MIXED], 2, 0.5).tolist() == [[2, 0, 1], [1, 0, 1], [0, 1, 0]]
    assert confusion_matrix([MIXED], 2, 0.3).tolist() == [[3, 0, 0], [1, 0, 1], [0, 1, 0]]
    assert confusion_matrix([MIXED.relabelled([0, 0])], 1, 0.5).tolist() == [[3, 2], [1, 0]]
    assert [(each.kind, each.score) for each in pair(MIXED, 0.5)] == [
        ("right", 0.9),
        ("repeated", 0.8),
        ("confused", 0.7),
        ("false", 0.6),
        ("missed", 0.3),
        ("missed", 0),
    ]


def test_the_surest_errors_are_the_worst():
    there = [(square(0), 0, False)]
    images = [
        boxes(there, [(square(0), 0, 0.9)]),
        boxes(there, [(square(0), 0, 0.45)]),
        boxes(there, [(square(0), 1, 0.8)]),
        MIXED,
        boxes(there),
    ]
    assert worst_images(images, 0.5, 9) == [3, 4, 2, 1]
    assert worst_images(images, 0.5, 2) == [3, 4]


PARTS = ["Bearing_Box", "M20", "M20_100", "M30"]


def test_merged_parts_share_a_class():
    classes = Classes(PARTS, [["m20", "M30"]])
    assert (classes.names, classes.of_parts) == (
        ["Bearing_Box", "M20+M30", "M20_100"],
        [0, 1, 2, 1],
    )


@pytest.mark.parametrize(
    "merges", [[["M20"]], [["M20", "m20"]], [["M20", "M40"]], [["M20", "M30"], ["M30", "M20_100"]]]
)
def test_a_wrong_merge_is_refused(merges):
    with pytest.raises(UserError, match="merge"):
        Classes(PARTS, merges)


def test_labels_name_parts_loosely_but_never_by_a_guess():
    def photos(*names):
        return [Photo(None, tuple(Annotation(name, square(0)) for name in names))]

    classes = Classes([*PARTS, "nut", "Nut"])
    assert [classes.part(name) for name in ("bearing box", "Nut", "NUT")] == [PARTS[0], "Nut", None]
    assert Classes(["Geha\u0308use"]).part("Geh\u00e4use") == "Geha\u0308use"
    (note,) = classes.check(photos("m30", "baering box", "baering box"))
    assert all(words in note for words in ("'baering box'", "(2)", "'Bearing_Box'"))
    assert "rename" not in classes.check(photos("Bearing_Box", "Bearing"))[0]
    with pytest.raises(UserError, match="labels show cat"):
        classes.check(photos("cat"))
