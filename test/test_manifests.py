"""Each package.xml names what its package imports, so that rosdep can install it."""

import ast
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PACKAGES = sorted(path.parent for path in Path(__file__).parents[1].glob("src/*/setup.py"))
KEYS = {
    "PIL": "python3-pil",
    "aiohttp": "python3-aiohttp",
    "cv2": "python3-opencv",
    "jinja2": "python3-jinja2",
    "lxml": "python3-lxml",
    "matplotlib": "python3-matplotlib",
    "moveit": "moveit_py",
    "networkx": "python3-networkx",
    "numpy": "python3-numpy",
    "psutil": "python3-psutil",
    "pydantic": "python3-pydantic",
    "scipy": "python3-scipy",
    "shapely": "python3-shapely",
    "tqdm": "python3-tqdm",
    "yaml": "python3-yaml",
}
"""Where rosdep's name is not the module's."""
NO_SYSTEM_PACKAGE = """
airo_models cascadio coal eaik embreex fast_simplification franka_msgs google gymnasium
gymnasium_robotics gz huggingface_hub panda_gym ray sb3_contrib sbx stable_baselines3 tensorboard
manifold3d mcap mcap_ros2 moderngl onnx onnxruntime pybullet pybullet_utils pymodbus roboplan ruckig
mujoco safetensors timm torch torchvision trimesh ultralytics
"""
"""These come from locks/, from conda-forge, or from Franka's own workspace."""


def imports(package):
    for file in (package / package.name).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def needed(package):
    others = {*sys.stdlib_module_names, *NO_SYSTEM_PACKAGE.split(), package.name}
    return {KEYS.get(name, name) for name in set(imports(package)) - others}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_every_import_is_declared(package):
    manifest = ElementTree.parse(package / "package.xml")
    assert needed(package) - {each.text for each in manifest.iter("exec_depend")} == set()
