"""A camera's topics in MCAP files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcap.reader import McapReader, make_reader
from mcap_ros2.decoder import DecoderFactory

from cell_camera.compressed import colour_of, depth_of, is_depth
from cell_camera.replay import Recording
from cell_camera.source import Shot, assumed_lens
from cell_core.camera import MAX_DEPTH_SKEW, Intrinsics
from cell_core.config import CameraConfig
from cell_core.errors import Failure, UserError
from cell_ros.conversions import to_seconds
from cell_ros.images import decode_camera_info

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
USUAL_COLOUR = "color/image_raw"
ALIGNED_DEPTH = "aligned_depth_to_color/image_raw"


class Bag:
    def __init__(self, name: Path, files: Sequence[Path], camera: CameraConfig) -> None:
        self._name, self._files, self._camera = name, files, camera
        types = self._list_topics()
        firsts = {
            topic: first[1]
            for topic, kind in sorted(types.items())
            if kind in (*IMAGE_TYPES, INFO_TYPE) and (first := next(self._messages(topic), None))
        }
        images = {topic: first for topic, first in firsts.items() if types[topic] != INFO_TYPE}
        self._colour = self._choose_colour([t for t in images if not is_depth(images[t])])
        depths = [topic for topic in images if is_depth(images[topic])]
        self._depth = self._choose_depth(depths, images) if camera.use_depth else None
        self._info = firsts.get(_base(self._colour).rpartition("/")[0] + "/camera_info")

    @property
    def has_depth(self) -> bool:
        return self._depth is not None

    def play(self) -> Recording:
        depths = self._messages(self._depth) if self._depth else iter(())
        depth, later = next(depths, None), next(depths, None)
        try:
            lens = self._lens()
            for taken, message in self._messages(self._colour):
                while depth and later and abs(later[0] - taken) <= abs(depth[0] - taken):
                    depth, later = later, next(depths, None)
                name = f"An image of {self._colour} in {self._name}"
                image = colour_of(message, name)
                shot = Shot(image, lens or assumed_lens(self._camera, image, name), taken)
                shot.intrinsics.check_fits(image.shape[1], image.shape[0])
                if depth and abs(depth[0] - taken) <= MAX_DEPTH_SKEW:
                    shot = replace(shot, depth=depth_of(depth[1]))
                yield shot
        except Failure as failure:
            raise UserError(f"{self._name}: {failure}") from failure

    def _lens(self) -> Intrinsics | None:
        info = self._info
        if info is None or not info.k[0]:  # An uncalibrated driver sends zeros.
            return None
        if "rect" in _base(self._colour).rpartition("/")[2]:
            return Intrinsics(info.width, info.height, info.p[0], info.p[5], info.p[2], info.p[6])
        return decode_camera_info(info)

    def _choose_colour(self, topics: Sequence[str]) -> str:
        if not topics:
            raise UserError(f"{self._name} holds no colour images. Record the camera's topics.")
        listed = ", ".join(topics)
        if wanted := self._camera.replay_topic:
            for topic in topics:
                if topic.strip("/") == wanted.strip("/"):
                    return topic
            raise UserError(
                f"{self._name} has no colour topic {wanted}. "
                f"Set camera.replay_topic to one of {listed}."
            )
        distinct = _distinct(topics)
        # A RealSense's infrared images are no rivals; another camera's are.
        choices = [topic for topic in distinct if "/infra" not in topic] or distinct
        if len(choices) > 1:
            raise UserError(
                f"{self._name} has several colour topics. "
                f"Set camera.replay_topic in the cell file to one of {listed}."
            )
        return choices[0]

    def _choose_depth(self, topics: Sequence[str], firsts: dict[str, Any]) -> str | None:
        """Depth is aligned if it has the colour image's frame."""
        frame, distinct = firsts[self._colour].header.frame_id, _distinct(topics)
        sibling = _base(self._colour).removesuffix(USUAL_COLOUR) + ALIGNED_DEPTH
        choices = [topic for topic in distinct if _base(topic) == sibling] or [
            topic for topic in distinct if frame and firsts[topic].header.frame_id == frame
        ]
        if len(choices) > 1:
            raise UserError(
                f"{self._name} has several aligned depth topics: {', '.join(choices)}. Keep one "
                "with `mcap filter`, or set camera.use_depth to false."
            )
        return choices[0] if choices else None

    def _list_topics(self) -> dict[str, str]:
        types = {}
        for path in self._files:
            with reading(path) as reader:
                summary = reader.get_summary()
                if summary is None:
                    raise UserError(f"{path} has no index. Add one with `mcap recover`.")
                for channel in summary.channels.values():
                    if schema := summary.schemas.get(channel.schema_id):
                        types[channel.topic] = schema.name
        return types

    def _messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """Each with its stamp, or with the time of recording if its driver gave it none."""
        for path in self._files:
            with reading(path) as reader:
                for _, _, record, message in reader.iter_decoded_messages([topic]):
                    yield to_seconds(message.header.stamp) or record.log_time / 1e9, message


@contextmanager
def reading(path: Path) -> Iterator[McapReader]:
    try:
        with path.open("rb") as file:
            yield make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
    except UserError:
        raise
    except PermissionError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # Damage surfaces as whatever the parser or decompressor trips on.
        raise UserError(
            f"{path} is damaged, unfinished or no ROS 2 MCAP bag. `mcap recover` may mend it."
        ) from error


def _base(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def _distinct(topics: Collection[str]) -> list[str]:
    """One topic for each stream: the raw one, where it was recorded in several ways."""
    return sorted({_base(topic): topic for topic in sorted(topics, reverse=True)}.values())
