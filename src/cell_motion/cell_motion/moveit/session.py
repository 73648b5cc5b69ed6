"""All calls to moveit_py. This module is imported in MoveIt's own process only."""

import json
import os
from copy import copy
from itertools import combinations
from tempfile import NamedTemporaryFile
from typing import Any

from geometry_msgs.msg import Point, Pose, Quaternion
from moveit.core import World as CollisionWorld
from moveit.core.collision_detection import (
    AllowedCollisionMatrix,
    CollisionRequest,
    CollisionResult,
)
from moveit.core.planning_scene import PlanningScene
from moveit.planning import MoveItPy, PlanRequestParameters
from moveit_msgs.msg import (
    AttachedCollisionObject,
    BoundingVolume,
    CollisionObject,
    Constraints,
    JointConstraint,
    PositionConstraint,
)
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

from cell_motion.moveit.queries import (
    GROUP,
    PIPELINE,
    PLANNER,
    Box,
    Posture,
    Search,
    Setup,
    World,
)

GOAL_TOLERANCE = 1e-6
"""Radians."""


class Session:
    """It never reads MoveItPy's monitored scene, so no topic has a say in an answer."""

    def __init__(self, setup: Setup) -> None:
        self._joints, self._links, self._tool = setup["joints"], setup["links"], setup["tool"]
        # `config_dict` would leave its file behind, and does not apply within a namespace.
        with NamedTemporaryFile("w", suffix=".yaml") as file:
            json.dump({"/**": {"ros__parameters": setup["parameters"]}}, file)
            file.flush()
            self._moveit = MoveItPy(
                name_space=f"/cell_moveit_{os.getpid()}",
                launch_params_filepaths=[file.name],
                provide_planning_service=False,
            )
        self._model = self._moveit.get_robot_model()
        self._arm = self._moveit.get_planning_component(GROUP)
        self._request = PlanRequestParameters(self._moveit, PIPELINE)
        self._request.planning_pipeline, self._request.planner_id = PIPELINE, PLANNER
        self._request.planning_attempts = 1
        self._latest: tuple[World, tuple[Any, Any]] | None = None

    def first_collision(self, world: World, postures: list[Posture]) -> tuple[str, str] | None:
        """A link or an attached body, and what it hits."""
        scene, state = self._scene_of(world)
        for posture in postures:
            self._move(state, posture)
            if scene.is_state_colliding(state, GROUP):
                # Objects come last, and links from the tool inwards.
                names = [*reversed(world["attached"]), *reversed(self._links), *world["objects"]]
                return _colliding_pair(scene, state, names)
        return None

    def search(self, world: World, search: Search) -> list[Posture] | None:
        scene, state = self._scene_of(world)
        self._move(state, search["start"])
        self._arm.set_start_state(robot_state=state)
        goal = self._between(
            [angle - GOAL_TOLERANCE for angle in search["goal"]],
            [angle + GOAL_TOLERANCE for angle in search["goal"]],
        )
        self._arm.set_goal_state(motion_plan_constraints=[goal])

        corridor = self._between(search["lower"], search["upper"])
        space = search["workspace"]
        region = BoundingVolume(primitives=[_shape(space)], primitive_poses=[_pose(space)])
        corridor.position_constraints = [
            PositionConstraint(
                header=Header(frame_id=self._model.model_frame),
                link_name=self._tool,
                constraint_region=region,
                weight=1.0,
            )
        ]
        self._arm.set_path_constraints(corridor)

        self._request.planning_time = search["seconds"]
        result = self._arm.plan(single_plan_parameters=self._request, planning_scene=scene)
        if not result:
            return None
        path = result.trajectory.get_robot_trajectory_msg().joint_trajectory
        order = [path.joint_names.index(joint) for joint in self._joints]
        return [[point.positions[index] for index in order] for point in path.points]

    def _scene_of(self, world: World) -> tuple[Any, Any]:
        """Queries in a row often share a world, and building it takes longer than most of them."""
        if self._latest is None or self._latest[0] != world:
            self._latest = world, self._furnish(world)
        return self._latest[1]

    def _furnish(self, world: World) -> tuple[Any, Any]:
        """A planning scene, and a state of the robot with its fingers and what they hold."""
        # The default for the second argument is one object, which all scenes would share.
        scene = PlanningScene(self._model, CollisionWorld())
        for name, box in world["objects"].items():
            scene.apply_collision_object(_object(name, [box], self._model.model_frame))
        for name, body in world["attached"].items():
            scene.process_attached_collision_object(
                AttachedCollisionObject(
                    link_name=self._tool,
                    object=_object(name, body["boxes"], self._tool),
                    touch_links=body["touch_links"],
                )
            )
        for pair in world["allowed"]:
            scene.allowed_collision_matrix.set_entry(*pair, True)
        return scene, copy(scene.current_state)

    def _move(self, state: Any, posture: Posture) -> None:
        state.joint_positions = dict(zip(self._joints, posture, strict=True))
        state.update()

    def _between(self, lower: Posture, upper: Posture) -> Any:
        return Constraints(
            joint_constraints=[
                JointConstraint(
                    joint_name=joint,
                    position=(low + high) / 2,
                    tolerance_below=(high - low) / 2,
                    tolerance_above=(high - low) / 2,
                    weight=1.0,
                )
                for joint, low, high in zip(self._joints, lower, upper, strict=True)
            ]
        )


def _colliding_pair(scene: Any, state: Any, names: list[str]) -> tuple[str, str]:
    """Tests one pair at a time, because moveit_py cannot read a result's contacts."""
    request = CollisionRequest()
    request.joint_model_group_name = GROUP
    only = AllowedCollisionMatrix(names, True)
    for pair in combinations(names, 2):
        if scene.allowed_collision_matrix.get_entry(*pair) != (True, "ALWAYS"):
            only.set_entry(*pair, False)
            result = CollisionResult()
            scene.check_collision(request, result, state, only)
            if result.collision:
                return pair
    raise RuntimeError("MoveIt reports a collision, but between no two things.")


def _object(name: str, boxes: list[Box], frame: str) -> Any:
    return CollisionObject(
        header=Header(frame_id=frame),
        id=name,
        primitives=[_shape(box) for box in boxes],
        primitive_poses=[_pose(box) for box in boxes],
        operation=CollisionObject.ADD,
    )


def _shape(box: Box) -> Any:
    return SolidPrimitive(type=SolidPrimitive.BOX, dimensions=box["size"])


def _pose(box: Box) -> Any:
    return Pose(
        position=Point(**dict(zip("xyz", box["xyz"], strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", box["xyzw"], strict=True))),
    )
