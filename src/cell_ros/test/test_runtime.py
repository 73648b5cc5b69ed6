"""Nodes in processes of their own."""

import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from cell_ros.calls import Service, wait_until
from cell_ros.client import client_node, watch_ready

LONG = 60.0
PROBE = """
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from cell_core.errors import Failure
from cell_ros import images, qos
from cell_ros.calls import Service
from cell_ros.runtime import CellNode, run


class Probe(CellNode):
    def __init__(self):
        super().__init__("probe")
        self.inner = Service(self, Trigger, "inner")
        self.absent = Service(self, Trigger, "absent")
        self.camera = self.create_publisher(Image, "image", qos.IMAGES)
        self.create_service(Trigger, "inner", lambda _, __: Trigger.Response(success=True))
        self.create_service(Trigger, "nested", self.nested)
        self.create_service(Trigger, "broken", self.broken)
        self.create_service(Trigger, "crash", lambda _, __: 1 / 0)
        self.create_service(Trigger, "shoot", self.shoot)

    async def nested(self, request, response):
        return await self.in_thread(self.inner.call, request, 60)

    async def broken(self, request, response):
        try:
            return await self.in_thread(self.absent.call, request, 0.1)
        except Failure as failure:
            return Trigger.Response(message=failure.message)

    def shoot(self, request, response):
        self.camera.publish(images.encode_colour(np.zeros((720, 1280, 3), np.uint8), Header()))
        return Trigger.Response(success=self.camera.get_subscription_count() > 0)

    def before_exit(self):
        print("braked:", self.inner.call(Trigger.Request(), 60).success)


run(Probe)
"""


def start(*arguments):
    command = [sys.executable, "-c", PROBE, "--ros-args", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def probe():
    namespace = f"/test_{uuid.uuid4().hex}"
    with start("-r", f"__ns:={namespace}") as process, client_node(namespace) as client:
        try:
            ready = watch_ready(client)
            wait_until(lambda: "probe" in ready, LONG, "The node never got ready.")
            yield process, client
        finally:
            process.terminate()


def call(client, name):
    return Service(client, Trigger, name).call(Trigger.Request(), LONG)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_node_cleanly_after_its_last_calls(probe, number):
    process, _ = probe
    maps = Path(f"/proc/{process.pid}/maps").read_text().split()
    segments = {Path(word) for word in maps if word.startswith("/dev/shm/fastrtps_")}
    own = [path for path in segments if path.stat().st_size > 2**22]
    assert own
    process.send_signal(number)
    process.send_signal(number)
    assert process.communicate(timeout=LONG) == ("braked: True\n", "")
    assert process.returncode == 0
    assert not all(path.exists() for path in own)


def test_a_service_can_call_another_again_and_again(probe):
    _, client = probe
    assert call(client, "nested").success
    assert "/absent after 0.1 s" in call(client, "broken").message
    assert call(client, "nested").success


def test_a_crash_still_runs_the_exit_hook(probe):
    process, client = probe
    with pytest.raises(Exception, match="went away"):
        call(client, "crash")
    output, errors = process.communicate(timeout=LONG)
    assert (output, process.returncode) == ("braked: True\n", 1)
    assert "ZeroDivisionError" in errors


@pytest.mark.parametrize(("fault", "status"), [("signal.raise_signal(2)", 0), ("1 / 0", 3)])
def test_a_node_that_hangs_in_leaving_the_network_says_where_and_ends(fault, status):
    script = f"""
import ctypes, signal
from cell_ros import runtime

class Stuck(runtime.CellNode):
    def before_ready(self):
        {fault}

    def destroy_node(self):
        ctypes.PyDLL(None).sleep(600)  # It keeps the interpreter's lock, as rclpy's calls do.

runtime.LEAVING_DEADLINE = 2
runtime.run(lambda: Stuck("stuck"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=LONG)
    assert done.returncode == status
    assert b"in destroy_node" in done.stderr


def test_bad_input_is_one_line_and_status_two():
    process = start("-p", "mode:=fast")
    _, errors = process.communicate(timeout=LONG)
    assert errors == "There is no mode 'fast'. Choose high-precision or real-time.\n"
    assert process.returncode == 2


def test_large_images_arrive_with_no_need_to_resend(probe):
    _, client = probe
    sizes = []
    client.create_subscription(
        Image, "image", lambda image: sizes.append(len(image.data)), qos_profile_sensor_data
    )
    shoot = Service(client, Trigger, "shoot")
    wait_until(lambda: shoot.call(Trigger.Request(), LONG).success and sizes, LONG, "No image.")
    for _ in range(20):
        before = len(sizes)
        shoot.call(Trigger.Request(), LONG)
        wait_until(lambda before=before: len(sizes) > before, 10, "An image was lost.")
    assert set(sizes) == {1280 * 720 * 3}
