import pytest

from cell.resources import DEFAULT_CONFIG
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_geometry.suitability import check_bundle


def check(tmp_path, bundle, old, new):
    path = tmp_path / "cell.yaml"
    path.write_text(DEFAULT_CONFIG.read_text().replace(old, new))
    check_bundle(load_config(path), bundle)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 1\nparts: {Bracket: {target: c}}", "called 'bracket'"),
        ("home: [0.1258, -1.5506", "home: [7.2, -88.8", "shoulder_pan_joint.*radians"),
        ("focal_length: 1150", "focal_length: 600", "mm of table"),
        ("y: [-0.35, 0.05]", "y: [-0.5, 0.05]", "all of pick_region"),
    ],
)
def test_a_cell_that_does_not_suit_the_bundle_is_refused(tmp_path, bundle, old, new, message):
    with pytest.raises(UserError, match=message):
        check(tmp_path, bundle, old, new)
    check(tmp_path, bundle, "format: 1", "format: 1\nparts: {pulley: {}}\ntool: {force: 50}")
