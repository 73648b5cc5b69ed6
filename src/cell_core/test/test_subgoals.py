import numpy as np
import pytest

from cell_core.subgoals import ACHIEVED, DESIRED, Hierarchy, Subgoals


class Over(Exception):
    pass


def nested_loops(rules, positions, offsets):
    """The algorithm as its authors give it. Returns each decision's frame, level and goal."""
    decisions, frame, goals = [], 0, {len(rules): (np.array([9.0]), True)}

    def reached(level):
        goal, is_hold = goals[level]
        return not is_hold and abs(positions[frame] - goal) <= rules[level].tolerance

    def run(level):
        nonlocal frame
        for _ in range(rules[level].horizon if level < len(rules) else len(positions)):
            decisions.append((frame, level, float(goals[level][0][0])))
            if level:
                offset = offsets[frame, level]
                goals[level - 1] = (
                    positions[frame] + offset,
                    abs(offset) <= rules[level - 1].tolerance,
                )
                run(level - 1)
            elif (frame := frame + 1) == len(positions):
                raise Over
            if any(map(reached, range(level, len(rules)))):
                return

    with pytest.raises(Over):
        run(len(rules))
    return decisions


@pytest.mark.parametrize("seed", range(20))
def test_levels_decide_as_in_nested_loops(seed):
    rng = np.random.default_rng(seed)
    rules = [Subgoals(horizon=int(n), tolerance=0.2) for n in rng.integers(1, 5, seed % 4)]
    positions, offsets = rng.random((60, 1)), rng.uniform(-1, 1, (60, 4))
    hierarchy, decisions = Hierarchy(rules), []
    for frame, position in enumerate(positions):

        def decide(level, seen, frame=frame):
            decisions.append((frame, level, float(seen[DESIRED][0])))
            return offsets[frame, level]

        action = hierarchy.act({ACHIEVED: position, DESIRED: np.array([9.0])}, decide)
        assert action == offsets[frame, 0]
    assert decisions == nested_loops(rules, positions, offsets)
