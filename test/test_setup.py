"""`./cell` itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bootstrap import layout, system
from bootstrap.main import _environment_step, groups_needed
from bootstrap.steps import SetupError, Step, complete, digest


def test_a_step_runs_again_only_if_its_input_changed_or_it_failed(tmp_path):
    source, runs = tmp_path / "source", []

    def build():
        runs.append(source.read_text())
        if runs[-1] == "bad":
            raise SetupError

    def plan():
        return [Step(tmp_path / "stamp", digest([source]), "building", build)]

    for text in ("a", "a", "b"):
        source.write_text(text)
        complete(plan, tmp_path / "lock")
    source.write_text("bad")
    with pytest.raises(SetupError):
        complete(plan, tmp_path / "lock")
    source.write_text("b")
    complete(plan, tmp_path / "lock")
    assert runs == ["a", "b", "bad", "b"]


@pytest.mark.parametrize(
    ("command", "groups"),
    [
        ("demo", set()),
        ("bench pick", set()),
        ("teach --help", set()),
        ("bench perception", {"train"}),
        ("teach a.stl", {"train"}),
        ("generate a.stl", {"render"}),
        ("bench generate", {"render"}),
        ("evaluate parts photos", {"render"}),
        ("evaluate parts photos --pictures 20 --min-score 0", {"render"}),
        ("evaluate parts photos --pictures 0", set()),
        ("evaluate parts photos --pictures=0", set()),
        ("train panda_push", {"learn"}),
        ("train panda_push --cluster=head:6379", {"learn", "cluster"}),
        ("report runs", {"learn"}),
        ("bench learner", {"learn", "peers"}),
        ("test -k x", {"train", "learn", "cluster", "dev"}),
    ],
)
def test_training_libraries_wait_until_they_are_needed(command, groups):
    assert groups_needed(command.split()) == groups


def test_a_sourced_jazzy_is_used_and_another_distribution_refused(tmp_path, monkeypatch):
    (tmp_path / "share" / "rclpy").mkdir(parents=True)
    (tmp_path / "setup.sh").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/an/overlay:{tmp_path}")
    assert layout.find_layout().ros == tmp_path
    monkeypatch.setenv("ROS_DISTRO", "humble")
    with pytest.raises(SetupError, match="humble"):
        layout.find_layout()


def test_system_packages_that_cannot_be_installed_are_named_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(SetupError, match=r"^[^\n]*apt-get install g\+\+`\.$"):
        system.install_build_tools(Path(sys.executable))


def test_the_printed_environment_is_enough_and_stays_on_this_machine(tmp_path):
    check = "import os, cell_interfaces.msg; print(os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'])"
    script = f'eval "$("$0" env)" && python -c "{check}"'
    env = {
        name: os.environ[name] for name in ("PATH", "HOME", "XDG_CACHE_HOME") if name in os.environ
    }
    if ros := layout.find_layout().ros:
        script = f'. "{ros}/setup.sh" && {script}'
    env["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    output = subprocess.check_output(
        ["sh", "-c", script, layout.ROOT / "cell"], env=env, cwd=tmp_path
    )
    assert output == b"LOCALHOST\n"


@pytest.mark.parametrize("lock", sorted(layout.LOCKS.iterdir()), ids=lambda path: path.name)
def test_locks_pin_every_package_by_hash_and_name_no_host(lock):
    for entry in lock.read_text().replace("\\\n", "").splitlines():
        assert re.fullmatch(r"[\w.-]+==[^/]+ --hash=sha256:\w{64}", entry)


def test_the_environment_is_remade_when_ros_gains_a_package_of_compat(tmp_path):
    installed = layout.Layout(tmp_path / "state", tmp_path / "ros")
    before = _environment_step(installed).digest
    (tmp_path / "ros/share/control_msgs").mkdir(parents=True)
    assert _environment_step(installed).digest != before


def test_a_python_that_is_too_new_looks_for_one_that_works(tmp_path, monkeypatch):
    no_ros = layout.Layout(tmp_path, None)
    monkeypatch.setattr(layout.sys, "version_info", (3, 15))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "python3.14").symlink_to("/bin/false")  # a version manager's idle shim
    with pytest.raises(SetupError, match=r"Install Python 3\.14"):
        layout.base_python(no_ros)
    (tmp_path / "python3.13").symlink_to(sys.executable)
    assert layout.base_python(no_ros) == Path(sys.executable).resolve()
