import threading
import uuid

import pytest
from std_msgs.msg import String

from cell_ros import qos
from cell_ros.calls import wait_until
from cell_ros.client import client_node
from cell_ros.demand import Demand


@pytest.fixture
def chain():
    """A node, its source, a demand that relays the source to `output`, and an idle event."""
    with client_node(f"test_{uuid.uuid4().hex}") as node:
        idle = threading.Event()
        demand = Demand(node, idle.set)
        output = demand.publisher(String, "output", qos.RELIABLE)
        demand.subscribe(String, "input", output.publish, qos.RELIABLE)
        yield node, node.create_publisher(String, "input", qos.RELIABLE), demand, idle


def test_the_input_is_subscribed_only_while_the_output_is(chain):
    node, source, demand, idle = chain
    assert not demand.active
    for _ in range(3):
        heard = threading.Event()
        idle.clear()
        listener = node.create_subscription(
            String, "output", lambda _, heard=heard: heard.set(), qos.RELIABLE
        )
        wait_until(source.get_subscription_count, 30, "The demand did not reach the source.")
        source.publish(String())
        assert heard.wait(30)
        node.destroy_subscription(listener)
        assert idle.wait(30)
        wait_until(lambda: not source.get_subscription_count(), 30, "Still subscribed.")


def test_a_hold_subscribes_until_its_end(chain):
    _, source, demand, idle = chain
    with demand.held():
        wait_until(source.get_subscription_count, 30, "The hold did not subscribe.")
        assert not idle.is_set()
    assert idle.wait(30)
