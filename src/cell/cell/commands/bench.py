"""`cell bench`: one benchmark. docs/results.md has the rules."""

import argparse
import itertools
import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cell.bringup import Bringup, read_arguments
from cell.commands import Result
from cell.commands._options import add_graph_options, between, picture_file
from cell.environment import CONFIG_FOLDER
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_core.errors import UserError

OPTIONS = ("task", "parts", "config", "calibration", "robot", "sim", "planner", "mode")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        choices=(
            "pick",
            "perception",
            "calibration",
            "generate",
            "teach",
            "learner",
            "wire-loop",
            "assembly",
            "cross-robot",
            "soak",
            "stop",
            "strangers",
        ),
    )
    add_graph_options(parser, *OPTIONS)
    parser.add_argument("--seed", type=between(int, 0, 2**40), default=0, help="of the scenes")
    parser.add_argument("--via", choices=("ros",), help="pick or play through the ROS graph")
    parser.add_argument("--out", type=Path, metavar="FILE", help="keeps a calibration or a plot")
    parser.add_argument(
        "--episodes",
        type=between(int, 1, 10**5),
        help="default: 300 a fixture, 200 wires, or 20 wires through ROS",
    )
    pick = parser.add_argument_group("pick")
    pick.add_argument("--attempts", type=between(int, 1, 10**6), default=300, help="default: 300")
    generate = parser.add_argument_group("generate and teach")
    generate.add_argument(
        "--images", type=between(int, 1, 10**5), default=800, help="for each; default: 800"
    )
    teach = parser.add_argument_group("teach")
    teach.add_argument(
        "--seconds", type=between(float, 1, 3600), default=60, help="for each; default: 60"
    )
    learner = parser.add_argument_group("learner")
    learner.add_argument(
        "--race", action="store_true", help="time each to 90%% success; takes hours"
    )
    wire = parser.add_argument_group("wire-loop")
    wire.add_argument("--policy", type=Path, metavar="DIR", help="default: the cell file's")
    wire.add_argument("--speed", type=between(float, 0.001, 0.5), help="m/s; default: the file's")
    wire.add_argument("--latency", type=between(float, 0, 2), default=0, help="seconds to add")
    wire.add_argument(
        "--slider", type=between(float, 0.05, 1), default=1, help="a UR's speed scaling, with --via"
    )
    wire.add_argument(
        "--study",
        choices=("agents", "perception", "rollout", "palette"),
        help="train and compare these, in place of scoring a policy",
    )
    assembly = parser.add_argument_group("assembly")
    assembly.add_argument(
        "--fixtures", nargs="+", choices=("lip", "hook", "stud", "bearing"), default=()
    )
    assembly.add_argument("--table", action="store_true", help="compare the ways to learn")
    cross_robot = parser.add_argument_group("cross-robot")
    cross_robot.add_argument(
        "--trajectories", type=between(int, 1, 10**6), default=1000, help="default: 1000"
    )
    soak = parser.add_argument_group("soak")
    soak.add_argument("--minutes", type=between(float, 0.1, 10**4), default=60, help="default: 60")
    stop = parser.add_argument_group("stop")
    stop.add_argument("--stops", type=between(int, 1, 10**5), default=100, help="default: 100")
    strangers = parser.add_argument_group("strangers")
    strangers.add_argument("--scenes", type=between(int, 1, 1000), default=500, help="default: 500")
    strangers.add_argument(
        "--untaught",
        type=Path,
        default=CONFIG_FOLDER / "tray_job" / "bundle",
        metavar="BUNDLE",
        help="its parts lie on the table too; default: the tray job's",
    )


def run(arguments: argparse.Namespace) -> Result:
    figures = _measure(arguments)
    lines = ["In simulation:", *(f"  {key}: {value}" for key, value in figures.items())]
    return Result("\n".join(lines), figures)


