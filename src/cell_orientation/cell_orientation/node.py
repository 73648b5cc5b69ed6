"""Publishes guesses at each detection's resting pose and angle, while anything subscribes."""

from collections import deque

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from cell_interfaces.msg import OrientationArray
from cell_orientation.estimator import OrientationEstimator
from cell_ros import qos, topics
from cell_ros.changeover import FromBundle
from cell_ros.demand import Demand
from cell_ros.images import decode_colour
from cell_ros.runtime import CellNode, run
from cell_ros.sightings import from_detection, to_orientation

# Enough to cover the detector's delay at 30 frames a second.
KEPT_IMAGES = 10


class OrientationNode(CellNode):
    def __init__(self) -> None:
        super().__init__("orientation")
        self._estimator = FromBundle(self, OrientationEstimator)
        self._images: deque[Image] = deque(maxlen=KEPT_IMAGES)
        self._waiting: Detection2DArray | None = None
        demand = Demand(self, on_idle=self._images.clear)
        demand.subscribe(Detection2DArray, topics.DETECTIONS, self._on_detections, qos.IMAGES)
        demand.subscribe(Image, topics.COLOUR_IMAGE, self._on_image, qos.IMAGES)
        self._publisher = demand.publisher(OrientationArray, topics.ORIENTATIONS, qos.IMAGES)

    def _on_image(self, image: Image) -> None:
        self._images.append(image)
        self._pair()

    def _on_detections(self, detections: Detection2DArray) -> None:
        self._waiting = detections
        self._pair()

    def _pair(self) -> None:
        """Either half of a frame may arrive first."""
        for image in self._images:
            if self._waiting and self._waiting.header.stamp == image.header.stamp:
                detections = [from_detection(each) for each in self._waiting.detections]
                self._waiting = None
                found = self._estimator.value.estimate(decode_colour(image), detections)
                orientations = [to_orientation(each, image.header) for each in found]
                self._publisher.publish(OrientationArray(image=image, orientations=orientations))


def main() -> None:
    run(OrientationNode, gives_way=True)
