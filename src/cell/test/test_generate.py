"""`cell generate` as a user runs it, with its files read back by other programs."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import trimesh
import yaml
from pycocotools.coco import COCO

from cell.cli import main
from cell.resources import DEMO_BUNDLE, DEMO_CAD, PICTURE_RECIPES
from cell_core.errors import UserError
from cell_core.recipes import shipped_recipes
from cell_teach import jobs
from cell_teach.synthetic import appearance
from cell_teach.synthetic.export import bop
from cell_teach.synthetic.export.destination import filling
from cell_teach.synthetic.export.entries import Entry
from cell_teach.synthetic.recipe import Recipe, load_recipe

NAMES = ["bracket", "flange", "clamp", "cleat"]
RECIPE = """
extends: dropped
image: {width: [200, 260], height: [150, 200], channels: rgbd}
camera: {distance: [4, 5], tilt: [0.3, 0.9]}
scatter: {objects: 8}
"""


def generate(out, recipe, processes):
    command = ["generate", str(DEMO_BUNDLE), "--out", str(out), "--recipe", str(recipe)]
    command += ["--images", "10", "--validation", "0.2", "--format", "yolo", "coco", "bop"]
    assert main([*command, "--processes", str(processes)]) == 0


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@contextmanager
def in_this_process():
    """Saves the seconds that a worker takes to start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jobs, "workers", ThreadPoolExecutor)
        patch.setattr(jobs, "crew", lambda _, hire: nullcontext(partial(map, hire())))
        yield


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    (folder / "mine.yaml").write_text(RECIPE)
    with in_this_process():
        generate(folder / "with space", folder / "mine.yaml", 1)
    return folder / "with space"


@pytest.fixture(scope="module")
def views(dataset):
    """For each BOP training image: its stem, camera, poses, and what is told of their sight."""
    scene = dataset / "bop" / "train_pbr" / "000000"
    files = [scene / f"scene_{name}.json" for name in ("camera", "gt", "gt_info")]
    cameras, poses, sights = (json.loads(path.read_bytes()) for path in files)
    assert list(cameras) == list(poses) == list(sights) == list("01234567")
    return scene, [(f"{int(key):06}", cameras[key], poses[key], sights[key]) for key in cameras]


def in_camera(dataset, pose):
    model = trimesh.load(dataset / "bop" / "models" / f"obj_{pose['obj_id']:06}.ply")
    turn = np.reshape(pose["cam_R_m2c"], (3, 3))
    return trimesh.Trimesh(model.vertices @ turn.T + pose["cam_t_m2c"], model.faces)


def test_its_own_recipe_gives_the_same_bytes_on_more_processes(dataset, tmp_path):
    generate(tmp_path, dataset / "recipe.yaml", 2)
    assert contents(tmp_path) == contents(dataset)


def test_yolo_and_coco_agree_with_each_other_and_with_the_images(dataset):
    description = yaml.safe_load((dataset / "data.yaml").read_bytes())
    assert description["names"] == dict(enumerate(NAMES))
    for split, count in (("train", 8), ("val", 2)):
        coco = COCO(dataset / "annotations" / f"instances_{split}.json")
        assert len(coco.imgs) == len(list((dataset / description[split]).iterdir())) == count
        assert len(coco.anns) > count
        for image in coco.imgs.values():
            size = image["width"], image["height"]
            stored = cv2.imread(dataset / description[split] / image["file_name"], -1)
            assert stored.shape == (*size[::-1], description["channels"])
            labels = (dataset / "labels" / split / image["file_name"]).with_suffix(".txt")
            rows = np.array(labels.read_text().split(), float).reshape(-1, 5)
            assert ((rows[:, 1:] >= 0) & (rows[:, 1:] <= 1)).all()
            for row, box in zip(rows, coco.imgToAnns[image["id"]], strict=True):
                assert coco.cats[box["category_id"]]["name"] == NAMES[int(row[0])]
                corner = (row[1:3] - row[3:] / 2) * size
                assert box["bbox"] == pytest.approx([*corner, *row[3:] * size], abs=0.01)


