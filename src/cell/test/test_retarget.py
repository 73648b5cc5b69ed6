"""`cell retarget`: the files that it reads, and what it writes."""

import json
from pathlib import Path

import numpy as np
import pytest
from mcap_ros2.writer import Writer

from cell.cli import main
from cell.resources import config_for
from cell.retargeting.bags import read_bag
from cell.retargeting.curve import Curve
from cell.retargeting.table import read_table
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_geometry.kinematics import Kinematics

FR3 = load_config(config_for("fr3"))
NAMES = FR3.arm.joints
TIMES = np.arange(21) / 20
SWING = np.array([-0.3, -0.1, 0.1, 0.1, 0.1, 0.1, 0.3])
JOINTS = FR3.arm.home + np.outer(1 - np.cos(np.pi * TIMES), SWING / 2)
JOINT_STATE = f"\n{'=' * 80}\n".join(
    [
        "std_msgs/Header header\nstring[] name\nfloat64[] position",
        "MSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id",
        "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec",
    ]
)


def table(header=("time", *NAMES), columns=(TIMES, JOINTS), delimiter=","):
    rows = [[f"{value:.9f}" for value in row] for row in np.column_stack(columns)]
    return "".join(delimiter.join(row) + "\n" for row in [header, *rows])


def read(folder, text, degrees=False, rate=None):
    path = folder / "arm.csv"
    path.write_bytes(text.encode())
    return read_table(path, FR3.arm, degrees=degrees, rate=rate)


def assert_is_the_sample(recording):
    assert recording.times == pytest.approx(TIMES, abs=1e-6)
    assert recording.joints == pytest.approx(JOINTS, abs=1e-8)


