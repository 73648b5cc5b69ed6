"""From the launch argument `camera` to a source."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from cell_camera.bag import Bag
from cell_camera.devices import only_usb_camera
from cell_camera.replay import Replay, play_photos, play_video
from cell_camera.source import Source
from cell_camera.usb import UsbCamera
from cell_core.config import CameraConfig
from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, check_photos, list_files

OTHER_BAGS = (".db3", ".bag", ".zstd")


def open_source(text: str, camera: CameraConfig, report: Callable[[str], object]) -> Source:
    """`report` hears of faults from which the source may recover."""
    path = only_usb_camera() if text == "usb" else Path(text)
    if text == "usb" or path.is_char_device():
        return UsbCamera(path, camera, report)
    if not (text and path.exists()):
        raise UserError(f"There is no recording '{text}'. Give a folder, a video or an MCAP bag.")

    def files(*suffixes: str) -> list[Path]:
        if path.is_dir():
            return list_files(path, suffixes)
        return [path] if path.suffix.lower() in suffixes else []

    if bags := files(".mcap"):
        bag = Bag(path, bags, camera)
        return Replay(bag.play, bag.has_depth)
    if photos := files(*SUFFIXES):
        check_photos(photos)
        return Replay(partial(play_photos, photos, camera))
    if others := files(*OTHER_BAGS):
        raise UserError(f"{others[0]} is no plain MCAP bag. Make it one with `ros2 bag convert`.")
    if path.is_dir():
        raise UserError(
            f"{path} holds no MCAP bag and no photos ({', '.join(SUFFIXES)}). "
            "For a video, name the file."
        )
    return Replay(partial(play_video, path, camera))