def test_bop_poses_put_the_models_in_their_boxes_and_masks(dataset, views):
    scene, images = views
    coco = COCO(dataset / "annotations" / "instances_train.json")
    whole = hidden = 0
    for stem, camera, poses, sights in images:
        for number, (pose, sight) in enumerate(zip(poses, sights, strict=True)):
            model, matrix = in_camera(dataset, pose), np.reshape(camera["cam_K"], (3, 3))
            pixels = cv2.projectPoints(model.vertices, np.zeros(3), np.zeros(3), matrix, None)[0]
            box = np.r_[pixels.min((0, 1)) + 0.5, np.ptp(pixels, axis=(0, 1))]
            assert sight["bbox_obj"] == pytest.approx(box, abs=2.5)
            mask, visible = (
                cv2.imread(scene / kind / f"{stem}_{number:06}.png", cv2.IMREAD_UNCHANGED) == 255
                for kind in ("mask", "mask_visib")
            )
            assert not (visible & ~mask).any()
            assert sight["visib_fract"] == pytest.approx(visible.sum() / sight["px_count_all"])
            hidden += visible.sum() < mask.sum()
            if (box[:2] > 0).all() and (box[:2] + box[2:] < mask.shape[::-1]).all():
                whole += 1
                assert list(cv2.boundingRect(mask.astype(np.uint8))) == sight["bbox_obj"]
                labelled = coco.imgToAnns[int(stem) + 1]
                nearest = min(labelled, key=lambda each: np.abs(box - each["bbox"]).max())
                assert nearest["bbox"] == pytest.approx(box, abs=0.02)
                assert nearest["category_id"] == pose["obj_id"]
    assert whole > 10
    assert 0 < hidden < whole
    information = json.loads((dataset / "bop" / "models" / "models_info.json").read_bytes())["1"]
    extents = trimesh.load(DEMO_CAD / "bracket.stl").extents
    assert [information[f"size_{axis}"] for axis in "xyz"] == pytest.approx(extents, abs=0.01)


def test_depth_is_where_a_ray_meets_the_model_or_the_table(dataset, views):
    scene, images = views
    on_parts, on_table = [], []
    for stem, camera, poses, _ in images[:4]:
        counts = cv2.imread(scene / "depth" / f"{stem}.png", cv2.IMREAD_UNCHANGED)
        depth = counts * camera["depth_scale"]
        rows, columns = np.indices(depth.shape)
        rays = np.dstack([columns, rows, np.ones_like(rows)])
        rays = rays @ np.linalg.inv(np.reshape(camera["cam_K"], (3, 3))).T
        up = np.reshape(camera["cam_R_w2c"], (3, 3))[:, 2]
        on_table.append(np.median(np.abs((rays * depth[..., None] - camera["cam_t_w2c"]) @ up)))
        for number, pose in enumerate(poses):
            seen = cv2.imread(scene / "mask_visib" / f"{stem}_{number:06}.png", 0) > 0
            hits, which, _ = in_camera(dataset, pose).ray.intersects_location(
                0 * rays[seen], rays[seen], multiple_hits=False
            )
            on_parts += list(np.abs(hits[:, 2] - depth[seen][which]))
            assert len(which) >= 0.98 * seen.sum() - 1

        assert np.array_equal(cv2.imread(dataset / "depth" / "train" / f"{stem}.png", -1), counts)
        four = cv2.imread(dataset / "images" / "train" / f"{stem}.tif", cv2.IMREAD_UNCHANGED)
        assert np.corrcoef(four[..., 3].ravel(), depth.ravel())[0, 1] < -0.999
        colour = np.array(PIL.Image.open(scene / "rgb" / f"{stem}.jpg"), int)
        assert np.abs(four[..., 2::-1] - colour).mean() < 8
    assert len(on_parts) > 1000
    assert np.quantile(on_parts, 0.99) < 0.1
    assert max(on_table) < 0.1


def test_a_bop_scene_holds_a_thousand_images(tmp_path):
    with bop.scenes(tmp_path) as add:
        for index in range(1002):
            add(Entry(5 + index, "val", index, "", 1, 1, [], {"scene_gt": index}))
    first, second = (json.loads(path.read_bytes()) for path in sorted(tmp_path.rglob("*.json")))
    assert (len(first), second) == (1000, {"0": 1000, "1": 1001})


