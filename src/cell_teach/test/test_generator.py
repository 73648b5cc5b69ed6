"""The pictures and their labels, against what is drawn and against independent sums."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest
import trimesh

from cell.resources import DEMO_BUNDLE, PICTURE_RECIPES
from cell_core.bundle import load_bundle
from cell_core.parts import Mesh
from cell_core.poses import transform
from cell_geometry.vantage import Vantage
from cell_teach.synthetic import appearance, framing, stock
from cell_teach.synthetic.dataset import Dataset
from cell_teach.synthetic.generator import ImageGenerator
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.normals import with_normals
from cell_teach.synthetic.recipe import load_recipe
from cell_teach.synthetic.tiny_renderer import TinyRenderer

PARTS = list(load_bundle(DEMO_BUNDLE).parts.values())
VANTAGE = Vantage(320, 240, 500, 0.8, 0.3)
PARTS_ALONE = ("objects.distractors=0", "noise=null")


@pytest.fixture
def make(monkeypatch):
    """Makes generators that start quickly, having few patterns and distractors."""
    monkeypatch.setattr(appearance, "PATTERNS", 4)
    monkeypatch.setattr(stock, "DISTRACTORS", 8)
    made = []

    def make(name, *changes, parts=PARTS, **options):
        recipe = load_recipe(name, PICTURE_RECIPES, changes)
        made.append(ImageGenerator(parts, VANTAGE, 0, recipe, **options))
        return made[-1]

    yield make
    for generator in made:
        generator.close()


def bounds(label):
    return np.r_[label.outline.min(0), label.outline.max(0)]


def test_a_seed_keeps_its_default_picture(tmp_path):
    image, labels = ImageGenerator(PARTS, Vantage(640, 480, 1150, 0.85, 0), 0).picture(0)
    classes = [7, 2, 6, 4, 4, 4, -1, 3, -1, 1, 6, 6, 4, -1, 5, 5, 2, 6, 6, 5, 5, 2]
    assert [label.pose_class for label in labels] == classes
    assert bounds(labels[-1]) == pytest.approx([576.0, 329.5, 644.29, 401.45], abs=0.01)
    quarters = image.reshape(2, 240, 2, 320, 3).mean((1, 3, 4))
    assert quarters.ravel() == pytest.approx([64.1, 65.7, 64.3, 58.8], abs=0.3)

    dataset = Dataset(tmp_path)
    dataset.write(7, image, labels)
    stored, read = dataset.read(*dataset.numbers())
    assert np.abs(stored.astype(int) - image).mean() < 8
    for first, second in zip(labels, read, strict=True):
        assert second.pose_class == first.pose_class
        assert second.outline == pytest.approx(first.outline, abs=0.01)


def test_a_picture_depends_on_its_number_and_on_nothing_drawn_before(make):
    first, second = make("dropped"), make("dropped")
    image = first.picture(7)[0]
    assert not np.array_equal(second.picture(8)[0], image)
    assert np.array_equal(second.picture(7)[0], image)
    assert np.array_equal(first.picture(7)[0], image)


@pytest.mark.parametrize("name", ["default", "free", "thesis"])
def test_boxes_are_the_bounds_of_what_is_drawn(make, name):
    """A part's pixels are those that change when it is taken out of the scene."""
    sizes = ("image.width=[250, 330]", "image.height=[200, 260]")
    generator = make(name, *PARTS_ALONE, *sizes, "light.shadow=0", "scatter.objects=2")
    errors = []
    for number in range(8):
        sample = generator.sample(number)
        height, width = sample.image.shape[:2]
        empty = generator._painter.render(replace(sample.scene, objects=[]))
        for body in sample.scene.objects:
            alone = generator._painter.render(replace(sample.scene, objects=[body]))
            x, y, *size = cv2.boundingRect((alone != empty).any(2).astype(np.uint8))
            if min(x, y, width - x - size[0], height - y - size[1]) > 0:
                boxes = [label.box_within(width, height) for label in sample.labels]
                misses = [box - [x, y, *size] for box in boxes if box is not None]
                errors.append(min(misses, key=np.linalg.norm))
    assert len(errors) > 5
    assert np.abs(errors).max() < 2
    centres = np.array(errors)[:, :2] + np.array(errors)[:, 2:] / 2
    assert centres.mean(0) == pytest.approx([0, 0], abs=0.25)


def test_a_box_at_the_edge_is_tight_round_what_is_in_the_image():
    def box(*outline):
        return Label(0, 0, np.array(outline) - 0.5, np.empty(0)).box_within(100, 100)

    assert box((-10, 30), (-10, 70), (10, 50)) == pytest.approx([0, 40, 10, 20])
    assert box((-30, 10), (10, -30), (-30, -30)) is None


