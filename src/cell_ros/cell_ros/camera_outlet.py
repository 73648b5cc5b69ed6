"""The topics and frames of realsense2_camera, for a node that plays a camera."""

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from tf2_msgs.msg import TFMessage

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics
from cell_core.poses import from_quaternion
from cell_ros import qos, topics
from cell_ros.conversions import to_header, to_transform
from cell_ros.images import OPTICAL_FRAME, encode_camera_info, encode_colour, encode_depth

CAMERA_FRAME = "camera_link"
# A RealSense's own frame has x ahead and z up, and its colour lens sits 15 mm to the left.
CAMERA_FROM_OPTICAL = from_quaternion((0, 0.015, 0), (-0.5, 0.5, -0.5, 0.5))


def is_best_effort(node: Node, topic: str) -> bool:
    """Whether a publisher offers too little for the cell's reliable subscriptions to match it."""
    publishers = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    return any(each.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for each in publishers)


class CameraOutlet:
    def __init__(self, node: Node, has_depth: bool) -> None:
        """Without depth there are no depth topics, since localization would wait for them."""
        self._colour = node.create_publisher(ImageMessage, topics.COLOUR_IMAGE, qos.IMAGES)
        self._infos = [node.create_publisher(CameraInfo, topics.CAMERA_INFO, qos.RELIABLE)]
        self._depth = None
        if has_depth:
            self._depth = node.create_publisher(ImageMessage, topics.DEPTH_IMAGE, qos.IMAGES)
            self._infos.append(node.create_publisher(CameraInfo, topics.DEPTH_INFO, qos.RELIABLE))
        optical = TransformStamped(
            header=to_header(0.0, CAMERA_FRAME),
            child_frame_id=OPTICAL_FRAME,
            transform=to_transform(CAMERA_FROM_OPTICAL),
        )
        frames = node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)
        frames.publish(TFMessage(transforms=[optical]))

    @property
    def wants_depth(self) -> bool:
        return bool(self._depth and self._depth.get_subscription_count())

    @property
    def wants_images(self) -> bool:
        return bool(self._colour.get_subscription_count()) or self.wants_depth

    @property
    def wants_info(self) -> bool:
        return any(each.get_subscription_count() for each in self._infos)

    def publish(
        self, stamp: float, intrinsics: Intrinsics, image: Image | None, depth: Floats | None
    ) -> None:
        """Only what has a subscriber is converted and sent."""
        header = to_header(stamp, OPTICAL_FRAME)
        for publisher in self._infos:
            if publisher.get_subscription_count():
                publisher.publish(encode_camera_info(intrinsics, header))
        if image is not None and self._colour.get_subscription_count():
            self._colour.publish(encode_colour(image, header))
        if depth is not None and self._depth and self.wants_depth:
            self._depth.publish(encode_depth(depth, header))
