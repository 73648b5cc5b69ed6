"""The choice between the two planners."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_motion.moveit.installation import check_installed
from cell_motion.moveit.planner import MoveItPlanner
from cell_motion.planner import BuiltInPlanner, Planner

PLANNERS = ("builtin", "moveit")


def check_planner(name: str) -> None:
    """Raise `UserError` if this planner cannot be used here. It loads and starts nothing."""
    if name not in PLANNERS:
        raise UserError(f"There is no planner '{name}'. Choose {' or '.join(PLANNERS)}.")
    if name == "moveit":
        check_installed()


@contextmanager
def open_planner(name: str, config: CellConfig) -> Iterator[Planner]:
    check_planner(name)
    if name == "builtin":
        yield BuiltInPlanner()
    else:
        with closing(MoveItPlanner(config)) as planner:
            yield planner