def test_depth_alone_from_a_cad_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.box((60, 30, 20)).export("yes.stl")
    changes = ["--set", "image.channels=depth", "--set", "objects.distractors=0"]
    monkeypatch.setattr(appearance, "PATTERNS", 4)
    with in_this_process():
        assert (
            main(["generate", "yes.stl", "--out", "a/b", "--images", "1", "--json", *changes]) == 0
        )
    result = json.loads(capsys.readouterr().out)
    assert result["boxes"] == {"yes": len(np.loadtxt("a/b/labels/train/000000.txt"))}
    description = yaml.safe_load(Path("a/b/data.yaml").read_bytes())
    assert (description["names"], description["val"]) == ({0: "yes"}, "images/train")
    with PIL.Image.open("a/b/images/train/000000.png") as image:
        assert (image.mode, image.size, image.getextrema()) == ("L", (640, 480), (1, 255))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--recipe theses", "no recipe .* thesis"),
        ("--recipe ~no-one/x", "no recipe .*~no-one/x"),
        ("--config ~no-one/x", "~no-one/x"),
        ("--set surfaces.photos.folder=~no-one", "Cannot read .*~no-one"),
        ("--images 2000000", "between 1 and"),
        ("--set grid.sice=3", "did you mean 'size'"),
        ("--set grid.size=11", "grid.size: .* 10"),
        ("--set camera.tilt=45", "camera.tilt"),
        ("--set camera.distance=[8,2]", r"lower end first, as \[2, 8\]"),
        ("--set camera.distance=[1,2,3]", "one number, or a range"),
        ("--set camera.distance=90", "would see 'bracket' .* pixels"),
        ("--set image.width=800", "both width and height"),
        ("--set objects.weights.brakket=2", "'brakket', which is no part"),
        ("--set image.depth_step=1e-5 --format bop", "Raise image.depth_step"),
        ("--set surfaces.photos.folder=none", "Cannot read .*none"),
        ("--set surfaces.photos.folder=.", "holds 0 images"),
        ("--set surfaces.textures.folder=mine", "broken.jpg is damaged"),
        ("--out mine", "not an empty folder"),
        ("--out mine/broken.jpg", "not an empty folder"),
        ("--out mine/broken.jpg/deeper", "Cannot write"),
    ],
)
def test_a_mistake_is_told_and_nothing_is_written(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    Path("mine/broken.jpg").write_text("precious")
    assert main(["generate", str(DEMO_BUNDLE), "--out", "out", *arguments.split()]) == 2
    assert re.search(message, capsys.readouterr().err)
    assert contents(tmp_path) == {Path("mine/broken.jpg"): b"precious"}
    assert not Path("out").exists()


def test_an_interrupted_dataset_leaves_nothing(tmp_path):
    def interrupted():
        with filling(tmp_path / "out") as folder:
            (folder / "half.jpg").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_saved_during_a_run_is_kept_and_so_is_the_dataset(tmp_path):
    def run():
        with filling(tmp_path) as folder:
            (folder / "data.yaml").write_text("generated")
            (tmp_path / "data.yaml").write_text("mine")

    with pytest.raises(UserError, match="appeared during the run"):
        run()
    with pytest.raises(UserError, match="still going, or was killed"):
        run()
    assert contents(tmp_path) == {
        Path("data.yaml"): b"mine",
        Path("unfinished/data.yaml"): b"generated",
    }


def test_the_benchmark_gives_both_renderers_the_same_scenes(monkeypatch, capsys):
    monkeypatch.setattr(appearance, "PATTERNS", 4)
    with in_this_process():
        assert main(["bench", "generate", "--images", "2", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["boxes"] == figures["peer_boxes"] > 10
    assert min(figures["images_per_s"], figures["peer_images_per_s"]) > 0


def test_the_training_benchmark_runs_both_loops(capsys):
    assert main(["bench", "teach", "--images", "8", "--seconds", "1", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert min(figures["images_per_s"], figures["peer_images_per_s"]) > 0


def test_resized_parts_are_refused_as_bop(tmp_path, capsys):
    command = ["generate", str(DEMO_BUNDLE), "--out", str(tmp_path / "data"), "--format", "bop"]
    assert main([*command, "--recipe", "free"]) == 2
    assert "objects.length=null" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_teaching_refuses_depth(tmp_path, capsys):
    command = ["teach", str(DEMO_CAD / "cleat.stl"), "--out", str(tmp_path / "parts")]
    assert main([*command, "--recipe", "thesis", "--set", "image.channels=rgbd"]) == 2
    assert "image.channels" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["cell #2", "[old] cell", "a: b", "null"])
def test_a_folder_in_a_change_is_taken_as_typed(name):
    recipe = load_recipe("default", PICTURE_RECIPES, [f"surfaces.photos.folder={name}"])
    assert recipe.surfaces.photos.folder == Path.cwd() / name


def test_every_shipped_recipe_loads_and_the_default_is_the_models():
    recipes = {
        name: load_recipe(name, PICTURE_RECIPES) for name in shipped_recipes(PICTURE_RECIPES)
    }
    assert [name for name, recipe in recipes.items() if recipe == Recipe()] == ["default"]
