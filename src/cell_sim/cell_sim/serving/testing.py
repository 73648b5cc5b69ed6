"""The endpoints through which a test makes the hardware fail, and asks what came of it."""

from cell_core.errors import Code
from cell_interfaces.msg import Audit, Fault
from cell_interfaces.srv import InjectFault
from cell_ros import qos, topics
from cell_ros.answers import answering
from cell_ros.runtime import CellNode
from cell_sim.faults import Faults
from cell_sim.monitor import Monitor
from cell_sim.plant import Plant


class TestingEndpoints:
    def __init__(self, node: CellNode, plant: Plant, faults: Faults, monitor: Monitor) -> None:
        self._plant, self._faults, self._monitor = plant, faults, monitor
        self._audits = node.create_publisher(Audit, topics.AUDIT, qos.LATCHED)
        self._published: tuple[int, int] | None = None
        node.create_service(InjectFault, topics.INJECT_FAULT, self._inject)
        node.create_subscription(Fault, topics.FAULT, self._on_fault, qos.LATCHED)

    def publish(self) -> None:
        monitor = self._monitor
        self._faults.update()
        monitor.note("blind", self._faults.lasts("lost_joints"))
        if (counts := (monitor.commands, monitor.unsafe)) != self._published:
            self._published = counts
            self._audits.publish(
                Audit(
                    commands=monitor.commands,
                    unsafe=monitor.unsafe,
                    reasons=list(monitor.reasons),
                    slowed_at=self._plant.stamped(monitor.slowed_at),
                )
            )

    def _inject(
        self, request: InjectFault.Request, response: InjectFault.Response
    ) -> InjectFault.Response:
        with answering(response):
            self._faults.inject(request.kind, request.seconds, request.size)
        return response

    def _on_fault(self, fault: Fault) -> None:
        self._monitor.note("latched", fault.code != Code.OK)
