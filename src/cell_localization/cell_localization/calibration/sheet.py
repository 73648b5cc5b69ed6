"""The board as a page to print."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cell_localization.calibration.board import Board

A4 = (0.297, 0.21)
METRES_PER_INCH = 0.0254
DOT = METRES_PER_INCH / 600
# Metres.
TYPE_SIZE = 0.0032
LABEL_OFFSET = 0.004
LEAST_MARGIN = 0.016


def draw_sheet(board: Board) -> bytes:
    """A PDF at true scale: on A4 if the board fits, and otherwise on a page of its own size."""
    config = board.config
    dots = round(config.square / DOT)
    per_metre = dots / config.square
    pattern = Image.fromarray(board.pattern(dots))
    least = np.add(pattern.size, 2 * LEAST_MARGIN * per_metre)
    width, height = np.maximum(least, np.multiply(A4, per_metre)).round().astype(int).tolist()
    page = Image.new("L", (width, height), "white")
    left, top = (width - pattern.width) // 2, (height - pattern.height) // 2
    page.paste(pattern, (left, top))

    pen, font = ImageDraw.Draw(page), ImageFont.load_default(TYPE_SIZE * per_metre)
    offset = LABEL_OFFSET * per_metre
    for number, mark in enumerate(board.marks[:, :2] * per_metre, 1):
        x, y = (mark + np.divide(pattern.size, 2) + (left, top)).tolist()
        side = np.sign(mark[1])
        pen.line([x, y, x, y + side * offset / 2], fill="black", width=3)
        pen.text((x, y + side * offset), str(number), "black", font, "mm")
    caption = (
        f"Print at 100%. Points 1 and 3 must be {config.columns * config.square * 1000:g} mm apart."
        f" {config.columns} x {config.rows} squares, {config.dictionary}."
    )
    pen.text((width / 2, top + pattern.height + 2.4 * offset), caption, "black", font, "mm")

    pdf = io.BytesIO()
    # One bit a dot is stored without loss, where grey would become a JPEG.
    black_and_white = page.convert("1", dither=Image.Dither.NONE)
    black_and_white.save(pdf, "PDF", resolution=per_metre * METRES_PER_INCH)
    return pdf.getvalue()
