"""Makes environments by id, and knows which package holds each benchmark task."""

import contextlib
import io
from typing import Any

import gymnasium
import numpy as np

from cell_core.errors import UserError
from cell_learn.recipe import EnvironmentSettings
from cell_learn.recipe_files import import_named

AnyEnv = gymnasium.Env[Any, Any]

MAZES = {
    "Wall": ("#######", "#rr.gg#", "#rr#gg#", "#rr#gg#", "#rr#gg#", "#rr.gg#", "#######"),
    "S": ("#######", "#r#..g#", "#r#.#g#", "#r#.#g#", "#r#.#g#", "#r..#g#", "#######"),
}
"""Cells of 1 m: # is a wall, r a possible start and g a possible goal."""


def point_maze(layout: str, **options: Any) -> AnyEnv:
    from gymnasium_robotics.envs.maze.point_maze import PointMazeEnv

    cells = [[{"#": 1, ".": 0}.get(cell, cell) for cell in row] for row in MAZES[layout]]
    maze: AnyEnv = PointMazeEnv(cells, continuing_task=False, **options)
    return maze


for _name in MAZES:
    gymnasium.register(
        f"cell/PointMaze{_name}-v0",
        f"{__name__}:point_maze",
        max_episode_steps=500,
        kwargs={"layout": _name},
    )
gymnasium.register(
    "cell/PointReach-v0", "cell_learn.environments.reach:point_reach", max_episode_steps=20
)
# 30 checkpoints, with the default patience of 10 steps for each.
gymnasium.register(
    "cell/WireLoop-v0", "cell_learn.environments.wire_loop.game:WireLoop", max_episode_steps=300
)
for _name in ("Assembly", "Disassembly"):
    gymnasium.register(
        f"cell/{_name}-v0", f"cell_learn.assembly.environments:{_name}", max_episode_steps=120
    )
for _task, _name, _steps in (
    ("PickAndPlace", "Wall", 50),
    ("PickAndPlace", "Table", 50),
    ("Push", "Gap", 100),
    ("Push", "Gate", 100),
):
    gymnasium.register(
        f"cell/Fetch{_task}{_name}-v0",
        f"cell_learn.environments.fetch.variations:{_name}",
        max_episode_steps=_steps,
    )


class PandaHooks(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Tells HER when a panda-gym task ends, and lets the curriculum narrow its starts."""

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self._task = env.get_wrapper_attr("task")
        self._ranges = {
            name: (getattr(self._task, f"{name}_low"), getattr(self._task, f"{name}_high"))
            for name in ("goal_range", "obj_range")
            if hasattr(self._task, f"{name}_low")
        }

    def compute_terminated(self, achieved: Any, desired: Any, info: Any) -> bool:
        return bool(self._task.is_success(achieved, desired))

    def set_spread(self, spread: float) -> None:
        for name, (low, high) in self._ranges.items():
            margin = (1 - spread) * np.subtract(high, low) / 2
            setattr(self._task, f"{name}_low", low + margin)
            setattr(self._task, f"{name}_high", high - margin)


def make(settings: EnvironmentSettings) -> AnyEnv:
    name = settings.id
    if name.startswith("Panda"):
        name = f"panda_gym:{name}"
    elif name.startswith(("Fetch", "PointMaze", "AntMaze", "cell/PointMaze", "cell/Fetch")):
        # On import it prints a notice about tasks that are not used here.
        with contextlib.redirect_stderr(io.StringIO()):
            import_named("gymnasium_robotics:__name__")
    try:
        env = gymnasium.make(name, settings.max_steps, disable_env_checker=True, **settings.options)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise UserError(
            f"Cannot make the environment {settings.id}: {str(error).rstrip('.')}. "
            "Check environment.id and environment.options."
        ) from error
    if type(env.unwrapped).__module__.startswith("panda_gym."):
        env = PandaHooks(env)
    for wrapper in settings.wrappers:
        wrap = import_named(wrapper)
        if not (callable(wrap) and isinstance(env := wrap(env), gymnasium.Env)):
            raise UserError(f"The wrapper {wrapper} must take an environment and return one.")
    return env
