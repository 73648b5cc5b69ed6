"""Activating and deactivating the controllers of a real arm's controller manager."""

from collections.abc import Sequence
from typing import Any

from controller_manager_msgs.srv import SwitchController

from cell_core.errors import Code, Failure
from cell_ros.calls import Service
from cell_ros.conversions import to_duration

TIMEOUT = 10.0
"""Wall seconds."""


class ControllerSwitch:
    def __init__(self, node: Any, name: str) -> None:
        self._service = Service(node, SwitchController, name)

    def __call__(self, *, on: Sequence[str] = (), off: Sequence[str] = ()) -> None:
        # A strict switch would fail on a controller that is already as it should be.
        request = SwitchController.Request(
            activate_controllers=list(on),
            deactivate_controllers=list(off),
            strictness=SwitchController.Request.BEST_EFFORT,
            timeout=to_duration(TIMEOUT / 2),
        )
        if not self._service.call(request, TIMEOUT).ok:
            raise Failure(Code.ARM_FAULT, "The arm's controllers did not switch.")
