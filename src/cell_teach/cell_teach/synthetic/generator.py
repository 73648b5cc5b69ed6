"""Labelled pictures of parts on a table, made to a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats, Image
from cell_core.parts import Mesh, Part
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.appearance import Surfaces, lamp_direction, random_light
from cell_teach.synthetic.chance import whole_between
from cell_teach.synthetic.labels import Label, Labeller
from cell_teach.synthetic.layouts import Layout
from cell_teach.synthetic.library import load_library
from cell_teach.synthetic.noise import degrade
from cell_teach.synthetic.recipe import DEFAULT_RECIPE, Recipe
from cell_teach.synthetic.renderer import Painter, Renderer, depth_range
from cell_teach.synthetic.scene import Body, Scene
from cell_teach.synthetic.silhouettes import Silhouette, silhouette
from cell_teach.synthetic.stock import Item, Stock, part_lengths
from cell_teach.synthetic.viewpoints import Viewpoint, anywhere, near_cell

PainterFactory = Callable[[Sequence[Mesh], Sequence[Image]], Painter]

GROUND = Mesh(
    np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), np.array([[0, 1, 2], [0, 2, 3]])
)


@dataclass(frozen=True, eq=False)
class Sample:
    scene: Scene
    image: Image
    depth: Floats | None
    """Metres along the optical axis, and 0 where there is no reading."""
    labels: list[Label]
    silhouettes: list[Silhouette]
    """Of the scene's objects, in their order, if they were asked for."""


class ImageGenerator:
    """Picture number n is the same for the same seed, whichever process draws it."""

    def __init__(
        self,
        parts: Sequence[Part],
        vantage: Vantage,
        seed: int,
        recipe: Recipe = DEFAULT_RECIPE,
        painter: PainterFactory = Renderer,
    ) -> None:
        rng = np.random.default_rng(seed)
        self._vantage, self._seed, self._recipe = vantage, seed, recipe
        self._longest = max(part_lengths(parts))
        self._unit = recipe.metres_per_unit(self._longest)
        stock = Stock(parts, recipe.objects, rng)
        self._layout = Layout(stock, recipe, self._unit)
        self._surfaces = Surfaces(recipe.surfaces, load_library(recipe.surfaces), rng)
        self._labeller = Labeller(parts, recipe.labels)
        self._gravity = None
        if recipe.gravity:
            # Imported here, so that only recipes that drop wait for PyBullet and trimesh to load.
            from cell_teach.synthetic.gravity import Gravity

            self._gravity = Gravity(parts, recipe.gravity)
        self._ground_mesh = len(stock.shapes)
        meshes = [*(shape.mesh for shape in stock.shapes), GROUND]
        self._painter = painter(meshes, self._surfaces.textures)

    def close(self) -> None:
        self._painter.close()
        if self._gravity:
            self._gravity.close()

    def picture(self, number: int) -> tuple[Image, list[Label]]:
        sample = self.sample(number)
        return sample.image, sample.labels

    def sample(self, number: int, *, masks: bool = False) -> Sample:
        """It has depth if the recipe's channels do, or with `masks`."""
        recipe = self._recipe
        rng = np.random.default_rng([self._seed, number])
        scene, items = self._compose(rng, np.random.default_rng([self._seed, number, 1]))
        view, image = scene.view, self._lit(scene, np.random.default_rng([self._seed, number, 2]))
        labels = self._labeller.label(view, items)

        depth, silhouettes = None, []
        masks = masks or recipe.labels.min_visible > 0
        if masks or recipe.image.channels != "rgb":
            depth = self._painter.depth(view, [*scene.objects, scene.ground])
            if masks:
                silhouettes = [
                    silhouette(self._painter, view, body, item.points, depth)
                    for body, item in zip(scene.objects, items, strict=True)
                ]
                labels = [
                    label
                    for label, seen in zip(labels, silhouettes, strict=True)
                    if seen.visible_share >= recipe.labels.min_visible
                ]
        size = np.array(image.shape[1::-1])
        labels = [label for label in labels if _reaches_image(label.outline, size)]
        if recipe.noise:
            image = degrade(rng, recipe.noise, image, depth)
        return Sample(scene, image, depth, labels, silhouettes)

    def _lit(self, scene: Scene, rng: Generator) -> Image:
        """The mean of a picture under each lamp, which softens shadows and darkens hollows."""
        settings, image = self._recipe.light, self._painter.render(scene)
        if settings.lamps == 1:
            return image
        total = image.astype(np.uint16)
        for _ in range(settings.lamps - 1):
            light = replace(scene.light, direction=lamp_direction(rng, settings))
            total += self._painter.render(replace(scene, light=light))
        return (total // settings.lamps).astype(np.uint8)

    def _compose(self, rng: Generator, extra: Generator) -> tuple[Scene, list[Item]]:
        """`extra` makes the draws that must not shift those of `rng`, which place the objects."""
        recipe = self._recipe
        viewpoint = self._viewpoint(rng, extra)
        ground = self._surfaces.ground(rng, extra, viewpoint.span)
        items, materials = [], []
        for item in self._layout.items(rng, viewpoint):
            items.append(item)
            materials.append(self._surfaces.object(rng, extra, viewpoint.span, ground))
        if self._gravity:
            items = self._gravity.drop(items)
        if recipe.camera and recipe.camera.keep_in_view and items:
            centres = [(item.points.min(0) + item.points.max(0)) / 2 for item in items]
            viewpoint = viewpoint.backed_off(np.array(centres))

        view = viewpoint.view
        # What the camera stands in or beside has no box.
        clear = [index for index, item in enumerate(items) if self._is_ahead(viewpoint, item)]
        items = [items[index] for index in clear]
        objects = [
            Body(item.shape.number, item.world_from_model, materials[index])
            for index, item in zip(clear, items, strict=True)
        ]
        corners = viewpoint.corners()
        extent = max(10 * viewpoint.span, float(np.abs(corners).max()))
        ground = self._surfaces.photographed(extra, ground, view)
        table = Body(self._ground_mesh, np.diag([extent, extent, 1, 1]), ground)
        top = 1.5 * self._longest + (0 if self._gravity else recipe.objects.height * self._unit)
        reach = np.vstack([corners, corners + np.array([0, 0, top])])
        return Scene(view, table, objects, random_light(rng, recipe.light), reach), items

    def _viewpoint(self, rng: Generator, extra: Generator) -> Viewpoint:
        image, camera = self._recipe.image, self._recipe.camera
        width, height = self._vantage.width, self._vantage.height
        if image.width and image.height:
            width, height = whole_between(extra, *image.width), whole_between(extra, *image.height)
        if camera:
            return anywhere(rng, camera, self._unit, width, height)
        return near_cell(rng, self._vantage, width, height)

    def _is_ahead(self, viewpoint: Viewpoint, item: Item) -> bool:
        view = viewpoint.view
        depths = (self._labeller.extremes(item) - view.position) @ view.world_from_camera[:3, 2]
        return bool(depths.min() > depth_range(view)[0])


def _reaches_image(outline: Floats, size: Floats) -> bool:
    return bool((outline.max(0) > 0).all() and (outline.min(0) < size - 1).all())
