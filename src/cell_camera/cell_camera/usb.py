"""A Video4Linux camera."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import cv2

from cell_camera.devices import find, identify
from cell_camera.source import Shot, assumed_lens
from cell_core.arrays import Image
from cell_core.config import CameraConfig
from cell_core.errors import UserError

FORMATS = ("YUYV", "MJPG")
"""Uncompressed if it can be, since JPEG blurs edges."""
# Seconds.
MAX_AGE = 0.5
"""An older frame has waited in the driver's queue while nobody was reading."""
MAX_PERIOD = 0.25
REOPEN_PAUSE = 0.5
MAX_QUEUED = 32
"""The most buffers that Video4Linux gives."""
PERIODS_IN_FLIGHT = 2
"""The driver stamps a frame as it starts to arrive. The exposure takes up to a period before
that, and the camera's own processing up to another."""


class UsbCamera:
    """The device stays open, so its automatic exposure has settled when a frame is wanted."""

    has_depth = False

    def __init__(self, device: Path, camera: CameraConfig, report: Callable[[str], object]) -> None:
        self._identity, self._camera, self._report = identify(device), camera, report
        self._device = device
        self._arrived = self._taken = 0.0
        self._capture: cv2.VideoCapture | None = self._open(device)

    def read(self) -> Shot | None:
        capture = self._capture or self._reopen()
        if capture is None:
            return None
        for _ in range(MAX_QUEUED + 1):
            if not capture.grab():
                return self._lose("has stopped. Plug it back into the same port")
            # The driver's stamp, which is on the same clock as `time.monotonic`.
            earlier, self._arrived = self._arrived, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if 0 <= time.monotonic() - self._arrived <= MAX_AGE:
                return self._retrieve(capture, self._arrived - earlier)
        return self._lose("gives frames whose age is unknown. Use a camera with the UVC driver")

    def close(self) -> None:
        if self._capture:
            self._capture.release()
        self._capture = None

    def _retrieve(self, capture: cv2.VideoCapture, interval: float) -> Shot | None:
        whole, pixels = capture.retrieve()
        if not whole:
            return None
        # In dim light a camera slows down, and still reports its full rate.
        period = max(min(interval, MAX_PERIOD), 1 / max(capture.get(cv2.CAP_PROP_FPS), 1))
        taken = self._arrived - PERIODS_IN_FLIGHT * period
        if taken <= self._taken:
            return None
        self._taken = taken
        image = cast(Image, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
        return Shot(image, assumed_lens(self._camera, image, str(self._device)), taken)

    def _lose(self, fault: str) -> Shot | None:
        self._report(f"The camera {self._device} {fault}.")
        self.close()
        return None

    def _reopen(self) -> cv2.VideoCapture | None:
        time.sleep(REOPEN_PAUSE)
        if device := find(self._identity):
            try:
                self._capture, self._device = self._open(device), device
            except UserError as error:
                self._report(str(error))
        return self._capture

    def _open(self, device: Path) -> cv2.VideoCapture:
        width, height = self._camera.width, self._camera.height
        fault = (
            f"{device} gives no image. Close other programs that use it, and check that you are "
            "in the group 'video'."
        )
        for name in FORMATS:
            capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*name))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
            # A driver takes the nearest size that it has, and says nothing.
            works, pixels = capture.read()
            if works and pixels.shape[:2] == (height, width):
                return capture
            capture.release()
            if works:
                fault = (
                    f"{device} cannot give {width} x {height} images; its nearest size is "
                    f"{pixels.shape[1]} x {pixels.shape[0]}. Set camera.width and camera.height "
                    f"to one that `v4l2-ctl -d {device} --list-formats-ext` shows."
                )
        raise UserError(fault)
