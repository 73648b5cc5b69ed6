import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

from cell_core.errors import Code, Failure
from cell_interfaces.srv import GetGap
from cell_ros import topics
from cell_ros.calls import Action, Service, wait_until
from cell_ros.client import client_node
from cell_ros.clock import NodeClock
from cell_ros.motion_client import MotionClient

LONG = 30.0


@pytest.fixture
def node():
    with client_node(f"test_{uuid.uuid4().hex}") as node:
        yield node


@pytest.fixture
def cancelled(node):
    """Serves `grip`: rejects a negative position, succeeds at 0, and otherwise awaits a cancel."""
    event, released = threading.Event(), Future()

    async def execute(goal):
        if goal.request.command.position == 0:
            goal.succeed()
            return GripperCommand.Result(reached_goal=True)
        await released
        goal.canceled()
        event.set()
        return GripperCommand.Result(stalled=True)

    def on_goal(request):
        return GoalResponse.REJECT if request.command.position < 0 else GoalResponse.ACCEPT

    def on_cancel(goal):
        released.set_result(None)
        return CancelResponse.ACCEPT

    ActionServer(
        node,
        GripperCommand,
        "grip",
        execute,
        goal_callback=on_goal,
        cancel_callback=on_cancel,
        callback_group=ReentrantCallbackGroup(),
    )
    return event


def goal(position):
    request = GripperCommand.Goal()
    request.command.position = position
    return request


def test_a_missing_server_is_named(node):
    with pytest.raises(Failure, match=r"Nothing serves /test_\w+/locate") as caught:
        Service(node, Trigger, "locate").call(Trigger.Request(), 0.1)
    assert caught.value.code == Code.TIMEOUT


def test_a_silent_server_times_out(node):
    async def never(request, response):
        await Future()

    node.create_service(Trigger, "locate", never)
    service = Service(node, Trigger, "locate")
    service.wait_for_server(LONG)
    with pytest.raises(Failure, match=r"did not answer within 0\.1 s"):
        service.call(Trigger.Request(), 0.1)


def test_a_server_that_seems_absent_for_a_moment_is_waited_for(node):
    answered = Future()

    async def slow(request, response):
        await answered
        return response

    node.create_service(Trigger, "locate", slow)
    service = Service(node, Trigger, "locate")
    service.wait_for_server(LONG)
    looks = iter([True, False, True])

    def is_served():
        if (seen := next(looks, None)) is None and not answered.done():
            node.executor.create_task(answered.set_result, None)
        return seen is not False

    service.is_served = is_served
    assert service.call(Trigger.Request(), LONG) == Trigger.Response()


def test_a_motion_node_that_goes_away_interrupts_before_any_successor_is_heard(node):
    asked = threading.Event()

    async def never(request, response):
        asked.set()
        await Future()

    with ThreadPoolExecutor(1) as thread:
        with client_node(node.get_namespace()) as motion:
            motion.create_service(GetGap, topics.GET_GAP, never)
            client = MotionClient(node)
            wait_until(client._gap.is_served, LONG, "No server.")
            gap = thread.submit(client.gap)
            assert asked.wait(LONG)
        assert gap.exception(LONG).code == Code.INTERRUPTED


def test_quick_answers_are_never_lost(node, cancelled):
    action = Action(node, GripperCommand, "grip")
    assert all(action.call(goal(0.0), LONG).reached_goal for _ in range(20))


def test_a_rejected_goal_fails_with_the_callers_code(node, cancelled):
    with pytest.raises(Failure, match="rejected") as caught:
        Action(node, GripperCommand, "grip").send(goal(-1.0), LONG, rejected=Code.BUSY)
    assert caught.value.code == Code.BUSY


def test_a_cancelled_call_returns_the_servers_answer(node, cancelled):
    cancel = threading.Event()
    running = Action(node, GripperCommand, "grip").send(goal(1.0), LONG)
    cancel.set()
    assert running.wait(LONG, cancel).result.stalled


def test_a_goal_that_times_out_is_cancelled(node, cancelled):
    running = Action(node, GripperCommand, "grip").send(goal(1.0), LONG)
    with pytest.raises(Failure, match="did not answer"):
        running.wait(0.1)
    wait_until(cancelled.is_set, LONG, "The goal was left running.")


def test_sleep_gives_up_on_a_clock_that_stands_still(node):
    clock = NodeClock(node, patience=0.1)
    start = clock.now()
    clock.sleep(0.2)
    assert clock.now() >= start + 0.2
    node.set_parameters([Parameter("use_sim_time", value=True)])
    with pytest.raises(Failure, match="jumped back"):
        clock.sleep(1.0)
    with pytest.raises(Failure, match="stood still"):
        clock.sleep(1.0)


def test_a_goal_is_waited_for_as_long_as_its_server_is_heard_from(node, cancelled):
    goal = GripperCommand.Goal()
    goal.command.position = 1.0
    sent, until = Action(node, GripperCommand, "grip").send(goal, LONG), time.monotonic() + 0.4
    with pytest.raises(Failure, match="did not answer"):
        sent.wait(0.05, heard=lambda: min(time.monotonic(), until))
    assert time.monotonic() > until
