"""The wire loop through the ROS graph."""

import json
import subprocess
import time

import numpy as np
import pytest
from geometry_msgs.msg import PolygonStamped

from cell_core.errors import Code
from cell_interfaces.action import RunPolicy
from cell_interfaces.msg import Segment
from cell_interfaces.srv import InjectFault
from cell_ros import qos, topics
from cell_ros.calls import Action, Service, wait_until
from cell_sim.truth import read_truth

PATIENCE = 300


def cell(*words):
    done = subprocess.run(["cell", *words, "--json"], capture_output=True, text=True)
    return done.returncode, done.stderr, json.loads((done.stdout.splitlines() or ["{}"])[-1])


@pytest.mark.cell(task="wire_loop", seed=1002)
def test_after_a_cancel_and_a_frozen_camera_the_next_game_is_won(simulated_cell):
    client, truth = simulated_cell.client, simulated_cell.bringup.truth
    curves, segments, feedback = [], [], []
    client.create_subscription(PolygonStamped, topics.CURVES, curves.append, qos.RELIABLE)
    client.create_subscription(Segment, topics.SEGMENTS, segments.append, qos.SEGMENTS)
    assert set(cell("status")[2]["nodes"]) == {"simulator", "motion", "policy"}
    for command in ("grasp", "home"):
        assert "picks nothing" in cell(command)[1]

    goal = Action(client, RunPolicy, topics.RUN_POLICY).send(RunPolicy.Goal(), 30, feedback.append)
    wait_until(lambda: feedback and feedback[-1].segments >= 4, PATIENCE, "It never got under way.")
    goal.cancel()
    assert goal.wait(PATIENCE).result.code == Code.STOPPED
    wait_until(lambda: read_truth(truth).at_rest, PATIENCE, "The arm did not stop.")
    assert 0.05 < read_truth(truth).game.progress < 1
    end, waypoint = curves[-1].polygon.points[-1], segments[-1].poses[-1].position
    assert np.hypot(end.x - waypoint.x, end.y - waypoint.y) < 1e-6

    feedback.clear()
    goal = Action(client, RunPolicy, topics.RUN_POLICY).send(RunPolicy.Goal(), 30, feedback.append)
    wait_until(lambda: feedback and feedback[-1].segments >= 3, PATIENCE, "It never got under way.")
    freeze = InjectFault.Request(kind="frozen_images", seconds=1.5)
    Service(client, InjectFault, topics.INJECT_FAULT).call(freeze, 30)
    assert "frozen" in goal.wait(PATIENCE).result.message
    time.sleep(3)

    status, errors, _ = cell("play")
    assert status == 0, errors
    wait_until(lambda: read_truth(truth).at_rest, PATIENCE, "The arm did not stop.")
    assert read_truth(truth).game.arrived
    assert not read_truth(truth).collisions


def test_the_benchmark_scores_the_shipped_policy():
    status, errors, figures = cell("bench", "wire-loop", "--episodes", "5", "--seed", "1000")
    assert status == 0, errors
    assert (figures["episodes"], figures["successes"], figures["stops"]) == (5, 5, 0)
    assert figures["mean_speed_ratio"] > 0.9
    assert figures["decision_ms_p99"] > 0
