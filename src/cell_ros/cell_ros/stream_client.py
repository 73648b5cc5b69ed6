"""The `Streamer` protocol over the motion node."""

import threading
import uuid
from collections.abc import Callable

from rclpy.node import Node

from cell_core.errors import Code
from cell_core.streams import Headway, Source, Stream
from cell_interfaces.action import FollowStream
from cell_interfaces.msg import Segment
from cell_ros import qos, topics
from cell_ros.calls import Action
from cell_ros.motion_client import MotionClient, carry_out
from cell_ros.streams import to_segment, to_stream


class StreamClient(MotionClient):
    def __init__(
        self,
        node: Node,
        cancelled: threading.Event | None = None,
        watch: Callable[[Headway], None] = lambda _: None,
    ) -> None:
        super().__init__(node, cancelled)
        self._watch = watch
        self._stream = Action(node, FollowStream, topics.STREAM)
        self._stream.when_lost = Code.INTERRUPTED
        self._segments = node.create_publisher(Segment, topics.SEGMENTS, qos.SEGMENTS)

    def ready(self) -> bool:
        return super().ready() and self._stream.is_served()

    def stream(self, stream: Stream, source: Source) -> bool:
        """The source is asked on the executor's thread, each time that motion reports."""
        run = uuid.uuid4().hex

        def hear(feedback: FollowStream.Feedback) -> None:
            headway = Headway(feedback.segments, feedback.seconds_left)
            if self._segments.get_subscription_count():
                for segment in source(headway):
                    self._segments.publish(to_segment(segment, run))
            self._watch(headway)

        return bool(carry_out(self._stream, to_stream(stream, run), self._cancelled, hear).touched)
