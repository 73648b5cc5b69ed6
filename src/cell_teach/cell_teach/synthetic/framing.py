"""How large a recipe's pictures show the parts, and whether that will do."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import cv2

from cell_core.arrays import Image
from cell_core.errors import UserError
from cell_core.parts import Part
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.labels import Label
from cell_teach.synthetic.library import load_library
from cell_teach.synthetic.recipe import Recipe
from cell_teach.synthetic.stock import part_lengths
from cell_teach.synthetic.viewpoints import free_vantage

MIN_PART_PIXELS = 12


def check_recipe(recipe: Recipe, names: Collection[str]) -> None:
    """What can be checked before the parts with these names are analysed."""
    if unknown := sorted(recipe.objects.weights.keys() - names):
        raise UserError(
            f"objects.weights names '{unknown[0]}', which is no part. Use {', '.join(names)}."
        )
    load_library(recipe.surfaces)


def check_sizes(recipe: Recipe, parts: Sequence[Part], typical: Vantage) -> None:
    for part in parts:
        length = max(drawn_lengths(recipe, parts)) if recipe.objects.length else part.mesh.length
        pixels = length / typical.metres_per_pixel
        if not MIN_PART_PIXELS <= pixels <= typical.height:
            raise UserError(
                f"The camera would see '{part.name}' ({length * 1000:.1f} mm) {pixels:.0f} pixels "
                f"long, and needs {MIN_PART_PIXELS} to {typical.height}. Check the part's size "
                "and --units, or give a --config or a recipe whose camera suits it."
            )


def drawn_lengths(recipe: Recipe, parts: Sequence[Part]) -> list[float]:
    """Among them are the shortest and the longest that a part is drawn, m."""
    lengths = part_lengths(parts)
    return [share * max(lengths) for share in recipe.objects.length or ()] or lengths


def at_recipe_size(recipe: Recipe, cell: Vantage) -> Vantage:
    """The cell's view, in an image of the middle size that the recipe draws."""
    if not (recipe.image.width and recipe.image.height):
        return cell
    width, height = sum(recipe.image.width) // 2, sum(recipe.image.height) // 2
    return replace(
        cell, width=width, height=height, focal_length=cell.focal_length * width / cell.width
    )


def recipe_vantage(
    recipe: Recipe, parts: Sequence[Part], cell: Vantage, along: float = 0.5
) -> Vantage:
    """The recipe's view in the cell's image: the closest at 0, and the widest at 1."""
    if recipe.camera is None:
        return cell
    unit = recipe.metres_per_unit(max(part_lengths(parts)))
    return free_vantage(recipe.camera, unit, cell.width, cell.height, along)


def fitted(
    recipe: Recipe, cell: Vantage, image: Image, labels: list[Label]
) -> tuple[Image, list[Label]]:
    """A picture of any size, at the scale that `recipe_vantage` describes."""
    height, width = image.shape[:2]
    # A free camera's field of view is set across the height, and the cell's across the width.
    scale = cell.height / height if recipe.camera else cell.width / width
    if scale == 1:
        return image, labels
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = cast(Image, cv2.resize(image, None, fx=scale, fy=scale, interpolation=method))
    return resized, [each.scaled(scale) for each in labels]
