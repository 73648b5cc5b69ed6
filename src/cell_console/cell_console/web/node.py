"""Serves the operator's page, and publishes markers. Whatever fails here, the cell picks on."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cell_console.web.address import MAX_PORT, listen, read_address, token_for
from cell_console.web.console import CellConsole
from cell_console.web.server import WORK_TIMEOUT, Server
from cell_core.errors import Code, Failure, UserError
from cell_ros.calls import wait_until
from cell_ros.diagnostics import Health
from cell_ros.runtime import CRASHED, CellNode, run
from cell_ros.timers import every

TICK = 1.0
"""Wall seconds between markers, between looks at an idle table, and between tries to listen."""
SPARE_PORTS = 100
PORT_FILE = ".console-port"
CRASH_PAUSE = 7.0
"""Seconds. It keeps a console that keeps failing below the rate at which a node ends the cell."""


class ConsoleNode(CellNode):
    def __init__(self) -> None:
        super().__init__("console")
        self._address = read_address(self.parameter("address", ""))
        self._any_port = self.parameter("any_port", False)
        self._token_file = self.parameter("token_file", "")
        self._console = CellConsole(self, self.peers)
        self._server: Server | None = None
        self._url = self._trouble = ""
        self._working: set[Callable[[], None]] = set()
        self._exiting = False
        every(self, TICK, self._tick)

    def before_ready(self) -> None:
        self._listen()

    def before_exit(self) -> None:
        self._exiting = True
        self._console.close()
        with suppress(Failure):
            wait_until(lambda: not self._working, WORK_TIMEOUT, "Some work did not end.")
        if self._server:
            self._server.close()

    def health(self) -> Health:
        if self._server is None:
            return Health.error(self._trouble)
        return Health(f"At {self._url}", values={"url": self._url})

    def _tick(self) -> None:
        console = self._console
        console.expire_leases()
        for work, is_due in (
            (self._listen, self._server is None),
            (console.look, console.wants_a_look),
            (console.publish_markers, console.wants_markers),
        ):
            if is_due and self.is_ready and not (self._exiting or work in self._working):
                self._working.add(work)
                self.executor.create_task(self._do, work)

    async def _do(self, work: Callable[[], None]) -> None:
        try:
            await self.in_thread(work)
        except Exception as error:
            self.complain(Failure(Code.INTERNAL, f"{work.__name__} failed: {error!r}."))
        finally:
            self._working.discard(work)

    def _listen(self) -> None:
        try:
            token = token_for(self._address, Path(self._token_file) if self._token_file else None)
            listener, address = listen(self._address, self._ports())
        except UserError as error:
            if str(error) != self._trouble:
                self.get_logger().error(f"{error} The cell runs without it, and keeps trying.")
            self._trouble = str(error)
            return
        self._url = address.url
        self._server = Server(self._console, listener, token)
        with suppress(OSError):
            (self.records.folder / PORT_FILE).write_text(str(address.port))
        self.get_logger().info(f"The console is at {self._url}")

    def _ports(self) -> list[int]:
        first = self._address.port
        if not self._any_port:
            return [first]
        ports = list(range(first, min(first + SPARE_PORTS, MAX_PORT + 1)))
        # Open pages look for a restarted console where it was.
        with suppress(OSError, ValueError):
            if self.restarts:
                ports.insert(0, int((self.records.folder / PORT_FILE).read_text()))
        return ports


def main() -> None:
    try:
        run(ConsoleNode, gives_way=True)
    except SystemExit as ending:
        if not ending.code:
            raise
        # Any other status would end the whole cell.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        time.sleep(CRASH_PAUSE)
        raise SystemExit(CRASHED) from None
