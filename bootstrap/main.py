"""Decides what a command needs, prepares that, and hands over to it."""

import os
import platform
import shlex
import signal
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from bootstrap import packages, workspace
from bootstrap.layout import ROOT, Layout, find_layout
from bootstrap.steps import SetupError, Step, complete, digest, say
from bootstrap.variables import variables

OPTIONAL_GROUPS = {
    "render": "the renderer",
    "train": "the training libraries",
    "learn": "the reinforcement-learning libraries",
    "cluster": "Ray",
    "peers": "the learners to compare with",
    "dev": "the test tools",
}


def main(arguments: list[str]) -> int:
    try:
        return _dispatch(find_layout(), arguments)
    except (SetupError, OSError) as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def groups_needed(arguments: list[str]) -> set[str]:
    """Beyond those that run the cell."""
    if {"-h", "--help"} & set(arguments):
        return set()
    match arguments:
        case ["test", *_]:
            return {"train", "learn", "cluster", "dev"}
        case ["teach" | "adapt", *_] | ["bench", "perception" | "teach", *_]:
            return {"train"}
        case ["evaluate", *rest] if "--pictures=0" in rest or ("--pictures", "0") in pairwise(rest):
            return set()
        case ["evaluate" | "generate", *_] | ["bench", "generate", *_]:
            return {"render"}
        case ["train", *rest] if any(word.partition("=")[0] == "--cluster" for word in rest):
            return {"learn", "cluster"}
        case ["train" | "report" | "assemble" | "attention" | "imitate" | "subgoals", *_]:
            return {"learn"}
        case ["bench", "assembly" | "wire-loop", *_]:
            return {"learn"}
        case ["bench", "learner", *_]:
            return {"learn", "peers"}
        case ["setup", *groups]:
            if unknown := set(groups) - set(OPTIONAL_GROUPS):
                known = ", ".join(OPTIONAL_GROUPS)
                raise SetupError(f"There is no group '{unknown.pop()}'. Choose from {known}.")
            return set(groups)
    return set()


def _dispatch(layout: Layout, arguments: list[str]) -> int:
    lock = layout.state / "lock"
    if arguments[:1] == ["lock"]:
        complete(lambda: [_environment_step(layout)], lock)
        packages.remake_locks(layout.uv, arguments[1:])
        return 0
    complete(partial(_plan, layout, groups_needed(arguments)), lock)
    env = variables(layout)
    match arguments:
        case ["setup", *_]:
            return 0
        case ["env"]:
            for name, value in env.items():
                if os.environ.get(name) != value:
                    print(f"export {name}={shlex.quote(value)}")
            return 0
        case ["exec"]:
            raise SetupError("Name a command, as in `./cell exec python`.")
        case ["exec", *command]:
            pass
        case _:
            command = [str(layout.install / "bin" / "cell"), *arguments]
    # Python ignores this signal, and a program that it starts would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        raise SetupError(f"Cannot run {command[0]}: {error.strerror}.") from error


def _environment_step(layout: Layout) -> Step:
    def create() -> None:
        if not layout.has_ros:
            say(
                f"ROS 2 has no wheels for {platform.machine()}. Install ROS 2 Jazzy to run the "
                "cell; commands that start no nodes work without it."
            )
        packages.create_environment(layout)

    # A virtual environment cannot be moved, and dies with the Python that it links to.
    stamp = layout.venv / "stamp"
    if not layout.python.exists():
        stamp.unlink(missing_ok=True)
    # A package of compat/ would go on hiding the whole one, if ROS gained that later.
    missing = workspace.missing_upstream_packages(layout)
    made_from = digest([packages.lock_file("installer")], layout, missing)
    return Step(stamp, made_from, f"making an environment in {layout.state}", create)


def _plan(layout: Layout, wanted: set[str]) -> list[Step]:
    stamps = layout.state / "stamps"
    steps = [_environment_step(layout)]

    def add(name: str, made_from: str, title: str, action: Callable[[], None]) -> None:
        steps.append(Step(stamps / name, made_from, title, action))

    groups = {"run": "the cell's libraries"}
    if layout.ros_from_wheels:
        groups["ros"] = "ROS 2 Jazzy"
    for group, contents in OPTIONAL_GROUPS.items():
        if group in wanted or (stamps / group).exists():
            groups[group] = contents
    for group, contents in groups.items():
        made_from = digest([packages.lock_file(group)])
        add(group, made_from, f"installing {contents}", partial(packages.install, layout, group))

    if layout.has_ros:
        made_from = digest([packages.lock_file("ros")])
        upstream = workspace.missing_upstream_packages(layout)
        for name, folders in (("upstream", upstream), ("interfaces", [workspace.INTERFACES])):
            made_from = digest(workspace.interface_sources(folders), made_from)
            if folders:
                title = f"compiling {', '.join(folder.name for folder in folders)}"
                add(name, made_from, title, partial(workspace.build_interfaces, layout, folders))

    made_from = digest(
        [folder / "setup.py" for folder in workspace.python_packages()],
        sorted(ROOT.glob("launch/*.py")),
    )
    add(
        "python", made_from, "linking the packages", partial(workspace.link_python_packages, layout)
    )
    return steps
