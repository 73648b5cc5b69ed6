import shutil
from types import SimpleNamespace

import pytest

from cell.bringup import read_arguments
from cell.graph import nodes
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell_core.bundle import write_parts
from cell_core.config import ToolConfig
from cell_core.errors import UserError
from cell_ros.runtime import CellNode


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_bundle(tmp_path, monkeypatch):
    shutil.copytree(DEMO_BUNDLE, tmp_path / "parts")
    monkeypatch.chdir(tmp_path)


def test_relative_paths_mean_the_callers_directory(tmp_path):
    (tmp_path / "mine.yaml").write_text(DEFAULT_CONFIG.read_text())
    bringup = read_arguments(parts="parts", config="mine.yaml", truth="truth.json", seed="7")
    parameters = nodes(bringup)[0].parameters
    assert parameters["parts"] == str(tmp_path / "parts")
    assert parameters["config"] == str(tmp_path / "mine.yaml")
    assert parameters["truth"] == str(tmp_path / "truth.json")
    assert (parameters["seed"], parameters["film"]) == (7, "")


def test_only_the_default_namespace_uses_the_global_clock():
    assert not any(spec.remappings for spec in nodes(read_arguments(parts="parts")))
    for spec in nodes(read_arguments(parts="parts", namespace="/left")):
        assert ("/clock", "/left/clock") in spec.remappings


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("parts", "nowhere", "not a part bundle"),
        ("config", "fixed", "fixed_camera"),
        ("mode", "fast", "real-time"),
        ("namespace", "2nd cell", "cannot be a namespace"),
        ("namespace", "", "cannot be a namespace"),
        ("gui", "maybe", "true or false"),
        ("seed", "-1", "whole number"),
        ("seed", 2**63, "whole number"),
        ("film", "nowhere/film.gif", "folder that exists"),
        ("robot", "kuka", "Choose from"),
        ("robot", "ur20", "No cell file is shipped"),
        ("robot_ip", "127.0.0.1", "Say which arm"),
        ("robot_ip", "127.0.0.1 headless_mode:=true", "IPv4 address"),
        ("camera", "webcam", "no camera or recording"),
        ("camera", "realsense", "simulator's clock"),
        ("sim", "mujoco", "pybullet or gazebo"),
        ("speed", "50", "share from"),
        ("speed", "nan", "share from"),
        ("calibration", "absent.yaml", "Cannot read"),
        ("console", "on", "must be off, a port"),
        ("console", "127.0.0.1", "must be off, a port"),
        ("console", ":8080", "must be off, a port"),
        ("console", "70000", "must be off, a port"),
        ("console", "0.0.0.0:8080", "needs console_token"),
        ("console", "[::]:8080", "needs console_token"),
        ("console", "192.0.2.1:8080", "needs console_token"),
        ("console_token", "absent", "Cannot read console_token"),
    ],
)
def test_bad_arguments_are_explained(name, value, message):
    with pytest.raises(UserError, match=message):
        read_arguments(**{"parts": "parts", name: value})


def with_plc(tmp_path, section):
    (tmp_path / "mine.yaml").write_text(f"{DEFAULT_CONFIG.read_text()}plc: {section}\n")
    return read_arguments(config="mine.yaml")


def peers_of(spec):
    node = SimpleNamespace(roster=spec.parameters["roster"].split(), get_name=lambda: spec.name)
    return CellNode.peers.fget(node)


def test_a_plc_is_served_only_if_the_cell_file_asks_and_it_waits_for_every_node(tmp_path):
    usual = [spec.name for spec in nodes(read_arguments(console="off"))]
    *others, plc, console = nodes(with_plc(tmp_path, "{address: 127.0.0.1}"))
    assert "plc" not in usual
    assert [spec.name for spec in others] == usual
    assert (plc.package, plc.name) == ("cell_console", "plc")
    for spec in (plc, console):
        assert spec.parameters["roster"].split() == [*usual, "plc", "console"]
    assert peers_of(plc) == usual
    assert peers_of(console) == [*usual, "plc"]


@pytest.mark.parametrize(
    ("given", "address", "any_port"),
    [
        ("", "127.0.0.1:8080", True),
        ("9000", "127.0.0.1:9000", False),
        ("LocalHost:9000", "127.0.0.1:9000", False),
        ("[::1]:9000", "[::1]:9000", False),
    ],
)
def test_the_console_comes_last_and_needs_no_token_on_loopback(given, address, any_port):
    console = nodes(read_arguments(console=given))[-1]
    assert console.name == "console"
    assert (console.parameters["address"], console.parameters["any_port"]) == (address, any_port)


def test_the_console_can_be_left_out():
    assert "console" not in [spec.name for spec in nodes(read_arguments(console="OFF"))]


def test_a_token_stays_in_its_file(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsixteen-letters!\r\n")
    specs = nodes(read_arguments(console="0.0.0.0:8080", console_token="token"))
    assert specs[-1].parameters["token_file"] == str(tmp_path / "token")
    assert "sixteen" not in repr(specs)


@pytest.mark.parametrize("token", ["", "secret", "secret with some spaces", "secret" * 50])
def test_a_poor_token_is_refused_and_not_shown(tmp_path, token):
    (tmp_path / "token").write_text(token)
    with pytest.raises(UserError, match="one word of 16") as refusal:
        read_arguments(console="0.0.0.0:8080", console_token="token")
    assert "secret" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{port: 5020}", "plc.address: Field required"),
        ("{address: 0.0.0.0}", "plc.address: give one machine's address"),
        ("{address: 127.0.0.1, client: plc}", "plc.client: give an IPv4 address"),
        ("{address: 127.0.0.1, heartbeat_timeout: 1000}", "plc.heartbeat_timeout"),
    ],
)
def test_a_bad_plc_section_is_explained(tmp_path, section, message):
    with pytest.raises(UserError, match=message):
        with_plc(tmp_path, section)


def test_an_unfinished_bundle_is_refused(tmp_path):
    write_parts(tmp_path / "parts", [], ToolConfig(), {})
    with pytest.raises(UserError, match="unfinished"):
        read_arguments(parts="parts")


REAL = {"robot": "ur5e", "robot_ip": "127.0.0.1", "planner": "builtin"}


def test_a_robot_with_no_address_is_simulated():
    bringup = read_arguments(robot="FR3")
    assert (bringup.drivers, bringup.cell.arm.model, bringup.speed) == ("simulated", "fr3", 1)
    assert nodes(bringup)[0].name == "simulator"


def test_a_real_arm_starts_slowly_and_on_the_wall_clock():
    bringup = read_arguments(**REAL)
    specs = {spec.name: spec.parameters for spec in nodes(bringup)}
    assert (bringup.camera, specs["motion"]["speed"]) == ("realsense", 0.1)
    assert "simulator" not in specs
    assert not any(parameters.get("simulated_time") for parameters in specs.values())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"mock": True}, "not both"),
        ({"sim": "gazebo"}, "for the simulator"),
        ({"camera": "parts"}, "must not pick from a recording"),
        ({"config": "fr3"}, "describes a fr3"),
    ],
)
def test_a_real_arm_takes_no_contradiction(more, message):
    with pytest.raises(UserError, match=message):
        read_arguments(**REAL, **more)
