import numpy as np
import PIL.Image
import pytest

from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, list_files, read_photo

PICTURE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
GREY = PICTURE[..., :1].repeat(3, 2)


@pytest.mark.parametrize("name", ["a b.PNG", "é.tif", "a.webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, -1)])
def test_a_photo_is_read_upright(tmp_path, name, orientation, turns):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(np.rot90(PICTURE, turns)).save(tmp_path / name, exif=exif, lossless=True)
    assert (read_photo(tmp_path / name) == PICTURE).all()


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        ("grey.png", GREY[..., 0], GREY),
        ("deep.png", GREY[..., 0].astype(np.uint16) * 257, GREY),
        ("deep.tif", GREY[..., 0].astype(np.uint16) * 257, GREY),
        ("opaque.png", np.dstack([PICTURE, np.full((12, 16), 255, np.uint8)]), PICTURE),
        ("clear.png", np.dstack([PICTURE, np.zeros((12, 16), np.uint8)]), 255),
    ],
)
def test_any_channels_give_8_bit_rgb(tmp_path, name, stored, expected):
    PIL.Image.fromarray(stored).save(tmp_path / name)
    photo = read_photo(tmp_path / name)
    assert (photo.shape, photo.dtype) == (PICTURE.shape, np.uint8)
    assert (photo == expected).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_file_that_was_cut_short_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    PIL.Image.fromarray(np.tile(PICTURE, (9, 9, 1))).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=path.name):
        read_photo(path)


def test_photos_are_listed_as_a_person_counts(tmp_path):
    names = ["1.png", "IMG 2.JPG", "img 9.jpeg", "IMG 10.JPG"]
    for name in [*names, "._IMG 2.JPG", "Thumbs.db", "notes.txt"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_files(tmp_path, SUFFIXES)] == names
