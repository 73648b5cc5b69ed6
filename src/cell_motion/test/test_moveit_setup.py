"""What the MoveIt planner does before it needs MoveIt."""

import sys

import pytest

from cell_core.documents import read_yaml
from cell_core.errors import UserError
from cell_motion.moveit.planner import MoveItPlanner
from cell_motion.moveit.settings import SETTINGS_FILE, Settings
from cell_motion.planners import check_planner, open_planner


@pytest.mark.parametrize("folder", ["moveit", "other"])
def test_without_moveit_py_the_error_names_both_fixes(config, tmp_path, monkeypatch, folder):
    (tmp_path / folder).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        patch.delitem(sys.modules, "moveit", raising=False)
        check_planner("builtin")
        with pytest.raises(UserError) as caught, open_planner("moveit", config):
            pass
    assert "ros-jazzy-moveit-py" in str(caught.value)
    assert "planner:=builtin" in str(caught.value)


def test_an_unknown_planner_is_refused():
    with pytest.raises(UserError, match="builtin or moveit"):
        check_planner("pilz")


def test_the_settings_are_those_in_the_config_folder(config_path):
    assert config_path.parent / "moveit" / "planning.yaml" == SETTINGS_FILE
    assert read_yaml(SETTINGS_FILE, Settings).ompl["type"] == "geometric::RRTConnect"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("attempts:", "atempts:", "did you mean 'attempts'"),
        ("planning_time: 3.0", "planning_time: 0", "planning_time"),
        ("type:", "name:", "name the planner"),
    ],
)
def test_bad_settings_are_refused_by_name(config, tmp_path, old, new, complaint):
    file = tmp_path / "planning.yaml"
    file.write_text(SETTINGS_FILE.read_text().replace(old, new))
    with pytest.raises(UserError, match=complaint):
        MoveItPlanner(config, file)
