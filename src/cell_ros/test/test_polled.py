from std_msgs.msg import Int32

from cell_ros.calls import wait_until
from cell_ros.client import client_node
from cell_ros.polled import Polled

LONG = 30.0


def test_only_the_newest_messages_wait_and_the_executor_takes_none():
    with client_node("polled") as node:
        polled, delivered = Polled(node, Int32, "numbers", depth=3), []
        node.create_subscription(Int32, "numbers", delivered.append, 100)
        publisher = node.create_publisher(Int32, "numbers", 100)
        wait_until(lambda: publisher.get_subscription_count() == 2, LONG, "Not matched.")
        assert polled.latest() is None
        for number in range(20):
            publisher.publish(Int32(data=number))
        wait_until(lambda: len(delivered) == 20, LONG, "Not delivered.")
        assert [message.data for message in polled.take()] == [17, 18, 19]
        assert (polled.take(), polled.latest().data) == ([], 19)
        assert 0 < polled.age < LONG
