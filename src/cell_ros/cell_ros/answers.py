"""Failures across a service or action, whose answers all have a `code` and a `message`."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.action.server import ServerGoalHandle

from cell_core.errors import Code, Failure


@contextmanager
def answering(response: Any) -> Iterator[None]:
    """For servers: whatever goes wrong in the block is written into the response."""
    try:
        yield
    except Failure as failure:
        response.code, response.message = int(failure.code), failure.message
    except Exception as error:
        traceback.print_exc()
        response.code = int(Code.INTERNAL)
        response.message = f"The cell's software failed: {error!r}. The log has the details."


def succeeded(response: Any) -> Any:
    """For clients: the response, or its failure raised."""
    if response.code != Code.OK:
        raise Failure(Code(response.code), response.message)
    return response


def conclude(handle: ServerGoalHandle, result: Any) -> None:
    """Give a goal the status that its result calls for."""
    if result.code == Code.OK:
        handle.succeed()
    elif handle.is_cancel_requested:
        handle.canceled()
    else:
        handle.abort()
