"""Each kind of file that a user may edit, as editors save it and as people mistype it."""

import json

import pytest
import trimesh
import yaml

from cell.calibrating.recording import INDEX, Recording
from cell.resources import PICTURE_RECIPES, RECIPES, config_path
from cell_core.calibration import kinematics_of
from cell_core.config import CellConfig, load_config
from cell_core.documents import validate
from cell_core.errors import UserError
from cell_geometry.cad.loading import read_cad
from cell_grasping.occupancy import read_occupancy
from cell_learn.recipe_files import load_recipe as load_training_recipe
from cell_teach.synthetic.recipe import load_recipe

# Their keys are the user's own names.
NAMED = ("targets", "obstacles", "parts", "jobs", 1, "weights", "options", "mirror")
OCCUPANCY = {
    "format": 1,
    "slots": {"tray/1": {"outline": [[0, 0], [1, 0], [1, 1], [0, 0]], "bottom": 0, "top": 0.02}},
}


def misspellings(values, above=None):
    """Each key at each depth, and a copy of the whole in which its last letter is doubled."""
    if isinstance(values, list):
        for index, each in enumerate(values):
            for key, changed in misspellings(each):
                yield key, [*values[:index], changed, *values[index + 1 :]]
    for name, value in values.items() if isinstance(values, dict) else ():
        if above not in NAMED:
            yield name, {(k + k[-1] if k == name else k): v for k, v in values.items()}
        for key, changed in misspellings(value, name):
            yield key, values | {name: changed}


def job():
    values = yaml.safe_load(config_path("tray_job").read_text())
    parts = {"fork": {"force": 20, "no_touch": [{"facing": [0, 0, 1]}]}}
    return values | {"plc": {"address": "127.0.0.1", "port": 5020}, "parts": parts}


@pytest.mark.parametrize("kind", ["cell", "pictures", "training"])
def test_any_misspelt_key_suggests_the_right_one(kind):
    if kind == "cell":
        model, values = CellConfig, job()
    else:
        recipe = (
            load_recipe("thesis", PICTURE_RECIPES)
            if kind == "pictures"
            else load_training_recipe("thesis_hier_plus", RECIPES)
        )
        model, values = type(recipe), recipe.model_dump(mode="json")
    cases = list(misspellings(values))
    assert len(cases) > 50
    for key, changed in cases:
        with pytest.raises(UserError, match=f"did you mean '{key}'"):
            validate(changed, model, kind)


def test_a_misspelt_extends_is_named(tmp_path):
    (tmp_path / "own.yaml").write_text("extend: thesis")
    with pytest.raises(UserError, match="did you mean 'extends'"):
        load_recipe(str(tmp_path / "own.yaml"), PICTURE_RECIPES)


def test_calibration_data_may_hold_other_keys_but_no_misspelt_one(tmp_path):
    (tmp_path / INDEX).write_text("homography_threshold: 2\nstatic_camera: true")
    assert Recording(tmp_path).static_camera is True
    (tmp_path / INDEX).write_text("homography_threshold: 2\nstatic_camra: true")
    with pytest.raises(UserError, match="did you mean 'static_camera'"):
        Recording(tmp_path)


def test_a_factory_calibration_is_known_by_its_values(tmp_path):
    file, config = tmp_path / "ur.yaml", load_config(config_path(""))
    arm = config.arm.model_copy(update={"factory_calibration": str(file)})

    def digest(x, y):
        file.write_text(f"kinematics: {{shoulder: {{x: {x}, y: {y}}}, hash: calib_1}}")
        return kinematics_of(config.model_copy(update={"arm": arm}))

    assert digest("1e-3", "0.0") == digest("0.001", "0") != digest("0.002", "0")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_occupancy_saved_on_windows(tmp_path, encoding):
    (tmp_path / "slots.json").write_text(json.dumps(OCCUPANCY), encoding)
    assert read_occupancy(tmp_path / "slots.json")["tray/1"].top == 0.02


def test_only_a_missing_occupancy_file_means_empty(tmp_path):
    assert read_occupancy(tmp_path / "slots.json") == {}
    (tmp_path / "slots.json").touch()
    for unreadable in (tmp_path, tmp_path / "slots.json"):
        with pytest.raises(UserError, match="Cannot tell"):
            read_occupancy(unreadable)


def test_an_obj_with_a_byte_order_mark_and_tabs(tmp_path):
    text = trimesh.creation.box([40, 20, 10]).export(file_type="obj", header=None)
    (tmp_path / "a.obj").write_text(text.replace(" ", "\t"), "utf-8-sig")
    assert read_cad(tmp_path / "a.obj").mesh.volume == pytest.approx(8000)
