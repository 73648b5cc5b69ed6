"""The choice between the two planners."""

from collections.abc import Iterator
from contextlib import contextmanager

from cell_core.config import CellConfig
from cell_motion.planner import BuiltInPlanner, Planner


@contextmanager
def open_planner(name: str, config: CellConfig) -> Iterator[Planner]:
    yield BuiltInPlanner()
