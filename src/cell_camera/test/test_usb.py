"""`UsbCamera` over a model of a Video4Linux driver's queue and of its entries in sysfs."""

import shutil
from collections import deque

import cv2
import numpy as np
import pytest

from cell_camera import devices, usb
from cell_camera.opening import open_source
from cell_core.config import CameraConfig
from cell_core.errors import UserError

CAMERA = CameraConfig(mount="fixed", pose={"xyz": (0, 0, 1)})
BUFFERS = 4


class Bench:
    """A clock, and the cameras that are plugged in."""

    def __init__(self, root):
        self.root, self.now, self.period, self.clock_error = root, 100.0, 1 / 30, 0.0
        self.sizes = {"YUYV": (640, 480), "MJPG": (640, 480)}
        self.exposures, self.opened, self.reports = [], [], []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def plug(self, number, port="usb1/1-2"):
        (self.root / port).mkdir(parents=True, exist_ok=True)
        for index in (0, 1):
            entry = self.root / "class" / f"video{number + index}"
            entry.mkdir(parents=True)
            (entry / "name").write_text("Webcam\n")
            (entry / "index").write_text(f"{index}\n")
            (entry / "device").symlink_to(self.root / port)
            (self.root / entry.name).touch()

    def unplug(self, number):
        for name in (f"video{number}", f"video{number + 1}"):
            shutil.rmtree(self.root / "class" / name)
            (self.root / name).unlink()

    def open(self):
        return open_source("usb", CAMERA, self.reports.append)


class Capture:
    """Fills its buffers whether or not anything reads, and then drops the newer frames."""

    def __init__(self, bench, path):
        self.bench, self.path = bench, bench.root / path
        self.queue, self.upcoming = deque(), bench.now
        bench.opened.append(self.path.name)

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            self.size = self.bench.sizes[value.to_bytes(4, "little").decode()]

    def get(self, key):
        stamp = (self.arrival + self.bench.clock_error) * 1000
        return {cv2.CAP_PROP_POS_MSEC: stamp, cv2.CAP_PROP_FPS: 30}[key]

    def grab(self):
        bench = self.bench
        if not self.queue:
            bench.now = max(bench.now, self.upcoming)
        while self.upcoming <= bench.now:
            if len(self.queue) < BUFFERS:
                self.queue.append(self.upcoming)
            self.upcoming += bench.period
        self.arrival = self.queue.popleft()
        bench.now += 0.001
        return self.path.exists()

    def retrieve(self):
        self.bench.exposures.append(self.arrival - 1.9 * self.bench.period)
        return True, np.full((*self.size[::-1], 3), (1, 2, 3), np.uint8)

    def read(self):
        return self.retrieve() if self.grab() else (False, None)

    def release(self):
        pass


@pytest.fixture
def bench(tmp_path_factory, monkeypatch):
    bench = Bench(tmp_path_factory.mktemp("sys"))
    monkeypatch.setattr(devices, "REGISTRY", bench.root / "class")
    monkeypatch.setattr(devices, "DEVICES", bench.root)
    monkeypatch.setattr(usb, "time", bench)
    monkeypatch.setattr(cv2, "VideoCapture", lambda path, _: Capture(bench, path))
    bench.plug(0)
    return bench


@pytest.mark.parametrize("rate", [30, 8])
def test_a_frame_is_recent_and_never_stamped_after_its_exposure(bench, rate):
    bench.period = 1 / rate
    camera, stamps = bench.open(), []
    for pause in np.random.default_rng(0).choice([0, 0, 0, 0.05, 0.3, 60], 200):
        bench.now += pause
        if shot := camera.read():
            assert bench.now - 1.1 < shot.taken <= bench.exposures[-1]
            assert (shot.image[0, 0].tolist(), shot.intrinsics) == ([3, 2, 1], CAMERA.nominal)
            stamps.append(shot.taken)
    assert len(stamps) > 120
    assert (np.diff(stamps) > 0).all()


def test_an_unplugged_camera_is_silent_and_its_twin_does_not_stand_in(bench):
    camera = bench.open()
    bench.plug(2, port="usb1/1-3")
    bench.unplug(0)
    assert [camera.read() for _ in range(3)] == [None] * 3
    assert "video0 has stopped" in bench.reports[0]
    bench.plug(4)
    assert camera.read()
    assert bench.opened == ["video0", "video4"]


@pytest.mark.parametrize("error", [-100, 1e9])
def test_frames_stamped_by_another_clock_are_not_passed_on(bench, error):
    bench.clock_error = error
    assert bench.open().read() is None
    assert "age is unknown" in bench.reports[0]


def test_the_size_is_the_cell_files_or_a_refusal(bench):
    bench.sizes["YUYV"] = (320, 240)
    assert bench.open().read().image.shape == (480, 640, 3)
    bench.sizes["MJPG"] = (640, 360)
    with pytest.raises(UserError, match=r"cannot give 640 x 480.*640 x 360"):
        bench.open()


def test_usb_means_the_only_camera(bench):
    bench.plug(2, port="usb1/1-3")
    with pytest.raises(UserError, match=r"several.*video0 \(Webcam\), \S+video2 \(Webcam\)\.$"):
        bench.open()
    bench.unplug(0)
    bench.unplug(2)
    with pytest.raises(UserError, match="no USB camera"):
        bench.open()
    with pytest.raises(UserError, match="no video device"):
        open_source("/dev/null", CAMERA, print)
