"""Each data set here holds the same: a 200 x 100 photo of one nut, and one of nothing."""

import io
import json
from pathlib import Path

import PIL.Image
import pytest

from cell_core.errors import UserError
from cell_teach.labels.reading import read_labels


def jpeg(size=(200, 100), orientation=1):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    PIL.Image.new("RGB", size).save(file, "JPEG", exif=exif)
    return file.getvalue()


PHOTO = jpeg()
NAMES = "bolt\nhex nut\n"
LINE = "1 0.25 0.5 0.1 0.4\n"
NUT = ("hex nut", pytest.approx((40, 30, 60, 70)))
YAML_NAMES = "names: [bolt, hex nut]\n"


def photos(folder, content=PHOTO):
    return {f"{folder}/a 1.JPG": content, f"{folder}/b.jpeg": content}


def labels(folder, line=LINE):
    return {f"{folder}/a 1.txt": line, f"{folder}/b.txt": ""}


def flat(line=LINE):
    return photos("images") | labels("labels", line) | {"classes.txt": NAMES}


def coco(prefix="", **changes):
    images = [(10, "b.jpeg"), (9, "a 1.JPG")]
    document = {
        "images": [
            {"id": number, "file_name": prefix + name, "width": 200, "height": 100}
            for number, name in images
        ],
        "categories": [{"id": 0, "name": "all"}, {"id": 7, "name": "hex nut"}],
        "annotations": [{"image_id": 9, "category_id": 7, "bbox": [40, 30, 20, 40]} | changes],
    }
    return json.dumps(document, indent=1)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            path = Path("my set", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Path("my set")

    return write


def contents(label_set):
    return [
        (photo.path.name, [(each.name, each.box) for each in photo.read().annotations])
        for photo in label_set.photos
    ]


SAVED = {
    "flat": flat(),
    "Notepad": flat("\ufeff1\t0.25 0.5  0.1 0.4 \r\n\r\n")
    | {"classes.txt": "\ufeffbolt \r\nhex nut\r\n\r\n"},
    "capitals": photos("Images") | labels("Labels") | {"Labels/Classes.TXT": NAMES},
    "UTF-16 COCO": photos(".") | {"labels.json": coco().encode("utf-16")},
    "numpy": flat("1.0e+00 2.5e-01 .5 1e-1 4e-1"),
    "polygon": flat("1 0.2 0.5 0.25 0.3 0.3 0.5 0.25 0.7"),
    "macOS": flat() | {"images/._a 1.JPG": "", "labels/._a 1.txt": b"\xff", "images/.x/c.jpg": ""},
    "EXIF": flat() | photos("images", jpeg((100, 200), 6)),
    "labelImg": photos("images") | labels("labels") | {"labels/classes.txt": NAMES},
    "Label Studio": flat() | {"notes.json": "{}"},
    "side by side": photos(".") | labels(".") | {"classes.txt": NAMES, "README.roboflow.txt": "x"},
    "CVAT YOLO": photos("obj_train_data")
    | labels("obj_train_data")
    | {"obj.names": NAMES, "train.txt": "data/obj_train_data/b.jpeg"},
    "Ultralytics": photos("images/val")
    | labels("labels/val")
    | {"parts.yaml": "path: ../datasets/parts\nval: images/val\nnames: {0: bolt, 1: hex nut}"},
    "root below": photos("v2/images/val")
    | labels("v2/labels/val")
    | {"data.yaml": "path: v2\nval: [images/val]\ntest:\n" + YAML_NAMES},
    "keypoints": flat("1 0.25 0.5 0.1 0.4 0.9 0.9")
    | {"data.yaml": "val: images\nkpt_shape: [1, 2]\n" + YAML_NAMES},
    "Roboflow YOLO": photos("valid/images")
    | labels("valid/labels")
    | {"data.yaml": "val: ../valid/images\nnc: 2\nroboflow: {version: 1}\n" + YAML_NAMES},
    "CVAT Ultralytics": photos("images/train")
    | labels("labels/train")
    | {
        "data.yaml": "path: .\ntrain: train.txt\n" + YAML_NAMES,
        "train.txt": "data/images/train/a 1.JPG\r\n./images/train/b.jpeg\r\n",
    },
    "Roboflow COCO": photos("valid") | {"valid/_annotations.coco.json": coco()},
    "CVAT COCO": photos("images/default") | {"annotations/instances_default.json": coco()},
    "COCO": photos("val2017") | {"annotations/instances_val2017.json": coco(image_id="9")},
    "Windows COCO": photos("images") | {"result.JSON": "\ufeff" + coco("C:\\Users\\me\\images\\")},
}


@pytest.mark.parametrize("form", SAVED)
def test_labels_are_read_as_tools_save_them(save, form):
    read = read_labels(save(SAVED[form]))
    assert contents(read) == [("a 1.JPG", [NUT]), ("b.jpeg", [])]
    assert read.notes == []


def test_the_validation_split_is_taken_unless_another_is_asked_for(save):
    files = {"data.yaml": "train: t/images\nval: v/images\n" + YAML_NAMES}
    folder = save(files | photos("t/images") | labels("t/labels", LINE * 2))
    save(photos("v/images") | labels("v/labels"))
    assert contents(read_labels(folder))[0][1] == [NUT]
    assert "Only the val photos" in read_labels(folder).notes[0]
    assert contents(read_labels(folder / "data.yaml", "train"))[0][1] == [NUT, NUT]
    with pytest.raises(UserError, match="from val, train"):
        read_labels(folder, "test")


def test_a_folder_that_stands_in_for_a_missing_split_is_named(save):
    folder = save(flat() | {"data.yaml": "val: valid/images\n" + YAML_NAMES})
    (note,) = read_labels(folder).notes
    assert "no 'valid/images', so my set/images is used" in note
    save({"data.yaml": f"val: {folder.absolute() / 'images'}\n" + YAML_NAMES})
    assert read_labels(folder).notes == []


def test_files_without_a_partner_are_named(save):
    read = read_labels(save(flat() | {"images/c.png": PHOTO, "labels/d.txt": LINE}))
    assert contents(read)[-1] == ("c.png", [])
    assert ["c.png" in read.notes[0], "d.txt" in read.notes[1]] == [True, True]


@pytest.mark.parametrize("nested", [False, True])
def test_coco_labels_may_carry_poses(save, nested):
    pose = {"resting_pose": "1", "angle_deg": 90}
    document = coco(attributes=pose) if nested else coco(**pose)
    read = read_labels(save(photos(".") | {"labels.json": document}))
    found = read.photos[0].annotations[0].pose
    assert (found.resting_pose, *found.angles) == (1, pytest.approx(1.5707963))


def with_coco(document):
    return photos(".") | {"labels.json": document}


FAULTS = [
    (flat(LINE + "1 0.5 0.5 0.1"), "a 1.txt, line 2: give a class number"),
    (flat("1 0.5 0.5 0.1 0.1 0.93"), "line 1: give a class number"),
    (flat("\n1 0,5 0,5 0,1 0,1"), "line 2: .*decimals with a point"),
    (flat("1;0.5;0.5;0.1;0.1"), "line 1: separate the numbers with spaces"),
    (flat("1 nan 0.5 0.1 0.1"), "line 1: give a class number"),
    (flat("2 0.5 0.5 0.1 0.1"), "line 1: class 2 is not among the 2"),
    (flat("0.5 0.5 0.1 0.1 1"), "line 1: class 0.5"),
    (flat("1 50 50 20 40"), "line 1: give shares"),
    (flat("1 0.5 0.5 0 0.1"), "line 1: the box has no area"),
    (flat(LINE.encode("utf-16")), "a 1.txt, line 1: this is not UTF-8"),
    (flat(""), "has a box"),
    (flat() | {"classes.txt": "bolt\n\nnut"}, "classes.txt, line 2"),
    (flat() | {"images/b.jpeg": PHOTO[:300]}, "b.jpeg is damaged"),
    (flat() | {"images/b.png": PHOTO}, "b.txt would label both"),
    (flat() | {"images/c.HEIC": ""}, "c.HEIC. Convert"),
    (flat() | {"data.yaml": "val: images"}, "names: Field required"),
    (flat() | {"data.yaml": "train: images\nvall: v\n" + YAML_NAMES}, "did you mean 'val'"),
    (flat() | {"data.yaml": "val: images\nNames: [a, b]"}, "did you mean 'names'"),
    (flat() | {"data.yaml": "val: valid\n" + YAML_NAMES}, "no 'valid' for val"),
    (flat() | {"data.yaml": "val: v.txt\n" + YAML_NAMES, "v.txt": "\nc.jpg"}, "v.txt, line 2"),
    (photos("images") | labels("labels"), "Found no labels"),
    (with_coco(coco()) | {"more.json": coco()}, "labels.json, my set/more.json"),
    (with_coco(coco().replace("200,", "200", 1)), "labels.json, line 7, column 4"),
    (with_coco("[]"), "Give COCO labels"),
    (with_coco(coco(bbox=[1, 2, 0, 4])), "annotations.0.bbox.2"),
    (with_coco(coco(bbox=[0.2, 0.3, 0.1, 0.4])), "annotations.0: .* not in pixels"),
    (with_coco(coco(bbox=[400, 30, 20, 40])), "annotations.0: .* outside a 1.JPG"),
    (with_coco(coco(image_id=3)), "annotations.0: no image has the id 3"),
    (with_coco(coco(category_id=3)), "annotations.0: no category has the id 3"),
    (with_coco(coco(angle_deg=3)), "annotations.0: a pose takes both"),
    (with_coco(coco().replace('"id": 10', '"id": 9')), "2 images have the id 9"),
    (with_coco(coco().replace("b.jpeg", "gone/a 1.JPG")), "images 9 .* and 10 .* both lead to"),
    (with_coco(coco("x")), "image 9 is 'xa 1.JPG', which is not there"),
    (with_coco(coco()) | {"b.jpeg": jpeg(orientation=6)}, "b.jpeg is 100 x 200.*EXIF"),
    (with_coco(coco()) | {"b.jpeg": jpeg((20, 10))}, "b.jpeg is 20 x 10, but"),
]


@pytest.mark.parametrize(("files", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_with_its_place(save, files, message):
    with pytest.raises(UserError, match=message):
        contents(read_labels(save(files)))
