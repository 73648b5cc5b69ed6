"""The real moveit_py as the planner, judged by the cell's own collision code."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest

from cell_core.config import load_config
from cell_core.errors import Code, Failure, UserError
from cell_core.moves import TABLE, Block, Move
from cell_core.poses import from_rpy, planar
from cell_core.slots import slots_of
from cell_motion.moveit import process
from cell_motion.moveit.planner import MoveItPlanner
from cell_motion.moveit.settings import SETTINGS_FILE
from cell_motion.planner import BuiltInPlanner, find_obstruction
from cell_motion.route import Line, Route, goal_posture, standing
from cell_motion.scene import Layout, Scene

pytestmark = pytest.mark.skipif(not find_spec("moveit"), reason="moveit_py is not installed")

CONFIGS = Path(__file__).parents[3] / "config"
PATIENCE = 60
POST = Block("post", planar(0.62, 0.0, 0.3, 0), np.array([0.1, 0.03, 0.6]))
SEALING_WALL = Block("wall", planar(0.7, 0.0, 0.8, 0), np.array([0.8, 0.002, 1.6]))
HELD = Block("part", planar(0, 0, -0.013, 0), np.full(3, 0.03))


def carry_on():
    pass


def settings_with(folder, **changes):
    lines = SETTINGS_FILE.read_text().splitlines()
    for key, value in changes.items():
        lines = [
            f"{line.split(key)[0]}{key}: {value}" if line.strip().startswith(f"{key}:") else line
            for line in lines
        ]
    (file := folder / "planning.yaml").write_text("\n".join(lines))
    return file


def refusal(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Cell:
    def __init__(self, config, settings, down):
        self.config, self.layout, self._down = config, Layout(config), down
        self._others = psutil.Process().children()
        self.planner = MoveItPlanner(config, settings)

    def close(self):
        self.planner.close()

    @property
    def child(self):
        (child,) = (each for each in psutil.Process().children() if each not in self._others)
        return child

    def posture(self, x, y, z):
        return goal_posture(self.layout, self._down(x, y, z, -1.5), np.array(self.config.arm.home))

    def query(self, x=0.58, z=0.1, **move):
        """From one side of the arm to the other."""
        ends = self.posture(x, 0.22, z), self.posture(x, -0.22, z)
        return Scene(self.layout, Move(ends[1], **move)), *ends


@pytest.fixture(scope="module", params=["fixed_camera", "wrist_camera", "fr3"])
def cell(request, tmp_path_factory, down):
    settings = settings_with(tmp_path_factory.mktemp("moveit"), planning_time=PATIENCE, attempts=1)
    with closing(Cell(load_config(CONFIGS / f"{request.param}.yaml"), settings, down)) as cell:
        yield cell


@pytest.fixture
def fresh(config, down):
    with closing(Cell(config, SETTINGS_FILE, down)) as cell:
        yield cell


def test_a_free_way_is_taken_directly(cell):
    scene, *ends = cell.query()
    assert np.array_equal(cell.planner.plan(scene, *ends, carry_on), ends)


def test_ompl_goes_round_a_post_and_the_gate_lets_it_pass(cell, make_rig):
    scene, start, goal = cell.query(seen=(POST,), held=HELD, gap=0.04)
    assert "'post'" in find_obstruction(scene, [start, goal])
    path = np.array(cell.planner.plan(scene, start, goal, carry_on))
    assert np.array_equal(path[[0, -1]], [start, goal])
    assert find_obstruction(scene, path) is None

    rig = make_rig(cell.config, planner=cell.planner)
    rig.controller.place(start)
    rig.motion.move(Move(goal, 0.02, 0.02, seen=(POST,), held=HELD))
    assert rig.motion.joints() == pytest.approx(goal, abs=1e-3)


def test_the_held_part_is_lifted_over_what_the_fingers_clear(cell):
    kerb = Block("kerb", planar(0.5, 0.0, 0.03, 0), np.array([0.5, 0.01, 0.06]))
    rod = Block("rod", planar(0, 0, 0.03, 0), np.array([0.01, 0.01, 0.08]))
    assert len(cell.planner.plan(*cell.query(seen=(kerb,)), carry_on)) == 2
    scene, *ends = cell.query(seen=(kerb,), held=rod)
    path = cell.planner.plan(scene, *ends, carry_on)
    assert len(path) > 2
    assert find_obstruction(scene, path) is None


def test_a_search_starts_close_beside_something(cell):
    start = cell.query()[1]
    crumb = Block("crumb", planar(0.58, 0.22, 0.084, 0), np.array([0.1, 0.1, 0.02]))
    scene, _, goal = cell.query(seen=(POST, crumb))
    assert scene.collision(start[None], 0.007).other == "crumb"
    assert find_obstruction(scene, cell.planner.plan(scene, start, goal, carry_on)) is None


def verdict(planner, scene, posture, contacts=()):
    """On a straight section that stays in one posture."""
    route = Route(Line(posture[None], 0.001), standing(posture))
    try:
        planner.check_straights(scene, route, contacts, carry_on)
    except Failure as failure:
        return failure.message
    return None


def test_moveit_and_the_cell_find_the_same_collisions(cell):
    rng, kinematics, verdicts = np.random.default_rng(5), cell.layout.kinematics, []
    for _ in range(150):
        posture = cell.config.arm.home + rng.normal(
            0, rng.choice([0.2, 1.2]), len(kinematics.lower)
        )
        posture = np.clip(posture, kinematics.lower, kinematics.upper)
        near = kinematics.tool_pose(posture) @ from_rpy(rng.normal(0, 0.04, 3), rng.normal(0, 2, 3))
        move = Move(
            posture,
            gap=rng.uniform(0, cell.config.tool.stroke),
            seen=(Block("thing", near, rng.uniform(0.005, 0.05, 3)),),
            held=HELD if rng.random() < 0.5 else None,
            contacts=("thing",) if rng.random() < 0.3 else (),
        )
        scene = Scene(cell.layout, move)
        planners = cell.planner, BuiltInPlanner()
        verdicts.append([bool(verdict(each, scene, posture, move.contacts)) for each in planners])
    theirs, ours = np.transpose(verdicts)
    assert np.array_equal(theirs, ours)
    assert 0.2 < ours.mean() < 0.8


@pytest.mark.parametrize(("depth", "refused"), [(0.0027, False), (0.0033, True)])
@pytest.mark.parametrize("fixture", [TABLE, "a"])
def test_a_permitted_contact_is_a_touch_and_no_more(cell, fixture, depth, refused):
    x, y, z = (0.45, -0.2, 0.0) if fixture == TABLE else slots_of(cell.config)[fixture].frame[:3, 3]
    rod = Block("rod", planar(0, 0, 0, 0), np.array([0.01, 0.01, 0.04]))
    posture = cell.posture(x, y, z + 0.02 - depth)
    scene = Scene(cell.layout, Move(posture, held=rod))
    hit = f"The arm cannot leave: the held part would hit '{fixture}'."
    assert verdict(cell.planner, scene, posture) == hit
    assert verdict(cell.planner, scene, posture, [fixture]) == (hit if refused else None)


def test_a_blocked_straight_is_refused_and_never_planned_round(cell, make_rig, down):
    # It has the name of one of the robot's links, which must not confuse MoveIt.
    lid = Block("left_finger", planar(0.45, -0.1, 0.03, 0), np.array([0.1, 0.1, 0.002]))
    move = Move(down(0.45, -0.1, 0.01, -1.5), approach=0.08, gap=0.04, seen=(lid,))
    rig = make_rig(cell.config, planner=cell.planner)
    for failure in (refusal(rig.motion.move, move), refusal(rig.motion.check, [move])):
        assert failure.code == Code.BLOCKED
        assert "reach the goal" in failure.message
        assert "'left_finger'" in failure.message
    assert rig.controller.sent == []
    rig.motion.move(replace(move, contacts=(lid.name,)))
    assert len(rig.controller.sent) == 1


def test_the_way_round_keeps_to_the_workspace(config, down, tmp_path):
    space = config.workspace.model_copy(update={"x": (0.4, 0.85), "z": (0.0, 0.15)})
    low = config.model_copy(update={"workspace": space})
    settings = settings_with(tmp_path, planning_time=PATIENCE, attempts=1)
    with closing(Cell(low, settings, down)) as cell:
        scene, *ends = cell.query(seen=(POST,))
        assert find_obstruction(scene, cell.planner.plan(scene, *ends, carry_on)) is None


def test_no_way_round_is_blocked(config, down, tmp_path):
    space = config.workspace.model_copy(update={"x": (0.4, 0.85)})
    narrow = config.model_copy(update={"workspace": space})
    with closing(Cell(narrow, settings_with(tmp_path, planning_time=1), down)) as cell:
        failure = refusal(cell.planner.plan, *cell.query(seen=(SEALING_WALL,)), carry_on)
    assert failure.code == Code.BLOCKED
    assert "'wall', and MoveIt found no way round" in failure.message


def test_a_planner_that_ompl_lacks_is_refused_at_the_start(config, tmp_path):
    children = psutil.Process().children()
    with pytest.raises(UserError, match=r"planning\.yaml.*geometric::Magic"):
        MoveItPlanner(config, settings_with(tmp_path, type="geometric::Magic"))
    assert psutil.Process().children() == children


def test_a_child_that_died_while_idle_is_replaced(fresh):
    child = fresh.child
    child.kill()
    wait_until(lambda: has_ended(child) and child.num_threads() == 1)
    # The thread that asks ends before the next query, as that of a goal does.
    with ThreadPoolExecutor() as pool:
        assert len(pool.submit(fresh.planner.plan, *fresh.query(), carry_on).result()) == 2
    child = fresh.child
    assert len(fresh.planner.plan(*fresh.query(), carry_on)) == 2
    assert fresh.child == child


def test_a_crash_fails_one_goal_and_moves_nothing(fresh, make_rig, down):
    rig, move = make_rig(fresh.config, planner=fresh.planner), Move(down(0.45, -0.1, 0.1))
    fresh.child.suspend()
    threading.Timer(1, fresh.child.kill).start()
    failure = refusal(rig.motion.move, move)
    assert (failure.code, rig.controller.sent) == (Code.INTERNAL, [])
    assert "MoveIt failed: its process ended (Killed)" in failure.message
    rig.motion.move(move)
    assert len(rig.controller.sent) == 1


def test_a_hung_child_is_killed_and_replaced(fresh, monkeypatch):
    child = fresh.child
    child.suspend()
    with monkeypatch.context() as patch:
        patch.setattr(process, "PATIENCE", 0.2)
        assert refusal(fresh.planner.plan, *fresh.query(), carry_on).code == Code.TIMEOUT
    assert not child.is_running()
    assert len(fresh.planner.plan(*fresh.query(), carry_on)) == 2


def test_a_stop_does_not_wait_for_an_answer_nor_leave_it_to_the_next_goal(fresh, make_rig, down):
    rig, child = make_rig(fresh.config, planner=fresh.planner), fresh.child
    lid = Block("lid", planar(0.45, -0.1, 0.03, 0), np.array([0.1, 0.1, 0.002]))
    move = Move(down(0.45, -0.1, 0.01), approach=0.08, seen=(lid,))
    child.suspend()
    threading.Timer(0.5, rig.motion.stop).start()
    assert refusal(rig.motion.move, move).code == Code.STOPPED
    assert child.status() == psutil.STATUS_STOPPED
    child.resume()
    rig.motion.reset()
    rig.motion.move(replace(move, seen=()))
    assert (len(rig.controller.sent), fresh.child) == (1, child)


def test_closing_ends_the_child_and_its_query(fresh):
    child = fresh.child
    child.suspend()
    threading.Timer(0.5, fresh.close).start()
    assert refusal(fresh.planner.plan, *fresh.query(), carry_on).code == Code.STOPPED
    assert not child.is_running()


def test_a_hung_child_does_not_outlive_a_killed_parent(config_path):
    program = f"""
from pathlib import Path
from cell_core.config import load_config
from cell_motion.planners import open_planner
with open_planner("moveit", load_config(Path({str(config_path)!r}))):
    input("ready\\n")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        assert parent.stdout.readline() == "ready\n"
        (child,) = psutil.Process(parent.pid).children()
        child.suspend()
        parent.kill()
    wait_until(lambda: has_ended(child))
