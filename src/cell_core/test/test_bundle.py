import shutil
from dataclasses import replace

import pytest

from cell.resources import DEMO_BUNDLE
from cell_core.bundle import DETECTOR, GEOMETRY, MANIFEST, load_bundle, write_parts
from cell_core.errors import UserError
from cell_core.networks import Network
from cell_detection.detector import Detector


def test_parts_are_written_as_they_were_read(tmp_path):
    bundle = load_bundle(DEMO_BUNDLE)
    write_parts(tmp_path, list(bundle.parts.values()), bundle.tool, bundle.record)
    for name in (MANIFEST, GEOMETRY):
        assert (tmp_path / name).read_bytes() == (DEMO_BUNDLE / name).read_bytes()


@pytest.mark.parametrize("name", [MANIFEST, GEOMETRY, DETECTOR])
def test_a_cut_off_file_is_a_clear_error(tmp_path, name):
    folder = shutil.copytree(DEMO_BUNDLE, tmp_path / "parts")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(UserError, match="teach"):
        Network(load_bundle(folder).folder / DETECTOR)


def test_a_large_detector_that_lost_its_second_stage_is_a_clear_error():
    bundle = replace(load_bundle(DEMO_BUNDLE), record={"recipe": {"detector": "large"}})
    with pytest.raises(UserError, match=r"second_opinion\.onnx.*damaged"):
        Detector(bundle, 0.5)


def test_the_demo_bundle_is_small():
    assert sum(path.stat().st_size for path in DEMO_BUNDLE.iterdir()) < 15e6