def test_eight_point_boxes_go_round_the_corners_of_the_box_in_the_world(make):
    tight = make("default", *PARTS_ALONE).sample(0)
    loose = make("default", *PARTS_ALONE, "labels.boxes=eight-point").sample(0)
    assert np.array_equal(tight.image, loose.image)
    view, lens = loose.scene.view, loose.scene.view.intrinsics
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    pose = cv2.Rodrigues(view.camera_from_world[:3, :3])[0], view.camera_from_world[:3, 3].copy()
    for body, label in zip(loose.scene.objects, loose.labels, strict=True):
        vertices = transform(body.world_from_mesh, PARTS[body.mesh].mesh.vertices)
        corners = trimesh.bounds.corners([vertices.min(0), vertices.max(0)])
        pixels = cv2.projectPoints(corners, *pose, matrix, None)[0][:, 0]
        assert bounds(label) == pytest.approx(np.r_[pixels.min(0), pixels.max(0)], abs=1e-3)


def test_a_hidden_part_loses_its_label(make):
    low = (*PARTS_ALONE, "camera.tilt=1.3", "camera.distance=4", "objects.rotation={}")
    sample = make("default", *low, "labels.min_visible=0.9").sample(0)
    shares = [seen.visible_share for seen in sample.silhouettes]
    assert min(shares) < 0.5
    assert len(sample.labels) == sum(share >= 0.9 for share in shares) > 0


def test_the_thesis_preset_keeps_to_its_tables(make):
    generator = make("thesis", "image.width=[64, 130]", "image.height=[64, 130]", "gravity=null")
    spacing = 1.7 * max(stock.part_lengths(PARTS))
    kinds, sizes = [], set()
    for number in range(90):
        sample = generator.sample(number)
        view, lens = sample.scene.view, sample.scene.view.intrinsics
        sizes.add(sample.image.shape[:2])
        kinds += [label.part for label in sample.labels]
        assert 2 * math.atan(lens.height / 2 / lens.fy) == pytest.approx(math.pi / 4, abs=1e-4)
        assert -view.world_from_camera[2, 2] >= math.cos(0.17)
        for body in sample.scene.objects:
            if body.mesh < len(PARTS):
                vertices = transform(body.world_from_mesh, PARTS[body.mesh].mesh.vertices)
                centre = (vertices.min(0) + vertices.max(0)) / 2
                assert np.abs(centre[:2]) / spacing == pytest.approx([0.5, 0.5], abs=0.1001)
                assert vertices[:, 2].min() > 0.005
                assert (np.abs(view.project(centre) / [lens.cx, lens.cy] - 1) < 1).all()
    # Each of the four parts, a distractor and an empty place are as likely as each other.
    assert [*np.bincount(kinds), 360 - len(kinds)] == pytest.approx([60] * 6, abs=20)
    assert np.ptp(list(sizes), axis=0).min() > 55


def test_a_weight_makes_a_part_more_frequent(make):
    generator = make("default", *PARTS_ALONE, "objects.weights.clamp=9")
    parts = [label.part for number in range(6) for label in generator.picture(number)[1]]
    assert np.mean(np.equal(parts, 2)) == pytest.approx(0.75, abs=0.1)


def test_dropped_parts_come_to_rest_on_the_table_or_on_each_other(make):
    generator = make("dropped", *PARTS_ALONE, "objects.height=0.5")
    resting = []
    for number in range(3):
        sample = generator.sample(number)
        for body in sample.scene.objects:
            part = PARTS[body.mesh]
            heights = transform(body.world_from_mesh, part.mesh.vertices)[:, 2]
            assert -1e-6 < heights.min() < 0.02
            tops = [pose.height for pose in part.resting_poses]
            resting.append(np.isclose(heights.max(), tops, atol=1e-6).any())
    assert np.mean(resting) > 0.75


@pytest.mark.parametrize("gravity", ["null", "{}"])
def test_a_resized_part_has_the_length_asked_for_and_stands_on_the_table(make, gravity):
    changes = ("objects.length=0.5", f"gravity={gravity}", "scatter.objects=4", "scatter.crowded=1")
    objects = make("default", *PARTS_ALONE, *changes).sample(0).scene.objects
    assert len(objects) == 4
    for body in objects:
        vertices = PARTS[body.mesh].mesh.vertices
        length = np.ptp(vertices, axis=0).max() * np.linalg.norm(body.world_from_mesh[:3, 0])
        assert length == pytest.approx(max(stock.part_lengths(PARTS)) / 2)
        assert transform(body.world_from_mesh, vertices)[:, 2].min() == pytest.approx(0, abs=1e-6)


