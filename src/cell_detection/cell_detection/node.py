"""Publishes the detections in each image, while anything subscribes to them."""

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from cell_core.errors import Failure
from cell_detection.detector import Detector
from cell_ros import qos, topics
from cell_ros.changeover import FromBundle
from cell_ros.demand import Demand
from cell_ros.images import decode_colour
from cell_ros.runtime import CellNode, run
from cell_ros.sightings import to_detection


class DetectionNode(CellNode):
    def __init__(self) -> None:
        super().__init__("detection")
        min_score = self.config.perception.min_score
        self._detector = FromBundle(self, lambda bundle: Detector(bundle, min_score))
        demand = Demand(self)
        demand.subscribe(Image, topics.COLOUR_IMAGE, self._on_image, qos.IMAGES)
        self._publisher = demand.publisher(Detection2DArray, topics.DETECTIONS, qos.RELIABLE)

    def _on_image(self, image: Image) -> None:
        try:
            found = self._detector.value.detect(decode_colour(image))
        except Failure as failure:
            self.complain(failure)
            return
        detections = [to_detection(each, image.header) for each in found]
        self._publisher.publish(Detection2DArray(header=image.header, detections=detections))


def main() -> None:
    run(DetectionNode, gives_way=True)
