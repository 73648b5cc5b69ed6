"""Lets a PLC command the cell over Modbus TCP."""

from contextlib import suppress

from std_msgs.msg import Empty

from cell_console.plc.cell_adapter import ANSWER_TIMEOUT, RemoteCell
from cell_console.plc.handshake import Handshake
from cell_console.plc.server import Server
from cell_core.errors import Failure, UserError
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.runtime import CellNode, run
from cell_ros.timers import every

TICK = 0.05
"""Wall seconds. A stop waits at most this long to be sent."""


class PlcNode(CellNode):
    def __init__(self) -> None:
        super().__init__("plc")
        config, say = self.config.plc, self.get_logger().warning
        if config is None:
            raise UserError("The cell file has no plc section. Add one; docs/plc.md has its keys.")
        handshake = self._handshake = Handshake(
            config.heartbeat_timeout, simulated=self.drivers != "real", say=say
        )
        if self.restarts:
            handshake.take_over()
        self._ticks = self.create_publisher(Empty, topics.PLC_WATCHING, qos.SAMPLES)
        self._cell = RemoteCell(self, handshake, self.peers)
        self._server = Server(config, handshake.read, handshake.write, say)
        self._exiting, self._workers = False, 0
        every(self, TICK, self._tick)

    def before_ready(self) -> None:
        self.executor.create_task(self._watch)

    def before_exit(self) -> None:
        self._exiting = True
        try:
            if self._handshake.in_job:
                # When the whole cell ends, motion has braked the arm and may be gone.
                with suppress(Failure):
                    self._cell.stop()
        finally:
            self._server.close()
            self._cell.close()
        with suppress(Failure):
            wait_until(lambda: not self._workers, ANSWER_TIMEOUT, "A command did not end.")

    async def _watch(self) -> None:
        self._workers += 1
        await self.in_thread(self._cell.watch)
        self._workers -= 1

    async def _tick(self) -> None:
        self._ticks.publish(Empty())
        if not self._exiting and (command := self._handshake.tick()):
            self._workers += 1
            self._handshake.finish(command, await self.in_thread(self._cell.carry_out, command))
            self._workers -= 1


def main() -> None:
    run(PlcNode)
