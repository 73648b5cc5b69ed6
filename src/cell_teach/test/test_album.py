"""The photos that a bundle keeps."""

import numpy as np
import pytest

from cell.resources import DEMO_BUNDLE
from cell_core.bundle import PHOTOS, load_bundle
from cell_core.errors import UserError
from cell_core.sightings import UNKNOWN
from cell_teach.adaptation.album import Album, Entry, Marking, write_album
from cell_teach.synthetic.dataset import encode_jpeg

PARTS = load_bundle(DEMO_BUNDLE).parts
GREY = encode_jpeg(np.full((48, 64, 3), 90, np.uint8))


def entry(*names):
    markings = tuple(Marking(name=name, box=(5, 6, 25, 30)) for name in names)
    return Entry(sha256="", labelled=True, markings=markings)


def test_a_label_that_named_no_part_counts_once_there_is_one(tmp_path):
    write_album(tmp_path, [(entry("clamp", "Gear Wheel", UNKNOWN), GREY)])
    for parts, classes in [(PARTS, [2, 4, 4]), ([*PARTS, "gear_wheel"], [2, 4, 5])]:
        labels = Album(tmp_path, parts).read(0)[1]
        assert [label.part for label in labels] == classes
    assert labels[0].bounds.tolist() == [5, 6, 25, 30]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content[:-9],
        lambda content: content.replace(b"25.0", b"-2.0"),
        lambda content: content.replace(b'"0"', b'"7"'),
        lambda content: content.replace(b"\xff\xd8\xff", b"GIF"),
    ],
)
def test_a_damaged_file_is_a_clear_error(tmp_path, spoil):
    write_album(tmp_path, [(entry("clamp"), GREY)])
    (tmp_path / PHOTOS).write_bytes(spoil((tmp_path / PHOTOS).read_bytes()))
    with pytest.raises(UserError, match="is damaged"):
        Album(tmp_path, PARTS).read(0)
