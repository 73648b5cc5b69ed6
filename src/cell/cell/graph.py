"""The cell's graph, as data. The launch file and the supervisor both start what is listed here."""

import re
from dataclasses import dataclass
from pathlib import Path

from cell.environment import cell_variables
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE, config_path
from cell.suitability import check_bundle
from cell_core.bundle import load_bundle
from cell_core.config import MODES, Mode, load_config, read_mode
from cell_core.errors import UserError
from cell_ros.topics import DEFAULT_NAMESPACE

GLOBAL_TOPICS = ("clock", "tf", "tf_static")
MAX_SEED = 2**63 - 1
"""A ROS parameter holds no more."""

ARGUMENTS = {
    "parts": ("", "The part bundle that `cell teach` made; the demo parts if empty."),
    "config": (DEFAULT_CONFIG.stem, "A cell file, or the name of a shipped one."),
    "mode": (MODES[0], "high-precision refines each pose by matching; real-time does not."),
    "namespace": (DEFAULT_NAMESPACE, "The namespace of every node and endpoint."),
    "gui": ("false", "Whether to show the simulator's window."),
    "seed": ("0", "Chooses the simulated scene."),
    "film": ("", "A file to write an overview film to."),
    "truth": ("", "A JSON file to which the simulator writes its ground truth."),
}
"""The default and the meaning of each argument of the launch file and of `cell up`."""


@dataclass(frozen=True)
class Bringup:
    """Checked arguments, with absolute paths. Made by `read_arguments`."""

    parts: Path
    config: Path
    mode: Mode
    namespace: str
    gui: bool
    seed: int
    film: Path | None
    truth: Path | None


@dataclass(frozen=True)
class NodeSpec:
    package: str
    name: str
    """Of the node and of its executable."""
    parameters: dict[str, str | int | bool]
    remappings: list[tuple[str, str]]


def read_arguments(**given: object) -> Bringup:
    """Check `ARGUMENTS`, given as text or as values. One that is None takes its default."""
    text = {name: default for name, (default, _) in ARGUMENTS.items()}
    if unknown := given.keys() - text.keys():
        raise TypeError(f"unknown arguments {sorted(unknown)}")
    text |= {name: str(value) for name, value in given.items() if value is not None}

    if text["gui"].lower() not in ("true", "false"):
        raise UserError(f"gui must be true or false, not '{text['gui']}'.")
    if not text["seed"].isdecimal() or int(text["seed"]) > MAX_SEED:
        raise UserError(f"seed must be a whole number from 0 to {MAX_SEED}, not '{text['seed']}'.")

    bringup = Bringup(
        parts=Path(text["parts"] or DEMO_BUNDLE).expanduser().resolve(),
        config=config_path(text["config"]),
        mode=read_mode(text["mode"]),
        namespace=read_namespace(text["namespace"]),
        gui=text["gui"].lower() == "true",
        seed=int(text["seed"]),
        film=_output_file(text["film"]),
        truth=_output_file(text["truth"]),
    )
    check_bundle(load_config(bringup.config), load_bundle(bringup.parts))
    return bringup


def read_namespace(text: str) -> str:
    namespace = text.strip("/")
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in namespace.split("/")):
        raise UserError(
            f"'{text}' cannot be a namespace. "
            "Use letters, digits and underscores, and start with a letter."
        )
    return namespace


def nodes(bringup: Bringup) -> list[NodeSpec]:
    # Tools expect these topics at the root. A second cell keeps its own under its namespace.
    private = GLOBAL_TOPICS if bringup.namespace != DEFAULT_NAMESPACE else ()
    remappings = [(f"/{topic}", f"/{bringup.namespace}/{topic}") for topic in private]
    shared = {"parts": str(bringup.parts), "config": str(bringup.config), "mode": bringup.mode}

    def node(package: str, name: str, **parameters: str | int | bool) -> NodeSpec:
        return NodeSpec(package, name, {**shared, **parameters}, remappings)

    # Following /clock costs a callback on every tick, so only nodes that read the time do.
    return [
        node(
            "cell_sim",
            "simulator",
            seed=bringup.seed,
            gui=bringup.gui,
            film=str(bringup.film or ""),
            truth=str(bringup.truth or ""),
        ),
        node("cell_detection", "detection"),
        node("cell_orientation", "orientation"),
        node("cell_matching", "matching"),
        node("cell_localization", "localization", use_sim_time=True),
        node("cell_motion", "motion", use_sim_time=True),
        node("cell_grasping", "grasping", use_sim_time=True),
    ]


def node_variables() -> dict[str, str]:
    """Seven processes share the cores, and the idle threads of a BLAS library would spin."""
    return cell_variables() | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def _output_file(text: str) -> Path | None:
    if not text:
        return None
    path = Path(text).expanduser().resolve()
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"Cannot write {path}. Name a file in a folder that exists.")
    return path
