import json

import pytest
from ament_index_python import get_package_share_path

from cell_core.errors import Code
from cell_interfaces import msg

# Of upstream's builds: control_msgs 5.8.0, tf2_msgs 0.36.4 and vision_msgs 4.1.1.
UPSTREAM_HASHES = {
    "control_msgs/action/FollowJointTrajectory": (
        "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    ),
    "control_msgs/action/GripperCommand": (
        "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84"
    ),
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "vision_msgs/msg/Detection2DArray": (
        "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    ),
    "vision_msgs/msg/Detection3DArray": (
        "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"
    ),
}


def test_the_code_message_has_the_same_numbers_as_the_enum():
    constants = {name: getattr(msg.Code, name) for name in dir(type(msg.Code)) if name.isupper()}
    numbers = {name: value for name, value in constants.items() if isinstance(value, int)}
    assert numbers == {code.name: code.value for code in Code}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_borrowed_types_are_upstreams_on_the_wire(name):
    package, path = name.split("/", 1)
    description = json.loads((get_package_share_path(package) / f"{path}.json").read_text())
    hashes = {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}
    assert hashes[name] == f"RIHS01_{UPSTREAM_HASHES[name]}"
