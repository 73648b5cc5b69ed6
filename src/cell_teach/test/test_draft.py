import pytest

from cell_core.bundle import MANIFEST
from cell_core.errors import UserError
from cell_teach.draft import Draft


def make(out, text, fingerprint="a", overwrite=False):
    draft = Draft(out, fingerprint, overwrite=overwrite)
    draft.open()
    (draft.bundle / MANIFEST).write_text(text)
    return draft


def test_a_bundle_is_replaced_only_when_asked_and_only_at_the_end(tmp_path):
    out = tmp_path / "parts"
    make(out, "old").publish()
    with pytest.raises(UserError, match="--overwrite"):
        make(out, "new")
    draft = make(out, "new", overwrite=True)
    assert (out / MANIFEST).read_text() == "old"
    draft.publish()
    assert (out / MANIFEST).read_text() == "new"
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_kept_in_a_bundle_is_not_replaced_with_it(tmp_path):
    make(tmp_path / "parts", "old").publish()
    (tmp_path / "parts" / "mine.step").touch()
    with pytest.raises(UserError, match=r"mine\.step"):
        make(tmp_path / "parts", "new", overwrite=True)


@pytest.mark.parametrize("folder", ["parts", "parts.partial"])
def test_a_folder_of_the_users_is_never_replaced(tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="another --out"):
        make(tmp_path / "parts", "new", overwrite=True)
    assert (tmp_path / folder / "notes.txt").read_text() == "mine"


def test_only_the_same_order_goes_on_from_a_draft_and_only_one_at_a_time(tmp_path):
    out = tmp_path / "parts"
    running = make(out, "half")
    with pytest.raises(UserError, match="Another"):
        make(out, "half")
    del running
    assert Draft(out, "a", overwrite=False).resumed
    with pytest.raises(UserError, match="unfinished"):
        Draft(out, "b", overwrite=False)