SAVED = {
    "excel": "\ufeff" + table(delimiter=";").replace(".", ",").replace("\n", ";;\r\n") + ";;;\r\n",
    "title": "Trial 3, FR3\n\n" + table(delimiter="\t"),
    "reordered": table((*NAMES[::-1], "Time (s)"), (JOINTS[:, ::-1], TIMES + 1.7e9)),
    "plotjuggler": table(
        (
            "__time",
            *(f"/joint_states/left_{n}/{x}" for x in ("velocity", "position") for n in NAMES),
        ),
        (TIMES, 0 * JOINTS, JOINTS),
    ),
    "panda": table(
        ("t", "panda_finger_joint1", *(f"panda_joint{n}" for n in range(1, 8))),
        (TIMES, TIMES, JOINTS),
    ),
    "units": table(
        ("time_ms", *(f"q{n} [deg]" for n in range(7))), (TIMES * 1e3, np.degrees(JOINTS))
    ),
    "torques": table(
        ("cpu_time", "time", *(f"{x}{n}" for x in ("current_q", "tau_J") for n in range(7))),
        (TIMES / 10, TIMES, JOINTS, 0 * JOINTS),
    ),
    "repeated": table() + table().splitlines()[-1],
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    assert_is_the_sample(read(tmp_path, SAVED[name]))


def test_options_say_what_a_header_does_not(tmp_path):
    assert_is_the_sample(read(tmp_path, table(NAMES, [np.degrees(JOINTS)]), degrees=True, rate=20))


FAULTY = {
    "--degrees": table(columns=(TIMES, np.degrees(JOINTS))),
    "--rate": table(NAMES, [JOINTS]),
    "no header that names": table(("time", *NAMES[:6]), (TIMES, JOINTS[:, :6])),
    "could each be fr3_joint1": table(("t", *NAMES, "b_fr3_joint1"), (TIMES, JOINTS, TIMES)),
    "line 3, time: '#N/A' is not a number": table().replace("0.050000000", "#N/A", 1),
    "line 3: the time runs backwards": table().replace("0.050000000", "-1", 1),
    "line 2: there are 16 values for 8 columns": table().replace(".", ","),
    "line 23: there are 2 values": table() + "1.05,0.3",
    "enough digits": table(columns=(TIMES.round(), JOINTS)),
    "as in time_ms": table(columns=(TIMES * 1000, JOINTS)),
    "could each be the time": table(("a_time", "b_time", *NAMES), (TIMES, TIMES, JOINTS)),
    "names in columns": table(
        ("time", *(f"field.{x}{n}" for x in ("name", "position") for n in range(7))),
        (TIMES, JOINTS, JOINTS),
    ),
    "line 3: a joint moves by over half a turn": table(
        columns=([0, 1], [[*JOINTS[0, :6], 3], [*JOINTS[0, :6], -3]])
    ),
    "0 samples": table().splitlines()[0],
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_table_names_its_cause(tmp_path, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, FAULTY[cause])


def record(path, *topics):
    with path.open("wb") as file, Writer(file) as writer:
        schema = writer.register_msgdef("sensor_msgs/msg/JointState", JOINT_STATE)
        for topic in topics:
            for number, joints in enumerate(JOINTS.tolist()):
                seconds, nanoseconds = divmod(number * 50_000_000, 10**9)
                header = {"stamp": {"sec": 1_700_000_000 + seconds, "nanosec": nanoseconds}}
                for names, values in ((NAMES[::-1], joints[::-1]), (["fr3_finger_joint1"], [0.0])):
                    state = {"header": header, "name": list(names), "position": values}
                    writer.write_message(topic, schema, state, number, number)
    return path


def test_a_bag_gives_the_arm_without_the_gripper(tmp_path):
    bag = record(tmp_path / "two.mcap", "/joint_states", "/desired")
    assert_is_the_sample(read_bag(bag, [bag], FR3.arm, "joint_states"))
    with pytest.raises(UserError, match="--topic /joint_states or /desired"):
        read_bag(bag, [bag], FR3.arm, None)
    with pytest.raises(UserError, match="no joint states on /other"):
        read_bag(bag, [bag], FR3.arm, "/other")
    bag.write_bytes(bag.read_bytes()[:-200])
    with pytest.raises(UserError, match="damaged"):
        read_bag(bag, [bag], FR3.arm, None)


@pytest.fixture
def retarget(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("arm.csv").write_text(table())

    def run(recording, *options):
        status = main(["retarget", recording, "--from=panda", "--to=ur5e", "--json", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return run


def test_a_table_and_a_bag_give_the_same_path_for_the_tool(retarget, config):
    record(Path("arm.mcap"), "/joint_states")
    files = [retarget(name)[1]["file"] for name in ("arm.csv", "arm.mcap")]
    tables = [np.loadtxt(file, delimiter=",", skiprows=1) for file in files]
    rows, from_bag = (each[abs(each[:, -1:] - TIMES).argmin(axis=0)] for each in tables)
    assert np.diff(tables[0][:, 0]).max() < 0.0251
    assert files[0] != files[1]
    assert rows == pytest.approx(from_bag, abs=1e-4)
    assert rows[:, -1] == pytest.approx(TIMES)
    wanted = Kinematics(FR3).tool_pose(JOINTS)
    assert Kinematics(config).tool_pose(rows[:, 1:-1]) == pytest.approx(wanted, abs=1e-4)


def test_the_arm_stays_put_through_a_pause_in_the_recording(retarget, config):
    steady = FR3.arm.home + np.outer(TIMES, SWING / 2)
    rows = np.r_[TIMES, TIMES + 11], np.vstack([steady, steady + SWING / 2])
    Path("arm.csv").write_text(table(columns=rows))
    rows = np.loadtxt(retarget("arm.csv")[1]["file"], delimiter=",", skiprows=1)
    pause = np.interp([1.05, 10.95], rows[:, -1], rows[:, 0])
    postures = Curve(rows[:, 0], rows[:, 1:-1])(np.linspace(*pause, 500))
    paused = Kinematics(FR3).tool_pose(steady[-1])[:3, 3]
    assert np.abs(Kinematics(config).tool_pose(postures)[:, :3, 3] - paused).max() < 5e-4


def test_a_refusal_gives_its_reason_and_loses_nothing(retarget):
    Path("old.csv").write_text("kept")
    status, answer = retarget("arm.csv", "--shift", "0", "0", "2", "--out=old.csv", "--overwrite")
    assert (status, answer["reason"]) == (1, "workspace")
    assert "exists" in retarget("arm.csv", "--out=old.csv")[1]
    assert "recording itself" in retarget("arm.csv", "--out=arm.csv", "--overwrite")[1]
    assert (Path("old.csv").read_text(), Path("arm.csv").read_text()) == ("kept", table())


def test_smoothing_spares_a_noisy_recording_its_slowdown(retarget):
    times = np.arange(501) / 500
    noise = np.random.default_rng(0).normal(0, 4e-5, (len(times), 7))
    Path("arm.csv").write_text(table(columns=(times, Curve(TIMES, JOINTS)(times) + noise)))
    assert retarget("arm.csv")[1]["duration_s"] > 2
    assert retarget("arm.csv", "--smooth=0.2")[1]["duration_s"] < 1.1
