import pytest

from cell_core.errors import UserError
from cell_learn.recipe_files import load_recipe


def test_every_shipped_recipe_loads(shipped):
    recipes = {path.stem: load_recipe(path.stem, shipped) for path in shipped.glob("*.yaml")}
    plus = recipes["thesis_hier_plus"]
    assert (plus.replay.her.strategy, plus.replay.hier.threshold.end) == ("final", -10)
    assert plus.curriculum
    assert not recipes["thesis_hier"].curriculum


def test_files_and_changes_are_laid_over_each_other(shipped, tmp_path):
    (tmp_path / "base.yaml").write_text("extends: reach\nagent: {discount: 0.5, critics: 4}")
    (tmp_path / "mine.yaml").write_text(
        "extends: base.yaml\nagent: {critics: 3}\n"
        "environment: {options: {camera: False, gain: 1e-3, cells: [[1, r]], name: Soft,"
        " lamp: no, g: .5, axis: y}}"
    )
    recipe = load_recipe(str(tmp_path / "mine.yaml"), shipped, ["replay.her=null", "steps=700"])
    assert (recipe.agent.discount, recipe.agent.critics, recipe.replay.batch) == (0.5, 3, 64)
    assert (recipe.replay.her, recipe.steps) == (None, 700)
    options = {"camera": False, "gain": 0.001, "cells": [[1, "r"]], "name": "Soft"}
    options |= {"lamp": False, "g": 0.5, "axis": "y"}
    assert recipe.environment.options == options


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ("- a list", [], "holds no settings"),
        ("steps: 5", [], "environment: Field required"),
        ("extends: mine.yaml", [], "extends itself"),
        ("extends: panda", [], "no recipe.*panda_push"),
        ("extends: reach\nformat: 2", [], "format"),
        ("extends: reach", ["steps"], "has no value"),
        ("extends: reach", ["steps=200"], "before its first update"),
        ("extends: reach", ["steps=[1"], "not valid YAML"),
        ("extends: reach", ["agent.discont=1"], "did you mean 'discount'"),
        ("extends: reach", ["agent.discount=1.5"], "agent.discount.*1.5"),
        ("extends: reach", ["agent.entropy_in_target=true"], "turn bound_targets"),
    ],
)
def test_faults_are_named(shipped, tmp_path, text, changes, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"), shipped, changes)
