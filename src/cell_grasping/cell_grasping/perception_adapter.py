"""`Perception` over the localization node's service."""

from cell_core.sightings import Sighting
from cell_interfaces.srv import Locate
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service
from cell_ros.conversions import to_seconds, to_stamp
from cell_ros.runtime import CellNode
from cell_ros.sightings import from_placement, from_stranger

# Localization may wait its own timeout for the camera, the orientations and matching in turn. It
# knows which of them is silent, so it must be the first to give up.
STAGES = 3.5


class RemotePerception:
    def __init__(self, node: CellNode) -> None:
        self.service = Service(node, Locate, topics.LOCATE)
        self._timeout = node.config.perception.timeout

    def locate(self, after: float) -> Sighting:
        self.service.wait_for_server(self._timeout)
        request = Locate.Request(after=to_stamp(after))
        answer = succeeded(self.service.call(request, STAGES * self._timeout))
        return Sighting(
            to_seconds(answer.header.stamp),
            tuple(from_placement(each) for each in answer.parts),
            tuple(from_stranger(each) for each in answer.strangers),
        )
