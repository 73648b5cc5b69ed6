"""The simulated drivers as ROS endpoints.

With `drivers` simulated, only those with standard types are served. With `drivers` real, the
simulator stands in for the maker's driver in its own message types, for testing the adapters.
"""

from typing import Protocol

from cell_ros.runtime import CellNode
from cell_sim.cabinets import FrankaCabinet, UrCabinet
from cell_sim.faults import Faults
from cell_sim.monitor import Monitor
from cell_sim.plant import Plant
from cell_sim.serving.arm import ArmAction, ArmTopics
from cell_sim.serving.grippers import GripperAction, SimulatedPins
from cell_sim.serving.testing import TestingEndpoints
from cell_sim.tools import HandDriver, JointDriver, Valve


class Driver(Protocol):
    def publish(self) -> None:
        """Called on every tick."""


def serve(node: CellNode, plant: Plant, faults: Faults) -> list[Driver]:
    tool, cabinet, real = plant.config.tool, plant.cabinet, node.drivers == "real"
    joint, monitor = JointDriver(plant), Monitor(plant)
    drivers: list[Driver] = [
        TestingEndpoints(node, plant, faults, monitor),
        ArmTopics(node, plant, joint, faults),
        ArmAction(node, plant, monitor),
    ]
    cabinet.guarding = real
    if real and isinstance(cabinet, UrCabinet):
        from cell_sim.serving.ur import UrEndpoints, UrPins

        drivers.append(UrEndpoints(node, cabinet))
        if tool.wiring:
            return [*drivers, UrPins(node, Valve(plant, tool.wiring))]
    if real and isinstance(cabinet, FrankaCabinet):
        from cell_sim.serving.franka import FrankaEndpoints, HandEndpoints

        drivers.append(FrankaEndpoints(node, cabinet))
        if tool.driver == "franka_hand":
            return [*drivers, HandEndpoints(node, HandDriver(plant))]
    if tool.wiring:
        return [*drivers, SimulatedPins(node, plant, Valve(plant, tool.wiring), tool.wiring)]
    return [*drivers, GripperAction(node, plant, joint, monitor)]
