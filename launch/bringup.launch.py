"""Starts the cell. `ros2 launch cell bringup.launch.py --show-args` lists the arguments."""

import atexit
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cell.arguments import ARGUMENTS
from cell.bringup import read_arguments
from cell.claims import claim_drivers, claim_namespace
from cell.environment import cell_variables
from cell.graph import node_variables, nodes
from cell.housekeeping import with_records
from cell.restarts import Restarts, announcement
from cell.vendors import escort
from cell.vendors.drivers import drivers
from cell.vendors.specs import Include
from cell_core.errors import Failure, UserError
from cell_ros.runtime import EXIT_DEADLINE


def generate_launch_description():
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_start)])


def _start(context):
    bringup = read_arguments(**{name: context.launch_configurations[name] for name in ARGUMENTS})
    # The nodes still use the folders while they shut down.
    folders = ExitStack()
    atexit.register(folders.close)
    folder = folders.enter_context(tempfile.TemporaryDirectory(prefix="cell-drivers-"))
    vendors = drivers(bringup, Path(folder))
    with ExitStack() as claiming:
        claiming.enter_context(claim_namespace(bringup.namespace))
        if vendors:
            claiming.enter_context(claim_drivers())
        bringup = with_records(bringup, claiming, folders)
        claims = claiming.pop_all()
    restarts = Restarts()
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: claims.close())),
        *(_vendor(spec) for spec in vendors),
        *(_node(spec, bringup.namespace, restarts) for spec in nodes(bringup)),
    ]


def _node(spec, namespace, restarts):
    def restart(event, context):
        if context.is_shutdown:
            return None
        try:
            successor = restarts.successor(spec, event.returncode, time.monotonic())
        except (Failure, UserError) as error:
            return [LogInfo(msg=str(error)), Shutdown(reason=str(error))]
        news = LogInfo(msg=announcement(spec, event.returncode))
        return [news, _node(successor, namespace, restarts)]

    # Without a stated type, launch would read a path as YAML.
    parameters = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in spec.parameters.items()
    }
    return Node(
        package=spec.package,
        executable=spec.name,
        namespace=namespace,
        parameters=[parameters],
        remappings=spec.remappings,
        additional_env=node_variables(),
        output="screen",
        sigterm_timeout=str(EXIT_DEADLINE),
        on_exit=restart,
    )


def _vendor(spec):
    prefix = [sys.executable, "-m", escort.__name__]
    if isinstance(spec, Include):
        action = IncludeLaunchDescription(str(spec.file), launch_arguments=spec.arguments.items())
    else:
        prefix += ["--after", str(spec.after)] if spec.after else []
        action = Node(
            package=spec.package,
            executable=spec.name,
            arguments=spec.arguments,
            parameters=[str(file) for file in spec.parameter_files],
            output="screen",
        )
    variables = [SetEnvironmentVariable(*variable) for variable in cell_variables().items()]
    escorted = {
        "launch-prefix": shlex.join(prefix),
        "launch-prefix-filter": "ros2_control_node",
        "sigterm_timeout": str(EXIT_DEADLINE),
    }
    # A maker's launch file would take any argument of ours that has the name of one of its own.
    return GroupAction([*variables, action], forwarding=False, launch_configurations=escorted)
