"""Drops a picture's objects onto the table together, in PyBullet, as simplified hulls."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from cell_core.arrays import Floats
from cell_core.parts import Part
from cell_core.poses import planar, transform
from cell_geometry.cad.stability import equilibria
from cell_sim.bullet import Client
from cell_teach.synthetic.recipe import MAX_OBJECTS, GravitySettings
from cell_teach.synthetic.resting import RestingFinder
from cell_teach.synthetic.stock import NO_POSE, Item, Shape, part_lengths, scaled

# Bullet's tolerances suit things about a metre long, so the longest part is scaled to that. These
# times and speeds are in that world.
GRAVITY = 9.81
STEP = 1 / 40
STEPS_PER_LOOK = 10
MAX_LOOKS = 24
SOLVER_ITERATIONS = 8
STILL_SPEED = 0.03
STILL_SPIN = 0.2
# Drag stops round things, which would otherwise roll out of the picture. It grows once most
# objects have landed, so that what still rocks or spins does not hold up the rest.
DRAG = {"linearDamping": 0.3, "angularDamping": 0.6}
HEAVY_DRAG = {"linearDamping": 0.99, "angularDamping": 0.999}
FREE_LOOKS = 4
MAX_FOOTINGS = 6
_AROUND = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
# Where a batch of each size is made, too far apart to touch. PyBullet keeps these lists for good.
_PARKING = [[(10.0 * n, 0.0, 100.0) for n in range(count)] for count in range(MAX_OBJECTS + 1)]


def simplified_hull(hull: Floats, ups: Sequence[Floats]) -> Floats:
    """The vertices that reach furthest all round, and the corners of the faces opposite `ups`.

    Without those corners, it would tip over where the true shape stands.
    """
    if len(hull) <= len(_AROUND):
        return hull
    directions = np.vstack([_AROUND, *(0.003 * _AROUND - up for up in ups)])
    return np.asarray(hull[np.unique((hull @ directions.T).argmax(0))])


class Gravity:
    def __init__(self, parts: Sequence[Part], settings: GravitySettings) -> None:
        self._settings = settings
        self._zoom = 1 / max(part_lengths(parts))
        self._finders = [RestingFinder(part) for part in parts]
        self._first_classes = np.cumsum([0, *(len(part.resting_poses) for part in parts)])
        self._hulls: dict[Shape, tuple[Floats, list[list[float]]]] = {}
        self._bullet = Client()

    def close(self) -> None:
        self._bullet.close()

    def drop(self, items: Sequence[Item]) -> list[Item]:
        if not items:
            return []
        bullet = self._bullet
        # Nothing of the last picture may stay, or this one would depend on what came before it.
        bullet.resetSimulation(bullet.RESET_USE_DISCRETE_DYNAMICS_WORLD)
        bullet.setGravity(0, 0, -GRAVITY)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=STEP * STEPS_PER_LOOK,
            numSubSteps=STEPS_PER_LOOK,
            numSolverIterations=SOLVER_ITERATIONS,
            deterministicOverlappingPairs=1,
        )
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE)
        table = bullet.createMultiBody(0, plane, useMaximalCoordinates=True)
        bullet.changeDynamics(table, -1, lateralFriction=1, restitution=1)
        poses = np.array([item.world_from_rest @ item.rest_from_mesh for item in items])
        turns = Rotation.from_matrix(poses[:, :3, :3]).as_quat().tolist()
        bodies = self._make_bodies(items)
        for item, body, turn in zip(items, bodies, turns, strict=True):
            centre = transform(item.world_from_model, self._hull(item.shape)[0])
            bullet.resetBasePositionAndOrientation(body, (self._zoom * centre).tolist(), turn)
        self._settle(bodies)
        places, turns = zip(*map(bullet.getBasePositionAndOrientation, bodies), strict=True)
        poses[:, :3, :3] = Rotation.from_quat(turns).as_matrix()
        poses[:, :3, 3] = np.array(places) / self._zoom
        return [self._landed(item, pose) for item, pose in zip(items, poses, strict=True)]

    def _settle(self, bodies: list[int]) -> None:
        bullet, moving = self._bullet, bodies
        for look in range(MAX_LOOKS):
            if look == FREE_LOOKS:
                for body in moving:
                    bullet.changeDynamics(body, -1, **HEAVY_DRAG)
            bullet.stepSimulation()
            still = [body for body in moving if self._is_still(body)]
            # A sleeping body costs nothing until another hits it, so the last look is at all.
            for body in still:
                bullet.changeDynamics(body, -1, activationState=bullet.ACTIVATION_STATE_SLEEP)
            moving = [body for body in moving if body not in still]
            if not (moving := moving or [body for body in bodies if not self._is_still(body)]):
                return

    def _hull(self, shape: Shape) -> tuple[Floats, list[list[float]]]:
        """Its centre of mass, and its vertices about that.

        PyBullet never lets go of a list that it is given, so each shape has one for good.
        """
        if shape not in self._hulls:
            centre: Floats
            if shape.number < len(self._finders):
                centre, ups = np.zeros(3), [rest.up for rest in equilibria(shape.hull)]
            else:
                centre, ups = shape.hull.mean(0), []
            vertices = simplified_hull(shape.hull - centre, ups[:MAX_FOOTINGS])
            self._hulls[shape] = centre, vertices.tolist()
        return self._hulls[shape]

    def _make_bodies(self, items: Sequence[Item]) -> list[int]:
        """Copies of one shape are made in one call, which takes hardly longer than making one."""
        bullet, settings = self._bullet, self._settings
        made = {}
        for (shape, scale), count in Counter((item.shape, item.scale) for item in items).items():
            hull = bullet.createCollisionShape(
                bullet.GEOM_MESH, vertices=self._hull(shape)[1], meshScale=[self._zoom * scale] * 3
            )
            made[shape, scale] = iter(
                bullet.createMultiBody(
                    1, hull, useMaximalCoordinates=True, batchPositions=_PARKING[count]
                )
            )
        bodies = [next(made[item.shape, item.scale]) for item in items]
        for body in bodies:
            bullet.changeDynamics(
                body,
                -1,
                lateralFriction=settings.friction,
                restitution=settings.restitution,
                activationState=bullet.ACTIVATION_STATE_ENABLE_SLEEPING,
                **DRAG,
            )
        return bodies

    def _is_still(self, body: int) -> bool:
        speed, spin = self._bullet.getBaseVelocity(body)
        return math.hypot(*speed) < STILL_SPEED and math.hypot(*spin) < STILL_SPIN

    def _landed(self, item: Item, pose: Floats) -> Item:
        """`pose` has its origin at the centre of mass."""
        pose[:3, 3] = transform(pose, -item.scale * self._hull(item.shape)[0])
        number = item.shape.number
        if number < len(self._finders) and (found := self._finders[number].find(pose)):
            index, rest_from_mesh, world_from_rest = found
            pose_class = int(self._first_classes[number]) + index
            rest_from_mesh = scaled(rest_from_mesh, item.scale)
            return Item(item.shape, pose_class, rest_from_mesh, world_from_rest, item.scale)
        # The true hull is a little larger than the one that fell, and must not sink in.
        lowest = float(transform(pose, item.scale * item.shape.hull)[:, 2].min())
        return replace(
            item,
            pose_class=NO_POSE,
            rest_from_mesh=planar(0, 0, -lowest, 0) @ pose,
            world_from_rest=planar(0, 0, max(lowest, 0.0), 0),
        )
