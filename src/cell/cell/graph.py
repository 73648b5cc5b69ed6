"""The cell's graph, as data. The launch file and the supervisor both start what is listed here."""

from dataclasses import dataclass, replace

from cell.arguments import CONSOLE_PORT, OFF
from cell.bringup import EXTERNAL, REALSENSE, SIMULATED, Bringup, is_recording
from cell.environment import cell_variables
from cell_console.web.address import LOOPBACK
from cell_core.slots import has_policies
from cell_ros.topics import DEFAULT_NAMESPACE

GLOBAL_TOPICS = ("clock", "tf", "tf_static")
HOLD_A_BUNDLE = ("detection", "orientation", "matching", "localization")
"""Besides grasping, which leads them through a changeover."""

Parameter = str | int | float | bool


@dataclass(frozen=True)
class NodeSpec:
    package: str
    name: str
    """Of the node and of its executable."""
    parameters: dict[str, Parameter]
    remappings: list[tuple[str, str]]


def nodes(bringup: Bringup) -> list[NodeSpec]:
    """The cell's own. `cell.vendors` lists what the makers' packages add."""
    simulated = bringup.drivers == "simulated"
    replayed = is_recording(bringup.camera)
    moved = {f"/{t}": global_topic(t, bringup.namespace, bringup.drivers) for t in GLOBAL_TOPICS}
    remappings = [(usual, own) for usual, own in moved.items() if usual != own]
    shared = {
        "parts": str(bringup.parts),
        "config": str(bringup.config),
        "calibration": str(bringup.calibration or ""),
        "records": str(bringup.records or ""),
        "mode": bringup.mode,
        "drivers": bringup.drivers,
    }

    def node(package: str, name: str, **parameters: Parameter) -> NodeSpec:
        return NodeSpec(package, name, {**shared, **parameters}, remappings)

    # Only the nodes that read the time follow /clock.
    perception = [
        node("cell_detection", "detection"),
        node("cell_orientation", "orientation"),
        node("cell_matching", "matching"),
        node("cell_localization", "localization", simulated_time=simulated, replayed=replayed),
    ]
    picks = not bringup.cell.wire_loop
    specs = [
        *(perception if picks else []),
        node(
            "cell_motion",
            "motion",
            simulated_time=simulated,
            planner=bringup.planner,
            speed=bringup.speed,
        ),
    ]
    if bringup.camera not in (SIMULATED, REALSENSE, EXTERNAL):
        specs.insert(
            0, node("cell_camera", "camera", simulated_time=simulated, source=bringup.camera)
        )
    if simulated:
        simulator = node(
            "cell_sim",
            "simulator",
            calibration="",  # It builds the cell that the calibration measures.
            sim=bringup.sim,
            camera=bringup.camera == SIMULATED,
            seed=bringup.seed,
            gui=bringup.gui,
            film=str(bringup.film or ""),
            truth=str(bringup.truth or ""),
        )
        specs.insert(0, simulator)
    if not picks:
        return _with_roster([*specs, node("cell_policy", "policy", simulated_time=simulated)])
    if has_policies(bringup.cell):
        specs.append(node("cell_policy", "policy"))
    specs.append(
        node(
            "cell_grasping",
            "grasping",
            simulated_time=simulated,
            hover=bringup.hover,
            step=bringup.step,
            followers=" ".join(spec.name for spec in specs if spec.name in HOLD_A_BUNDLE),
        )
    )
    if bringup.cell.plc:
        specs.append(node("cell_console", "plc"))
    # Last, so that it is no other node's peer, and none waits for it.
    if bringup.console != OFF:
        console = node(
            "cell_console",
            "console",
            address=bringup.console or f"{LOOPBACK}:{CONSOLE_PORT}",
            any_port=not bringup.console,
            token_file=str(bringup.console_token or ""),
        )
        specs.append(console)
    return _with_roster(specs)


def _with_roster(specs: list[NodeSpec]) -> list[NodeSpec]:
    roster = {"roster": " ".join(spec.name for spec in specs)}
    return [replace(spec, parameters=spec.parameters | roster) for spec in specs]


def global_topic(name: str, namespace: str, drivers: str) -> str:
    """Tools expect these topics at the root. A second simulated cell keeps its own apart."""
    apart = drivers == "simulated" and namespace != DEFAULT_NAMESPACE
    return f"/{namespace}/{name}" if apart else f"/{name}"


def node_variables() -> dict[str, str]:
    """The nodes share the cores, and the idle threads of a BLAS library would spin.

    Each request has a new thread, and glibc would spread those over sixteen heaps that all grow.
    """
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return cell_variables() | threads | {"MALLOC_ARENA_MAX": "2"}
