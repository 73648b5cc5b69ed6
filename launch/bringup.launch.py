"""Starts the cell. `ros2 launch cell bringup.launch.py --show-args` lists the arguments."""

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cell.arguments import ARGUMENTS
from cell.bringup import read_arguments
from cell.claims import claim_namespace
from cell.graph import node_variables, nodes
from cell_ros.runtime import EXIT_DEADLINE


def generate_launch_description():
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_start)])


def _start(context):
    bringup = read_arguments(**{name: context.launch_configurations[name] for name in ARGUMENTS})
    claim = claim_namespace(bringup.namespace)
    actions = [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: claim.close()))]
    for spec in nodes(bringup):
        # Without a stated type, launch would read a path as YAML.
        parameters = {
            name: ParameterValue(value, value_type=type(value))
            for name, value in spec.parameters.items()
        }
        node = Node(
            package=spec.package,
            executable=spec.name,
            namespace=bringup.namespace,
            parameters=[parameters],
            remappings=spec.remappings,
            additional_env=node_variables(),
            output="screen",
            sigterm_timeout=str(EXIT_DEADLINE),
            on_exit=_shut_down,
        )
        actions.append(node)
    return actions


def _shut_down(event, context):
    """A cell that lacks a node is stopped as a whole."""
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} exited")
