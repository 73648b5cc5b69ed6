import shutil

import pytest

from cell.bringup import read_arguments
from cell.graph import nodes
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell_core.bundle import write_parts
from cell_core.config import ToolConfig
from cell_core.errors import UserError


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_bundle(tmp_path, monkeypatch):
    shutil.copytree(DEMO_BUNDLE, tmp_path / "parts")
    monkeypatch.chdir(tmp_path)


def test_relative_paths_mean_the_callers_directory(tmp_path):
    (tmp_path / "mine.yaml").write_text(DEFAULT_CONFIG.read_text())
    bringup = read_arguments(parts="parts", config="mine.yaml", truth="truth.json", seed="7")
    parameters = nodes(bringup)[0].parameters
    assert parameters["parts"] == str(tmp_path / "parts")
    assert parameters["config"] == str(tmp_path / "mine.yaml")
    assert parameters["truth"] == str(tmp_path / "truth.json")
    assert (parameters["seed"], parameters["film"]) == (7, "")


def test_only_the_default_namespace_uses_the_global_clock():
    assert not any(spec.remappings for spec in nodes(read_arguments(parts="parts")))
    for spec in nodes(read_arguments(parts="parts", namespace="/left")):
        assert ("/clock", "/left/clock") in spec.remappings


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("parts", "nowhere", "not a part bundle"),
        ("config", "fixed", "fixed_camera"),
        ("mode", "fast", "real-time"),
        ("namespace", "2nd cell", "cannot be a namespace"),
        ("namespace", "", "cannot be a namespace"),
        ("gui", "maybe", "true or false"),
        ("seed", "-1", "whole number"),
        ("seed", 2**63, "whole number"),
        ("film", "nowhere/film.gif", "folder that exists"),
    ],
)
def test_bad_arguments_are_explained(name, value, message):
    with pytest.raises(UserError, match=message):
        read_arguments(**{"parts": "parts", name: value})


def test_a_bundle_for_another_gripper_is_refused(tmp_path):
    write_parts(tmp_path / "parts", [], ToolConfig(stroke=0.05), {})
    with pytest.raises(UserError, match="stroke"):
        read_arguments(parts="parts")


def test_an_unfinished_bundle_is_refused(tmp_path):
    write_parts(tmp_path / "parts", [], ToolConfig(), {})
    with pytest.raises(UserError, match="unfinished"):
        read_arguments(parts="parts")
