"""What an operator does in a shift, through the commands, against the whole simulated cell."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from cell.remote import RemoteCell
from cell.running import running_setup
from cell_core.bundle import DETECTOR, MANIFEST, ORIENTATION
from cell_core.errors import Code, Failure
from cell_core.photos import read_photo
from cell_geometry.kinematics import Kinematics
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.latest import Latest
from cell_sim.truth import read_truth
from cell_teach.labels.files import find_photos

pytestmark = pytest.mark.cell(seed=1_000_000)
PATIENCE = 90
EXAMPLE = Path(__file__).parents[1] / "examples" / "in_order.py"


@pytest.fixture
def more_arguments(tmp_path):
    return {"records": tmp_path / "records"}


def run(*arguments, typed=""):
    return subprocess.run(
        ["cell", *map(str, arguments)],
        input=typed,
        text=True,
        capture_output=True,
        timeout=PATIENCE,
    )


def answer(*arguments, typed=""):
    done = run(*arguments, "--json", typed=typed)
    assert done.stdout, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def code_of(call, *arguments):
    with pytest.raises(Failure) as failure:
        call(*arguments)
    return failure.value.code


def wait_for_phase(remote, phase, request):
    wait_until(lambda: request.done() or remote.state().phase == phase, PATIENCE, f"Not {phase}.")
    assert not request.done(), request.result()


class Body:
    """The arm and the fingers as their drivers report them, which a stop does not hide."""

    def __init__(self, cell):
        self._config, self._truth, self._latest = cell.bringup.cell, cell.bringup.truth, Latest()
        cell.client.create_subscription(
            JointState, topics.JOINT_STATES, self._latest.keep, qos.SAMPLES
        )

    def wait_for_motion(self):
        latest = self._latest
        wait_until(
            lambda: latest.message and np.abs(latest.message.velocity).max() > 0.15, PATIENCE, ""
        )

    def at_rest(self):
        """The arm's joints, then the fingers'."""
        wait_until(lambda: read_truth(self._truth).at_rest, PATIENCE, "Never at rest.")
        wait_until(lambda: self._latest.message, PATIENCE, "No joint states.")
        positions = dict(zip(self._latest.message.name, self._latest.message.position, strict=True))
        arm = [positions.pop(name) for name in self._config.arm.joints]
        return np.array([*arm, *positions.values()])

    def tool(self):
        return Kinematics(self._config).tool_pose(self.at_rest()[:6])[:3, 3]

    def height_of(self, name):
        parts = read_truth(self._truth).parts
        return next(part for part in parts if part.name == name).world_from_mesh[2, 3]


def test_a_changeover_a_sequence_and_their_records(simulated_cell, tmp_path):
    cell, remote = simulated_cell, RemoteCell(simulated_cell.client)
    nodes = answer("status")["nodes"]
    assert set(cell.processes) <= set(nodes)
    wait_until(lambda: {each.level for each in remote.health().values()} == {"ok"}, PATIENCE, "")

    # A follower that refuses a bundle leaves every node with the old one.
    renamed, formula = shutil.copytree(cell.bringup.parts, tmp_path / "renamed"), "=1+1"
    manifest = json.loads((renamed / MANIFEST).read_text())
    next(part for part in manifest["parts"] if part["name"] == "cleat")["name"] = formula
    (renamed / MANIFEST).write_text(json.dumps(manifest))
    for name in (DETECTOR, ORIENTATION, MANIFEST):
        damaged = shutil.copytree(renamed, tmp_path / f"bad {name}")
        (damaged / name).write_bytes(b"cut short")
        with pytest.raises(Failure, match=f"bad {name}.*old bundle is still running") as refusal:
            remote.load_bundle(damaged)
        assert refusal.value.code == Code.BAD_BUNDLE
    assert remote.state().bundle == str(cell.bringup.parts)
    assert "cleat" in {found.part for found in remote.locate()}

    assert formula in answer("load", renamed)["message"]
    assert running_setup(cell.client).parts == renamed
    assert code_of(remote.grasp, "cleat") == Code.UNKNOWN_PART
    first = answer("grasp", formula, "--request-id=order 1")
    assert (first["part"], first["slot"]) == (formula, "a")
    assert answer("grasp", formula, "--request-id=order 1") == first
    assert code_of(remote.grasp, formula) == Code.NONE_SEEN

    example = subprocess.run([sys.executable, EXAMPLE], capture_output=True, timeout=2 * PATIENCE)
    assert example.returncode == 0, example.stderr
    lines = [line for line in example.stdout.decode().splitlines() if " is on " in line]
    assert lines == ["bracket is on b", "clamp is on c", "flange is on d"]

    table, frames = tmp_path / "picks.csv", tmp_path / "frames"
    exported = answer("log", "--csv", table, "--frames", frames)
    assert (exported["attempts"], exported["successes"]) == (4, 4)
    with table.open(encoding="utf-8-sig", newline="") as file:
        placed, absent, *_ = csv.DictReader(file)
    assert (placed["part"], placed["request_id"]) == (f"'{formula}", "order 1")
    assert (absent["result"], absent["bundle"]) == ("NONE_SEEN", str(renamed))
    camera = cell.bringup.cell.camera
    assert read_photo(find_photos(frames)[0]).shape == (camera.height, camera.width, 3)

    cell.stop()
    replay = answer("replay", absent["number"], "--records", cell.bringup.records)
    then, now = replay["then"], replay["now"]
    assert (then["code"], now["code"]) == (Code.NONE_SEEN, Code.NONE_SEEN)
    assert len(then["parts"]) >= 3
    assert now["parts"] == [pytest.approx(each, abs=1e-4) for each in then["parts"]]


def test_recovery_by_hand_and_a_restart_under_a_waiting_command(simulated_cell):
    cell, remote = simulated_cell, RemoteCell(simulated_cell.client)
    body = Body(cell)
    lying = body.height_of("flange")
    with ThreadPoolExecutor() as pool:
        request = pool.submit(code_of, remote.grasp, "flange")
        wait_for_phase(remote, "carrying", request)
        body.wait_for_motion()
        remote.stop()
        assert request.result() == Code.STOPPED
    stopped = body.at_rest()
    assert code_of(remote.home) == code_of(remote.retreat, 0.02, True) == Code.STOPPED
    status = run("status").stdout
    assert "Holding: flange" in status
    assert "Node motion (warning): The arm was stopped." in status

    # Neither a reset nor a retreat that is not confirmed moves or lets go.
    remote.reset()
    assert code_of(remote.load_bundle, cell.bringup.parts) == Code.HOLDING
    for typed in ("", "no\n"):
        refused = run("retreat", "--mm=20", typed=typed)
        assert (refused.returncode, "by 20 mm" in refused.stderr) == (2, True)
    np.testing.assert_allclose(body.at_rest(), stopped, atol=1e-3)

    start, held_at = body.tool(), body.height_of("flange")
    assert answer("retreat", "--mm=20", typed="yes\n")["success"]
    np.testing.assert_allclose(body.tool() - start, [0, 0, 0.02], atol=1e-3)
    assert body.height_of("flange") == pytest.approx(held_at + 0.02, abs=3e-3)

    with subprocess.Popen(["cell", "home"]) as homing:
        body.wait_for_motion()
        homing.send_signal(signal.SIGINT)
    wait_until(lambda: remote.state().fault, PATIENCE, "Ctrl-C did not stop the arm.")
    body.at_rest()
    remote.reset()
    assert answer("home")["success"]
    home = body.at_rest()[:6]
    np.testing.assert_allclose(home, cell.bringup.cell.arm.home, atol=1e-3)
    assert body.height_of("flange") > lying + 0.1

    assert answer("release")["success"]
    np.testing.assert_allclose(body.at_rest()[:6], home, atol=1e-3)
    wait_until(lambda: body.height_of("flange") < lying + 0.05, PATIENCE, "It did not let go.")
    assert not remote.state().holding

    # The command asks the new node, which knows that the request has run.
    with ThreadPoolExecutor() as pool:
        request = pool.submit(answer, "clear")
        wait_for_phase(remote, "reaching", request)
        cell.processes["grasping"].kill()
        killed = time.monotonic()
        assert request.result()["code"] == Code.INTERRUPTED
    assert time.monotonic() - killed < 60
    picks = answer("log")["picks"]
    assert [pick["code"] for pick in picks] == [Code.STOPPED, Code.INTERRUPTED]
