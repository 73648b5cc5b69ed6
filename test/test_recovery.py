"""Nodes are killed under a running pick. docs/recovery.md says what must follow."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from std_srvs.srv import Trigger

from cell.bench.judge import seating
from cell_core.errors import Code
from cell_core.slots import slots_of
from cell_interfaces.msg import Audit, Segment, State
from cell_interfaces.srv import Grasp, InjectFault
from cell_ros import qos, topics
from cell_ros.calls import Service, wait_until
from cell_ros.latest import Latest
from cell_ros.lives import restarts, watch_started
from cell_sim.truth import read_truth

PATIENCE = 120


def kill(name):
    (process,) = (
        child
        for child in psutil.Process().children(recursive=True)
        if child.status() != psutil.STATUS_ZOMBIE
        and any(word.endswith(f"/{name}") for word in child.cmdline()[:2])
    )
    process.kill()


def test_work_resumes_or_stops_with_a_reason(simulated_cell):
    client, state, audit = simulated_cell.client, Latest(), Latest()
    client.create_subscription(State, topics.STATE, state.keep, qos.LATCHED)
    client.create_subscription(Audit, topics.AUDIT, audit.keep, qos.LATCHED)
    grasp, started = Service(client, Grasp, topics.GRASP), watch_started(client)

    triggers = {name: Service(client, Trigger, name) for name in (topics.RESET, topics.RELEASE)}
    inject = Service(client, InjectFault, topics.INJECT_FAULT)

    def trigger(name):
        return triggers[name].call(Trigger.Request(), PATIENCE)

    def ask(request_id=""):
        return grasp.call(Grasp.Request(request_id=request_id), PATIENCE)

    def cut_short(node, phase, request_id=""):
        with ThreadPoolExecutor(1) as thread:
            asked = thread.submit(ask, request_id)
            wait_until(lambda: state.message and state.message.phase == phase, PATIENCE, phase)
            kill(node)
        wait_until(lambda: restarts(started, node), PATIENCE, f"{node} did not come back.")
        return asked

    assert cut_short("detection", "looking").result().success

    assert cut_short("motion", "carrying").result().code == Code.INTERRUPTED
    wait_until(lambda: state.message.fault_code, PATIENCE, "Nothing was latched.")
    assert ask().code == Code.INTERRUPTED
    wait_until(lambda: trigger(topics.RESET).success, PATIENCE, "No reset.")
    assert state.message.holding
    assert ask().success

    # As after a power cut, the new node has only its records and the fingers to go by.
    assert cut_short("grasping", "carrying", "once").exception()
    wait_until(lambda: state.message.code == Code.HOLDING, PATIENCE, "The part went unnoticed.")
    assert (state.message.phase, bool(state.message.holding)) == ("idle", True)
    assert ask("once").code == Code.INTERRUPTED
    wait_until(lambda: simulated_cell.truth()["at_rest"], PATIENCE, "The arm went on moving.")
    assert ask().code == Code.HOLDING
    take = InjectFault.Request(kind="take_part")
    assert inject.call(take, PATIENCE).code == Code.OK
    assert trigger(topics.RELEASE).success
    assert ask().success
    assert audit.message.commands > 0
    assert audit.message.reasons == []


def bench(*words):
    run = subprocess.run(["cell", "bench", *words, "--json"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_a_short_soak_accounts_for_every_request():
    figures = bench("soak", "--minutes", "0.1", "--seed", "1000")
    assert figures["picks"] >= 3
    assert figures["faults"]["policy killed in mid-game"] == 1
    assert not [each for each in figures["not_recovered"] if each.startswith("policy")]
    assert figures["picks_missing_from_log"] == figures["requests_unanswered"] == 0
    assert figures["unsafe_commands"] == 0 < figures["commands"]


def test_the_stop_benchmark_sees_the_arm_brake_under_load():
    figures = bench("stop", "--stops", "3", "--seed", "1000")
    assert figures["stops"] == 3
    assert figures["unsafe_commands"] == 0


def test_no_unknown_object_is_approached():
    figures = bench("strangers", "--scenes", "5", "--seed", "1000")
    assert (figures["grasped"], sum(figures["answers"].values())) == (0, 5)


@pytest.mark.cell(config="assembly", seed=1_000_000)
def test_an_insertion_outlives_its_policy_node(simulated_cell):
    client, bringup, state, audit = (
        simulated_cell.client,
        simulated_cell.bringup,
        Latest(),
        Latest(),
    )
    client.create_subscription(State, topics.STATE, state.keep, qos.LATCHED)
    client.create_subscription(Audit, topics.AUDIT, audit.keep, qos.LATCHED)
    grasp, started = Service(client, Grasp, topics.GRASP), watch_started(client)
    sent = Latest()
    client.create_subscription(Segment, topics.SEGMENTS, sent.keep, qos.SEGMENTS)

    def ask():
        return grasp.call(Grasp.Request(part="cleat"), PATIENCE)

    with ThreadPoolExecutor(1) as thread:
        asked = thread.submit(ask)
        wait_until(lambda: sent.message, PATIENCE, "No segment was sent.")
        kill("policy")
    assert asked.result().code == Code.INTERRUPTED
    wait_until(lambda: restarts(started, "policy"), PATIENCE, "It did not come back.")
    wait_until(lambda: read_truth(bringup.truth).at_rest, PATIENCE, "The arm did not stop.")
    assert (state.message.holding, state.message.fault_code) == ("cleat", 0)

    assert (answer := ask()).success, answer.message
    wait_until(lambda: read_truth(bringup.truth).at_rest, PATIENCE, "Never at rest.")
    truth = read_truth(bringup.truth)
    (cleat,) = (each for each in truth.parts if each.name == "cleat")
    assert seating(bringup.bundle.parts["cleat"], cleat, slots_of(bringup.cell)["hook/1"], 0)[1]
    assert not truth.collisions
    assert audit.message.unsafe == 0
