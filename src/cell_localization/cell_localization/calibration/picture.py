"""One picture by which a person can judge a calibration."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from cell_core.arrays import Floats, Image, Mask

WIDTH, BORDER, LINE, CHART = 960, 24, 24, 150
USED, LEFT_OUT = "#12a150", "#e5322d"
LONGEST_ARROW = 25
"""The picture's pixels, for all but the largest twentieth."""


@dataclass(frozen=True, eq=False)
class Bars:
    title: str
    names: Sequence[str]
    values: Floats
    used: Mask


@dataclass(frozen=True, eq=False)
class Overlay:
    image: Image
    pixels: Floats
    misses: Floats
    used: Mask


def draw_picture(lines: Sequence[str], bars: Bars, overlay: Overlay | None) -> bytes:
    """A PNG file."""
    font = ImageFont.load_default(15)
    photo = _photo(overlay, font) if overlay else PIL.Image.new("RGB", (0, 0))
    text_height = LINE * len(lines) + BORDER
    size = WIDTH + 2 * BORDER, text_height + photo.height + CHART + 4 * LINE + 2 * BORDER
    page = PIL.Image.new("RGB", size, "white")
    page.paste(photo, (BORDER, text_height + BORDER // 2))
    pen = ImageDraw.Draw(page)
    for number, line in enumerate(lines):
        pen.text((BORDER, BORDER + LINE * number), line, "black", font)

    floor, pitch = size[1] - BORDER - LINE, WIDTH / len(bars.values)
    pen.text((BORDER, floor - CHART - 2 * LINE), f"{bars.title}; red is left out", "black", font)
    tallest, small = max(2 * bars.values[bars.used].max(), 1e-9), ImageFont.load_default(11)
    for number, (name, value) in enumerate(zip(bars.names, bars.values, strict=True)):
        x, top = BORDER + pitch * (number + 0.5), floor - CHART * min(value / tallest, 1)
        colour = USED if bars.used[number] else LEFT_OUT
        pen.rectangle([x - 0.35 * pitch, top, x + 0.35 * pitch, floor], colour)
        pen.text((x, top - 2), f"{value:.1f}", "black", small, "mb")
        pen.text((x, floor + 4), name[-max(2, int(pitch / 7)) :], "black", small, "mt")
    png = io.BytesIO()
    page.save(png, "PNG")
    return png.getvalue()


def _photo(overlay: Overlay, font: ImageFont.ImageFont | ImageFont.FreeTypeFont) -> PIL.Image.Image:
    height, width = overlay.image.shape[:2]
    zoom = WIDTH / width
    faded = PIL.Image.fromarray(overlay.image // 3 + 160).resize((WIDTH, round(height * zoom)))
    usual = np.quantile(np.linalg.norm(overlay.misses[overlay.used], axis=1), 0.95)
    gain = max(1, round(LONGEST_ARROW / zoom / max(usual, 0.1)))
    pen = ImageDraw.Draw(faded)
    for pixel, miss, used in zip(overlay.pixels, overlay.misses, overlay.used, strict=True):
        start, colour = (pixel + 0.5) * zoom, USED if used else LEFT_OUT
        pen.line([*start, *(start - gain * zoom * miss)], colour)
        pen.ellipse([*(start - 1.5), *(start + 1.5)], colour)
    pen.text((8, 8), f"Every point seen, with its miss drawn {gain} times as long", "black", font)
    return faded
