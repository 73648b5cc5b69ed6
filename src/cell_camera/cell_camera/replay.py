"""Playing photos or a video, at their own pace and over and over."""

import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import cv2

from cell_camera.source import Shot, assumed_lens
from cell_core.arrays import Image
from cell_core.config import CameraConfig
from cell_core.errors import UserError
from cell_core.photos import read_photo

Recording = Generator[Shot, None, None]
"""At least one shot, each with the time at which it was recorded."""

# Seconds.
PHOTO_PERIOD = 0.2
MAX_PAUSE = 1.0
"""A longer gap in a recording would look like a dead camera."""


class Replay:
    """It moves on only when it is read, and each shot counts as taken at that moment."""

    def __init__(self, play: Callable[[], Recording], has_depth: bool = False) -> None:
        self.has_depth = has_depth
        self._play, self._recording = play, play()
        self._next = next(self._recording)
        self._due = 0.0

    def read(self) -> Shot:
        shot = self._next
        if following := next(self._recording, None):
            pause = min(following.taken - shot.taken, MAX_PAUSE)
        else:
            self._recording, pause = self._play(), PHOTO_PERIOD
        self._next = following or next(self._recording)
        time.sleep(max(0.0, self._due - time.monotonic()))
        now = time.monotonic()
        self._due = now + pause
        return replace(shot, taken=now)

    def close(self) -> None:
        self._recording.close()


def play_photos(paths: Sequence[Path], camera: CameraConfig) -> Recording:
    for number, path in enumerate(paths):
        image = read_photo(path)
        yield Shot(image, assumed_lens(camera, image, str(path)), number * PHOTO_PERIOD)


def play_video(path: Path, camera: CameraConfig) -> Recording:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        works, pixels = capture.read()
        if not works:
            raise UserError(
                f"{path} is damaged, or is no video, photo or MCAP bag. Save a video as MP4."
            )
        while works:
            image = cast(Image, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
            taken = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Shot(image, assumed_lens(camera, image, str(path)), taken)
            works, pixels = capture.read()
    finally:
        capture.release()
