import io
import re

import cv2
import numpy as np
import PIL.Image
import pytest

from cell_core.config.calibration import BoardConfig
from cell_core.errors import UserError
from cell_localization.calibration.board import Board
from cell_localization.calibration.sheet import draw_sheet


def photograph(grey):
    page = np.pad(grey, 40, constant_values=255)
    return np.dstack([cv2.GaussianBlur(page, (0, 0), 1)] * 3)


def test_pixel_centres_lie_at_whole_coordinates():
    board = Board(BoardConfig())
    corners = board.find(photograph(board.pattern(50)))
    expected = corners.points[:, :2] / 0.025 * 50 + (225, 175) + 40 - 0.5
    assert len(expected) == 48
    assert corners.pixels == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("legacy", [False, True])
def test_an_even_number_of_rows_is_read_as_old_and_new_opencv_draw_it(legacy):
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    drawn = cv2.aruco.CharucoBoard((7, 6), 0.025, 0.016, markers)
    drawn.setLegacyPattern(legacy)
    board = Board(BoardConfig(columns=7, rows=6))
    corners = board.find(photograph(drawn.generateImage((420, 360))))
    expected = corners.points[:, :2] / 0.025 * 60 + (210, 180) + 40 - 0.5
    assert len(expected) == 30
    assert corners.pixels == pytest.approx(expected, abs=0.1)


def test_no_board_and_a_strip_of_one_are_not_found():
    board = Board(BoardConfig())
    assert board.find(np.full((480, 640, 3), 128, np.uint8)) is None
    assert board.find(photograph(board.pattern(50)[:105])) is None


def test_a_dictionary_must_exist_and_suffice():
    with pytest.raises(UserError, match="DICT_6X6_250"):
        Board(BoardConfig(dictionary="6x6"))
    with pytest.raises(UserError, match="too few markers"):
        Board(BoardConfig(columns=15, rows=11))


def test_the_sheet_prints_at_true_scale():
    board = Board(BoardConfig())
    pdf = draw_sheet(board)
    points = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", pdf).groups()
    page = np.array(points, float) / 72 * 0.0254
    assert page == pytest.approx((0.297, 0.21), abs=1e-4)
    # Pillow stores a one-bit page as the data of a TIFF file with no header.
    width, height = map(int, re.search(rb"/Width (\d+)\s*/Height (\d+)", pdf).groups())
    data = pdf[pdf.index(b"stream\n") + 7 : pdf.index(b"\nendstream")]
    header = b"II*\0" + (8 + data.rindex(b"\0\1\3\0\1\0\0\0") - 2).to_bytes(4, "little")
    sheet = PIL.Image.open(io.BytesIO(header + data)).convert("L")
    assert sheet.size == (width, height)
    small = sheet.reduce(6)
    corners = board.find(np.dstack([small] * 3))
    metres = np.ptp(corners.pixels, axis=0) * 6 * page / (width, height)
    assert metres == pytest.approx((7 * 0.025, 5 * 0.025), abs=5e-5)