def _measure(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.name == "learner":
        from cell.bench import learner

        return (learner.race if arguments.race else learner.measure)(arguments.seed)
    if arguments.name == "assembly":
        from cell.bench import assembly

        measure = assembly.compare if arguments.table else assembly.measure
        return measure(arguments.seed, arguments.episodes or 300, arguments.fixtures)
    if arguments.name == "wire-loop":
        return _study(arguments) if arguments.study else _wire_loop(arguments)
    if arguments.name == "cross-robot":
        from cell.bench import cross_robot

        return cross_robot.measure(arguments.seed, arguments.trajectories)
    bringup = read_arguments(**{name: getattr(arguments, name) for name in OPTIONS})
    if bringup.cell.wire_loop and arguments.name != "soak":
        raise UserError(f"bench {arguments.name} needs a cell that picks. Name another cell file.")
    if arguments.name == "pick":
        return _pick(arguments, bringup)
    if arguments.name == "soak":
        from cell.bench.soak import run as soak

        return soak.measure(bringup, arguments.minutes, arguments.seed)
    if arguments.name == "stop":
        from cell.bench import stop

        return stop.measure(bringup, arguments.stops, arguments.seed)
    if arguments.name == "strangers":
        from cell.bench import strangers

        untaught = load_bundle(arguments.untaught).parts
        if known := untaught.keys() & bringup.bundle.parts.keys():
            raise UserError(f"--untaught must hold no taught part, but has '{min(known)}'.")
        return strangers.measure(bringup, untaught, arguments.scenes, arguments.seed)
    if arguments.name == "calibration":
        from cell.bench import calibration

        return calibration.measure(load_config(bringup.config), arguments.seed, arguments.out)
    parts = list(bringup.bundle.parts.values())
    if arguments.name == "teach":
        from cell.bench import teach

        return teach.measure(
            parts, bringup.cell, arguments.seed, arguments.images, arguments.seconds
        )
    if arguments.name == "generate":
        from cell.bench import generate

        return generate.measure(parts, bringup.cell, arguments.seed, arguments.images)
    from cell.bench import perception

    return perception.measure(bringup.cell, bringup.bundle, bringup.mode, arguments.seed)


def _wire_loop(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.slider < 1 and not arguments.via:
        raise UserError("Only the cell has a slider. Add --via ros.")
    given = {name: getattr(arguments, name) for name in OPTIONS}
    bringup = read_arguments(**given | {"task": "wire_loop"})
    values = bringup.cell.model_dump(mode="json", exclude_unset=True)
    if arguments.policy:
        values["wire_loop"]["policy"] = str(arguments.policy.resolve())
    if arguments.speed:
        values["wire_loop"]["speed"] = arguments.speed
    latency = bringup.cell.simulation.camera_latency + arguments.latency
    values.setdefault("simulation", {})["camera_latency"] = latency
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, bringup.config.name)).write_text(json.dumps(values))
        bringup = read_arguments(**given | {"task": "wire_loop", "config": config})
        if arguments.via:
            from cell.bench.wire_loop import over_ros

            episodes = arguments.episodes or 20
            return over_ros.measure(bringup, arguments.seed, episodes, arguments.slider)
    from cell.bench.wire_loop import games

    return games.measure(bringup.cell, arguments.seed, arguments.episodes or 200, arguments.latency)


def _study(arguments: argparse.Namespace) -> dict[str, Any]:
    for name in ("policy", "speed", "latency", "episodes", "via"):
        if getattr(arguments, name):
            raise UserError(f"A study trains by its own recipes. Leave out --{name}.")

    from cell.bench.wire_loop import palettes, studies

    if arguments.study == "palette":
        return palettes.measure(arguments.seed)
    if arguments.study == "agents":
        out = picture_file(arguments.out, "wire-loop.png", overwrite=False)
        return studies.agents(arguments.seed, out)
    variants = studies.PERCEPTIONS if arguments.study == "perception" else studies.ROLLOUTS
    return studies.compare(variants, arguments.seed)


def _pick(arguments: argparse.Namespace, bringup: Bringup) -> dict[str, Any]:
    from cell.bench.pick import InProcessRig, Rig, attempts, summarise
    from cell.in_process import SimulatedCell
    from cell_motion.planners import open_planner

    # The judge goes by the cell that the simulator builds, not by its calibration.
    config, bundle = load_config(bringup.config), bringup.bundle
    rig: Rig
    results = []
    with ExitStack() as stack:
        if arguments.via == "ros":
            from cell.bench.over_ros import ros_rig

            rig = stack.enter_context(ros_rig(bringup))
        else:
            cell = SimulatedCell(
                bringup.cell,
                bundle,
                bringup.mode,
                actual=config,
                sim=bringup.sim,
                planner=stack.enter_context(open_planner(bringup.planner, bringup.cell)),
            )
            stack.callback(cell.world.close)
            rig = InProcessRig(cell)
        run = itertools.islice(attempts(rig, config, bundle, arguments.seed), arguments.attempts)
        for each in tqdm(run, total=arguments.attempts, unit="pick", disable=None):
            results.append(each)
            if each.failure:
                where = f"Scene {each.scene}, {each.part} in resting pose {each.resting_pose}"
                tqdm.write(f"{where}: {each.failure}. {each.message}", sys.stderr)
    return summarise(results)
