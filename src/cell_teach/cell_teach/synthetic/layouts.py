"""Where a picture's objects start out. Each layout gives them one at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cell_core.poses import planar, transform
from cell_teach.synthetic.chance import happens
from cell_teach.synthetic.recipe import GridSettings, Recipe
from cell_teach.synthetic.stock import Item, Stock
from cell_teach.synthetic.viewpoints import Viewpoint

PLACEMENT_TRIES = 150


class Layout:
    def __init__(self, stock: Stock, recipe: Recipe, metres_per_unit: float) -> None:
        self._stock, self._recipe, self._unit = stock, recipe, metres_per_unit

    def items(self, rng: Generator, viewpoint: Viewpoint) -> Iterator[Item]:
        grid = self._recipe.grid
        return self._on_grid(rng, grid) if grid else self._scattered(rng, viewpoint)

    def _scattered(self, rng: Generator, viewpoint: Viewpoint) -> Iterator[Item]:
        """All over the table in view, for as long as there is room."""
        settings = self._recipe.scatter
        crowded = happens(rng, settings.crowded)
        wanted = settings.objects if crowded else rng.integers(settings.objects // 2)
        tries = max(PLACEMENT_TRIES, 6 * settings.objects)
        spots = viewpoint.spots(rng.uniform(0.03, 0.97, (tries, 2)))
        # How far each spot that is still to be tried lies from the objects so far.
        room = np.full(len(spots), np.inf)
        item = self._stock.draw(rng)
        for _ in range(wanted):
            radius = self._radius(item)
            fitting = np.flatnonzero(room >= radius)
            if len(fitting) == 0:
                return
            first = fitting[0]
            (x, y, _), spots, room = spots[first].tolist(), spots[first + 1 :], room[first + 1 :]
            room = np.minimum(room, np.hypot(spots[:, 0] - x, spots[:, 1] - y) - radius)
            if not self._stock.stays_empty(rng):
                yield self._put(rng, item, x, y, 0.0)
            item = self._stock.draw(rng)

    def _radius(self, item: Item) -> float:
        """A little inside the object's reach, which lets boxes overlap, but seldom objects."""
        x, y, z = transform(item.rest_from_mesh, item.scale * item.shape.hull).T
        squares = x * x + y * y
        if self._recipe.gravity and self._recipe.objects.rotation:  # It needs room to fall over.
            squares += (z - z.max() / 2) ** 2
        return 0.92 * math.sqrt(squares.max())

    def _on_grid(self, rng: Generator, grid: GridSettings) -> Iterator[Item]:
        steps = np.arange(grid.size) - (grid.size - 1) / 2
        for column, row in itertools.product(steps, steps):
            shift = rng.uniform(-1, 1, 3) * grid.disturbance
            x, y, z = (np.array([column, row, 0]) + shift) * grid.spacing * self._unit
            if not self._stock.stays_empty(rng):
                yield self._put(rng, self._stock.draw(rng), x, y, z)

    def _put(self, rng: Generator, item: Item, x: float, y: float, z: float) -> Item:
        objects = self._recipe.objects
        yaw = 0.0 if objects.rotation else rng.uniform(0, math.tau)
        height = max(0.0, z + objects.height * self._unit)
        return replace(item, world_from_rest=planar(x, y, height, yaw))
