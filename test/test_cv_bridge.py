"""Other people's nodes read the cell's images with cv_bridge."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from cell_ros.images import encode_colour, encode_depth

READER = """
import sys, numpy
from cv_bridge import CvBridge
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
message = deserialize_message(sys.stdin.buffer.read(), Image)
numpy.save(sys.argv[1], CvBridge().imgmsg_to_cv2(message, sys.argv[2]))
"""
RANDOM = np.random.default_rng(0)


def read_with_cv_bridge(message, encoding, file):
    spec = importlib.util.find_spec("cv_bridge")
    if spec is None:
        pytest.skip("cv_bridge is not installed")
    python, env = sys.executable, dict(os.environ)
    if spec.origin.startswith("/opt/ros/"):
        # Jazzy's binary is built for the system's NumPy 1, so it runs as other people's nodes do.
        entries = env["PYTHONPATH"].split(":")
        env["PYTHONPATH"] = ":".join(each for each in entries if not each.startswith(sys.prefix))
        python = os.path.realpath(python)
    command = [python, "-c", READER, file, encoding]
    subprocess.run(command, input=serialize_message(message), env=env, check=True, timeout=60)
    return np.load(file)


def test_colour(tmp_path):
    rgb = RANDOM.integers(0, 256, (5, 7, 3), np.uint8)
    bgr = read_with_cv_bridge(encode_colour(rgb, Header()), "bgr8", tmp_path / "read.npy")
    np.testing.assert_array_equal(bgr, rgb[..., ::-1])


def test_depth(tmp_path):
    millimetres = RANDOM.integers(0, 4000, (5, 7))
    message = encode_depth(millimetres / 1000, Header())
    read = read_with_cv_bridge(message, "16UC1", tmp_path / "read.npy")
    np.testing.assert_array_equal(read, millimetres)
