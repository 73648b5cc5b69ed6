"""The client, against stand-ins for a grasping node that goes away."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from rclpy.action import ActionServer
from rclpy.task import Future
from std_msgs.msg import String

from cell import remote
from cell_core.errors import Code, Failure, UserError
from cell_interfaces.action import PickAndPlace
from cell_interfaces.msg import Placed
from cell_ros import qos, roll_call, topics
from cell_ros.calls import wait_until
from cell_ros.client import client_node
from cell_ros.diagnostics import Diagnostics, Health

PATIENCE = 60
PLACED = PickAndPlace.Result(success=True, placed=Placed(part="cleat"))


@pytest.fixture
def namespace():
    return f"test_{uuid.uuid4().hex}"


@contextmanager
def grasping(namespace, restarts, result=None):
    """Gives the ids that it is sent. With no result, it never answers."""
    ids = []

    async def execute(handle):
        ids.append(handle.request.request_id)
        if result is None:
            await Future()
        handle.succeed()
        return result

    with client_node(namespace) as node:
        ActionServer(node, PickAndPlace, topics.PICK_AND_PLACE, execute)
        settings = {
            "restarts": restarts,
            "roster": "detection motion grasping",
            "process": node.get_name(),
        }
        started = json.dumps({"grasping": settings})
        node.create_publisher(String, topics.STARTED, qos.LATCHED).publish(String(data=started))
        node.executor.wake()
        yield ids


def test_a_restarted_node_is_asked_again_with_the_same_id(namespace):
    with remote.connect(namespace) as cell, ThreadPoolExecutor() as pool:
        with grasping(namespace, 0) as first:
            request = pool.submit(cell.grasp, "cleat")
            wait_until(lambda: first, PATIENCE, "Nothing was sent.")
        with grasping(namespace, 1, PLACED) as second:
            assert request.result(PATIENCE).part == "cleat"
            cell.grasp("cleat")
    assert first[0] == second[0] != second[-1]


def test_a_cell_that_was_started_anew_is_sent_nothing(namespace, monkeypatch):
    with remote.connect(namespace) as cell, ThreadPoolExecutor() as pool:
        with grasping(namespace, 1) as first:
            request = pool.submit(cell.grasp, "cleat")
            wait_until(lambda: first, PATIENCE, "Nothing was sent.")
            monkeypatch.setattr(remote, "RESTART_TIMEOUT", 3)
        with grasping(namespace, 0, PLACED) as second:
            failure = request.exception(PATIENCE)
    assert (failure.code, second) == (Code.TIMEOUT, [])
    assert first[0] in failure.message


def test_a_cell_that_returns_before_it_is_missed_leaves_nobody_waiting(namespace, monkeypatch):
    with remote.connect(namespace) as cell, ThreadPoolExecutor() as pool:
        with grasping(namespace, 0) as first:
            request = pool.submit(cell.grasp, "cleat")
            wait_until(lambda: first, PATIENCE, "Nothing was sent.")
            monkeypatch.setattr(remote, "RESTART_TIMEOUT", 1)
            with grasping(namespace, 0, PLACED) as second:
                failure = request.exception(PATIENCE)
        assert (failure.code, second) == (Code.TIMEOUT, [])


def test_a_blank_result_is_no_success(namespace, monkeypatch):
    monkeypatch.setattr(remote, "RESTART_TIMEOUT", 1)
    with (
        grasping(namespace, 0, PickAndPlace.Result()),
        remote.connect(namespace) as cell,
        pytest.raises(Failure, match="lost the goal"),
    ):
        cell.grasp()


def test_a_failure_after_placing_says_what_was_placed(namespace):
    result = PickAndPlace.Result(code=int(Code.NOT_RECORDED), placed=PLACED.placed)
    with (
        grasping(namespace, 0, result),
        remote.connect(namespace) as cell,
        pytest.raises(remote.PlacedThenFailed) as failure,
    ):
        cell.grasp()
    assert (failure.value.code, failure.value.placed.part) == (Code.NOT_RECORDED, "cleat")


def test_no_cell_is_the_users_mistake(namespace, monkeypatch):
    monkeypatch.setattr(remote, "FIND_TIMEOUT", 0.1)
    with pytest.raises(UserError, match="No cell is running"), remote.connect(namespace) as cell:
        cell.grasp()


def test_health_has_silent_nodes_and_none_of_another_cell(namespace):
    with (
        grasping(namespace, 0),
        client_node(namespace) as own,
        client_node(f"{namespace}_2") as other,
        remote.connect(namespace) as cell,
    ):
        for node in (own, other):
            Diagnostics(node, lambda: Health.error("Broken."))
            node.executor.wake()
        nodes, names = cell.health(), (own.get_name(), other.get_name())
    assert nodes[names[0]] == roll_call.Condition("error", "Broken.")
    assert nodes["detection"] == nodes["motion"] == roll_call.SILENT
    assert names[1] not in nodes
