"""A few seconds of listening to a running cell and its drivers."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Bool, Float64
from tf2_msgs.msg import TFMessage

from cell.graph import global_topic
from cell.running import Setup
from cell_core.config import CellConfig
from cell_core.errors import Failure
from cell_interfaces.msg import Fault
from cell_interfaces.srv import Locate
from cell_ros import qos, topics
from cell_ros.answers import succeeded
from cell_ros.calls import Action, Service, wait_until
from cell_ros.client import watch_ready
from cell_ros.conversions import to_seconds
from cell_ros.latest import Latest
from cell_ros.lives import watch_started
from cell_ros.probe import Heard, Listener, read_parameters
from cell_ros.runtime import driver_name

# Wall seconds.
FIRST_MESSAGE = 10.0
LISTENING = 2.0
ANSWER = 3.0

CONTROLLER_SETTINGS = {"interpolate_from_desired_state": True}
"""What the executor relies on."""


@dataclass
class Survey:
    joints: Heard
    image: Heard
    info: Heard
    depth: Heard
    force: Heard | None = None
    """None for mock hardware, which has no sensor."""
    frames: list[Any] = field(default_factory=list)
    """Every transform that was published, static or not, oldest first."""
    waiting: list[str] = field(default_factory=list)
    """Nodes that have started, but are not ready."""
    controller: str = ""
    """Its action's name."""
    controller_served: bool = False
    controller_state: str | None = None
    """As the controller manager gives it; None where there is no such manager."""
    controller_settings: dict[str, Any] = field(default_factory=dict)
    program_running: bool | None = None
    """None but for a real UR."""
    speed_scaling: float | None = None
    """Percent."""
    fault: str = ""
    refusal: Failure | None = None
    """Why perception could not look at the table, if it could not."""
    seen: list[str] = field(default_factory=list)


def survey(client: Any, setup: Setup, config: CellConfig) -> Survey:
    simulated, vendor = setup.drivers == "simulated", config.arm.family.vendor
    real_ur = setup.drivers == "real" and vendor == "ur"
    namespace = client.get_namespace().strip("/")

    def driver(name: str) -> str:
        return driver_name(name, setup.drivers)

    def shared(name: str) -> str:
        return global_topic(name, namespace, setup.drivers)

    now = _simulated_time(client, shared("clock")) if simulated else time.time
    started, ready = watch_started(client), watch_ready(client)
    controller = Action(client, FollowJointTrajectory, driver(topics.FOLLOW_TRAJECTORY[vendor]))
    wanted = {
        "joints": (JointState, driver(topics.ARM_STATES[vendor]), qos.SAMPLES),
        "image": (Image, topics.COLOUR_IMAGE, qos.IMAGES),
        "info": (CameraInfo, topics.CAMERA_INFO, qos.SAMPLES),
        "depth": (Image, topics.DEPTH_IMAGE, qos.IMAGES),
        "force": (WrenchStamped, driver(topics.WRENCH[vendor]), qos.SAMPLES),
        "static": (TFMessage, shared("tf_static"), qos.LATCHED_BY_MANY),
        "moving": (TFMessage, shared("tf"), qos.SAMPLES),
        "fault": (Fault, topics.FAULT, qos.LATCHED),
        "program": (Bool, driver(topics.UR_PROGRAM_RUNNING), qos.LATCHED),
        "scaling": (Float64, driver(topics.UR_SPEED_SCALING), qos.SAMPLES),
    }
    listeners = {name: Listener(client, *what, now) for name, what in wanted.items()}

    def both_heard() -> bool:
        # A gripper's driver may share the arm's topic.
        states = [state for _, state in listeners["joints"].received[-20:]]
        arm = any(config.arm.joints[0] in state.name for state in states)
        return arm and bool(listeners["image"].received)

    with suppress(Failure):
        wait_until(both_heard, FIRST_MESSAGE, "")
    time.sleep(LISTENING)
    heard = {name: listener.finish() for name, listener in listeners.items()}

    def last(name: str, field: str = "data") -> Any:
        return getattr(heard[name].messages[-1], field) if heard[name].messages else None

    frames = heard["static"].messages + heard["moving"].messages
    found = Survey(
        heard["joints"],
        heard["image"],
        heard["info"],
        heard["depth"],
        force=None if setup.drivers == "mock" else heard["force"],
        frames=[link for message in frames for link in message.transforms],
        waiting=sorted(started.keys() - ready),
        controller=controller.name,
        controller_served=controller.is_served(),
        # The driver says nothing of a program that has never run.
        program_running=bool(last("program")) if real_ur else None,
        speed_scaling=last("scaling"),
        fault=last("fault", "message") or "",
    )
    if not simulated:
        _ask_manager(client, topics.ARM_CONTROLLERS[vendor], found)
    if found.image.messages and not config.wire_loop:
        _look(client, config, found)
    return found


def _simulated_time(client: Any, topic: str) -> Callable[[], float]:
    ticks = Latest()
    client.create_subscription(Clock, topic, ticks.keep, qos.SAMPLES)
    with suppress(Failure):
        wait_until(lambda: ticks.message, FIRST_MESSAGE, "")
    return lambda: to_seconds(ticks.message.clock) if ticks.message else 0.0


def _ask_manager(client: Any, name: str, found: Survey) -> None:
    from controller_manager_msgs.srv import ListControllers

    service = Service(client, ListControllers, "/controller_manager/list_controllers")
    found.controller_state = "out of reach of its controller manager"
    with suppress(Failure):
        listed = service.call(ListControllers.Request(), ANSWER).controller
        found.controller_state = {each.name: each.state for each in listed}.get(name, "not loaded")
        names = list(CONTROLLER_SETTINGS)
        found.controller_settings = read_parameters(client, f"/{name}", names, ANSWER)


def _look(client: Any, config: CellConfig, found: Survey) -> None:
    # Localization waits this long for each of the image, the depth and the orientations.
    patience = 3 * config.perception.timeout + ANSWER
    try:
        answer = succeeded(Service(client, Locate, topics.LOCATE).call(Locate.Request(), patience))
        found.seen = [placement.part for placement in answer.parts]
    except Failure as failure:
        found.refusal = failure
