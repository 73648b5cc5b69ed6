"""gz-transport within the server's process, through its C interface. Runs in Gazebo's Python."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

_Callback = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p
)


class Transport:
    def __init__(self) -> None:
        descriptions = Path(sys.prefix, "share/gz/protos/gz-msgs10.gz_desc").read_bytes()
        files = descriptor_pb2.FileDescriptorSet.FromString(descriptions).file
        self._types = message_factory.GetMessages(files)
        self._library = ctypes.CDLL(str(Path(sys.prefix, "lib/libgz-transport13.so")))
        self._library.gzTransportNodeCreate.restype = ctypes.c_void_p
        self._node = ctypes.c_void_p(self._library.gzTransportNodeCreate(None))
        self._callbacks: list[object] = []

    def subscribe(self, topic: str, receive: Callable[[Any], object]) -> None:
        """One thread delivers the messages of all topics, in the order they were published."""

        def parse(data: int, size: int, kind: bytes, _: int) -> None:
            receive(self._types[kind.decode()].FromString(ctypes.string_at(data, size)))

        self._callbacks.append(_Callback(parse))
        if self._library.gzTransportSubscribe(
            self._node, topic.encode(), self._callbacks[-1], None
        ):
            raise RuntimeError(f"Cannot subscribe to {topic}.")

    def trigger(self, topic: str) -> None:
        """The subscribers have been called when this returns."""
        kind = "gz.msgs.Boolean"
        message = self._types[kind](data=True).SerializeToString()
        if self._library.gzTransportPublish(self._node, topic.encode(), message, kind.encode()):
            raise RuntimeError(f"Cannot publish on {topic}.")
