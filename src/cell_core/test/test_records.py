import shutil
from pathlib import Path

import pytest

from cell_core.bundle import MANIFEST, PHOTOS
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_core.records import Records

CELL_FILES = Path(__file__).parents[3] / "config"


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path / "records")


@pytest.fixture
def bundles(tmp_path):
    folders = [tmp_path / name for name in "abcd"]
    for folder in folders:
        folder.mkdir()
        for name in (MANIFEST, PHOTOS):
            (folder / name).write_text(folder.name)
    return folders


def change(records, origin):
    with records.changing_bundle(origin) as copy:
        return copy


def test_the_running_bundle_outlasts_its_origin(records, bundles):
    change(records, bundles[0])
    shutil.rmtree(bundles[0])
    assert (records.bundle / MANIFEST).read_text() == "a"
    assert records.bundle_origin == bundles[0]
    assert not (records.bundle / PHOTOS).exists()


def test_a_change_that_fails_leaves_the_old_bundle_and_no_copy(records, bundles):
    change(records, bundles[0])
    before = set(records.folder.rglob("*"))
    with pytest.raises(UserError, match="refused"), records.changing_bundle(bundles[1]):
        raise UserError("refused")
    assert (records.bundle / MANIFEST).read_text() == "a"
    assert set(records.folder.rglob("*")) == before


def test_only_the_running_copy_and_the_one_before_are_kept(records, bundles):
    copies = [change(records, origin) for origin in bundles]
    assert [copy.exists() for copy in copies] == [False, False, True, True]
    assert records.bundle.resolve() == copies[-1]


def test_a_folder_that_cannot_be_made_is_named(records, bundles):
    records.folder.write_text("")
    with pytest.raises(UserError, match=r"Cannot write .*records"):
        change(records, bundles[0])


@pytest.mark.parametrize("file", sorted(CELL_FILES.glob("*.yaml")), ids=lambda file: file.stem)
def test_a_restarted_node_gets_the_cell_file_as_it_was(tmp_path, file):
    config = load_config(file)
    Records(tmp_path).write_config(config)
    assert Records(tmp_path).read_config().model_dump() == config.model_dump()
