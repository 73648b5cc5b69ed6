"""The limits that hold wherever an image or a part comes in. docs/limits.md lists all limits."""

from cell_core.errors import UserError

MAX_PARTS = 50
MAX_PART_FACES = 100_000
"""Once its mesh is simplified."""
MAX_PIXELS = 80_000_000
MAX_IMAGE_SIDE = 16_384


def image_excess(width: int, height: int) -> str | None:
    """The end of a sentence about an image of this size, if it is too large."""
    if width * height <= MAX_PIXELS and max(width, height) <= MAX_IMAGE_SIDE:
        return None
    return (
        f"is {width} x {height}, and the limit is {MAX_PIXELS / 1e6:g} megapixels "
        f"and {MAX_IMAGE_SIDE:,} pixels a side"
    )


def check_part_count(count: int, source: object) -> None:
    if count > MAX_PARTS:
        raise UserError(
            f"{source} has {count} parts, and the limit is {MAX_PARTS}. "
            "Share them among several bundles."
        )
