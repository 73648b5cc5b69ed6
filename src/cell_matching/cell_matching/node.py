"""Serves `get_orientation`: each detection's pose on the table, or a refusal."""

from cell_core.camera import View
from cell_interfaces.msg import Placement
from cell_interfaces.srv import GetOrientation
from cell_matching.matcher import Matcher
from cell_ros import topics
from cell_ros.answers import answering
from cell_ros.changeover import FromBundle
from cell_ros.conversions import from_pose
from cell_ros.images import decode_camera_info, decode_colour
from cell_ros.runtime import CellNode, run
from cell_ros.sightings import from_orientation, to_placement


class MatchingNode(CellNode):
    def __init__(self) -> None:
        super().__init__("matching")
        self._matcher = FromBundle(self, lambda bundle: Matcher(bundle, self.config, self.mode))
        self.create_service(GetOrientation, topics.GET_ORIENTATION, self._get_orientation)

    def _get_orientation(
        self, request: GetOrientation.Request, response: GetOrientation.Response
    ) -> GetOrientation.Response:
        with answering(response):
            image = decode_colour(request.frame.image)
            view = View(decode_camera_info(request.camera_info), from_pose(request.camera_pose))
            view.intrinsics.check_fits(image.shape[1], image.shape[0])
            found = [
                self._matcher.value.place(image, view, from_orientation(each))
                for each in request.frame.orientations
            ]
            response.placements = [to_placement(each) if each else Placement() for each in found]
        return response


def main() -> None:
    run(MatchingNode, gives_way=True)
