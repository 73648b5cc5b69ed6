"""A scripted player of the wire loop. Unlike a policy, it knows the wire."""

import cmath
import math

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d
from scipy.spatial import KDTree

from cell_geometry.action_spaces import SHORTEST, Polar, Straight, relative

STEP = 0.002
PLACES = np.arange(0, 1.6, STEP)


def route(wire):
    """The centre line, pushed aside wherever a prong would come near another stretch of wire."""
    points, headings = wire.at(PLACES)
    left = 1j * np.exp(1j * headings)
    tree = KDTree(np.c_[points.real, points.imag])
    shift = np.zeros(len(points))
    for side, widen in ((1, minimum_filter1d), (-1, maximum_filter1d)):
        prongs = points + side * 0.022 * left
        gaps, _ = tree.query(np.c_[prongs.real, prongs.imag])
        shift += widen(-side * np.maximum(0.012 - gaps, 0), 17)
    return points + gaussian_filter1d(shift, 5) * left


class Follower:
    def __init__(self, game, stride=0.018):
        self._game, self._route, self._stride = game, route(game.wire), stride

    def _ahead(self, point, distance):
        index = np.abs(self._route - point).argmin() + round(distance / STEP)
        return self._route[min(index, len(self._route) - 1)]

    def action(self):
        space, start = self._game.actions, self._game.trail.end
        here, facing = complex(*start[:2]), cmath.rect(1, start[2])
        if isinstance(space, Straight):
            aim = self._ahead(here, self._stride * 2 / 3)
            turn = cmath.phase((self._ahead(aim, STEP) - aim) / facing)
            ahead, left, _ = relative(np.array([aim.real, aim.imag, 0]), start)
            return np.array([2 * ahead / space.reach - 1, left / space.reach, turn / space.turn])
        side = self._stride / space.degree
        points = [here, here + side * facing]
        while len(points) <= space.degree:
            towards = self._ahead(points[-1], 0.012) - points[-1]
            points.append(points[-1] + side * towards / abs(towards))
        local = (np.array(points) - here) / facing
        if isinstance(space, Polar):
            sides = np.diff(local)
            distances = np.abs(sides) * space.degree / space.length
            offsets = np.angle(sides[1:] / sides[:-1]) * space.degree / math.pi
        else:
            distances, offsets = local.real[1:] / space.reach, local.imag[2:] / space.reach
        return np.r_[2 * (distances - SHORTEST) / (1 - SHORTEST) - 1, offsets]


def play(game, seed, **style):
    """Every step's result, to the end of the game."""
    game.reset(seed=seed)
    follower, steps = Follower(game, **style), []
    while not steps or not steps[-1][4]["ending"]:
        steps.append(game.step(follower.action()))
    return steps
