"""`Perception` over the localization node's service."""

import threading
from contextlib import suppress

from cell_core.errors import Code, Failure
from cell_core.sightings import Sighting
from cell_interfaces.msg import Look
from cell_interfaces.srv import Locate
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service, wait_until
from cell_ros.conversions import to_stamp
from cell_ros.lives import restarts, watch_started
from cell_ros.looks import sighting_of
from cell_ros.runtime import CellNode

# Localization may wait its own timeout for the camera, the orientations and matching in turn. It
# knows which of them is silent, so it must be the first to give up.
STAGES = 3.5
NODES = ("camera", "detection", "orientation", "matching", "localization")
RESTART_TIME = 8.0
"""Wall seconds in which a node that has died is back."""
MAX_LOOKS = 2 * len(NODES)


class RemotePerception:
    def __init__(self, node: CellNode, cancelled: threading.Event) -> None:
        self.service = Service(node, Locate, topics.LOCATE)
        self._timeout, self._cancelled = node.config.perception.timeout, cancelled
        self._started = watch_started(node)
        self._known_restarts = 0
        self.last_look: Look | None = None

    def locate(self, after: float) -> Sighting:
        """Looks again if a node died meanwhile."""
        for _ in range(MAX_LOOKS - 1):
            try:
                return self._locate(after)
            except Failure as failure:
                if not self._has_restarted(failure):
                    raise
        return self._locate(after)

    def _locate(self, after: float) -> Sighting:
        known = restarts(self._started, *NODES)
        self.service.wait_for_server(self._timeout, self._cancelled)
        request = Locate.Request(after=to_stamp(after), with_look=True)
        answer = succeeded(self.service.call(request, STAGES * self._timeout, self._cancelled))
        self._known_restarts, self.last_look = known, answer.look[0]
        return sighting_of(self.last_look)

    def _has_restarted(self, failure: Failure) -> bool:
        """Since the last look that worked, or the last time that this was true."""
        if failure.code not in (Code.TIMEOUT, Code.STALE_CAMERA):
            return False
        known = self._known_restarts
        if failure.code is Code.TIMEOUT:
            with suppress(Failure):
                wait_until(
                    lambda: restarts(self._started, *NODES) > known,
                    RESTART_TIME,
                    "",
                    self._cancelled,
                )
        self._known_restarts = restarts(self._started, *NODES)
        return self._known_restarts > known