def test_more_lamps_give_fainter_shadows_of_the_same_scene(make):
    plain = (*PARTS_ALONE, "surfaces.textured=0", "surfaces.gloss=0", "light.shadow=1")
    plain += ("light.elevation=0.5", "light.diffuse=0.1", "scatter.objects=6")
    one, many = (make("default", *plain, f"light.lamps={n}").sample(1, masks=True) for n in (1, 8))
    table = ~np.any([seen.in_image(seen.visible, 320, 240) for seen in one.silhouettes], 0)
    assert np.array_equal(one.depth, many.depth)
    darkest = [np.quantile(each.image[table].mean(1), 0.01) for each in (one, many)]
    assert darkest[1] > 1.5 * darkest[0]


def test_normals_round_a_cylinder_off_and_leave_its_ends_flat():
    cylinder = trimesh.creation.cylinder(1, 3, sections=16)
    corners, faces = with_normals(Mesh(np.array(cylinder.vertices), np.array(cylinder.faces)))
    places, normals = corners[faces][..., :3], corners[faces][..., 3:]
    assert np.array_equal(places, cylinder.triangles)
    on_end = np.abs(cylinder.face_normals[:, 2]) > 0.5
    assert normals[on_end] == pytest.approx(np.repeat(cylinder.face_normals[on_end, None], 3, 1))
    # The facets' own normals are 11 degrees from the radius at their corners.
    assert (normals * places * [1, 1, 0]).sum(2)[~on_end].min() > math.cos(math.radians(5))


def test_plain_colours_leave_the_scene_as_it_was(make):
    even = (*PARTS_ALONE, "light.shadow=0", "surfaces.gloss=0", "surfaces.contrast=1")
    textured = make("default", *even).sample(1)
    plain = make("default", *even, "surfaces.textured=0", "image.channels=rgbd").sample(1)
    assert [bounds(each).tolist() for each in textured.labels] == [
        bounds(each).tolist() for each in plain.labels
    ]

    def commonest_share(image):
        return np.unique(image.reshape(-1, 3), axis=0, return_counts=True)[1].max() / 320 / 240

    assert commonest_share(plain.image[::2, ::2]) * 4 > 0.6
    assert commonest_share(textured.image[::2, ::2]) * 4 < 0.4


def test_the_users_photo_fills_the_image_and_their_texture_covers_the_parts(make, tmp_path):
    for name in ("photos", "textures"):
        (tmp_path / name).mkdir()
    photo = np.full((90, 120, 3), (0, 200, 0), np.uint8)
    photo[30:60, 45:75] = (0, 0, 200)
    PIL.Image.fromarray(photo).save(tmp_path / "photos" / "empty cell.PNG")
    PIL.Image.new("RGB", (33, 21), (200, 0, 0)).save(tmp_path / "textures" / "red.png")
    (tmp_path / "mine.yaml").write_text(
        "surfaces: {photos: {folder: photos, share: 1}, textures: {folder: textures, share: 1},\n"
        "  gloss: 0, camouflaged: 0}\ncamera: {tilt: 0.8, distance: 6}"
    )
    generator = make(str(tmp_path / "mine.yaml"), *PARTS_ALONE)
    sample = generator.sample(0, masks=True)
    seen = sample.silhouettes[0]
    assert (sample.image[seen.in_image(seen.visible, 320, 240)].argmax(1) == 0).mean() > 0.99
    # Seen from aslant, the photo's square is still one upright square.
    empty = generator._painter.render(replace(sample.scene, objects=[]))
    blue = (empty.argmax(2) == 2).astype(np.uint8)
    _, _, width, height = cv2.boundingRect(blue)
    assert 80 <= width <= 80 / 0.7 + 1
    assert height == pytest.approx(width, abs=2)
    assert blue.sum() > 0.97 * width * height


def test_tiny_renderer_draws_the_same_scene_and_depth(make):
    changes = ("noise=null", "image.channels=depth", "camera.distance=5")
    ours, peer = make("free", *changes), make("free", *changes, painter=TinyRenderer)
    gaps = np.abs(ours.sample(1).depth - peer.sample(1).depth)
    assert np.quantile(gaps, 0.9) < 0.002


@pytest.mark.parametrize(("name", "size"), [("default", 120), ("free", 240)])
def test_teaching_sees_pictures_of_any_size_at_one_scale(name, size):
    recipe = load_recipe(name, PICTURE_RECIPES)
    image = np.zeros((480, 1280, 3), np.uint8)
    image[80:160, 400:600] = 255
    outline = np.array(list(itertools.product((399.5, 599.5), (79.5, 159.5))))
    small, (label,) = framing.fitted(recipe, VANTAGE, image, [Label(0, 0, outline, np.empty(0))])
    assert len(small) == size
    assert label.box_within(*small.shape[1::-1]) == pytest.approx(cv2.boundingRect(small[..., 0]))
