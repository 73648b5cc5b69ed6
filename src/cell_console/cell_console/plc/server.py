"""The Modbus TCP server, in a thread of its own. It holds no logic but the register map's."""

import asyncio
import errno
import socket
import threading
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from cell_console.plc.signals import INPUTS, OUTPUTS, WORD, Inputs, Outputs, decode, encode
from cell_core.config.plc import PlcConfig
from cell_core.errors import UserError

ANY_UNIT = 0
WRITE_COILS = (5, 15)
MASK_WRITE = 22
KEEPALIVE = 10
"""Seconds. Each pulled cable would otherwise leave a connection open, until none is accepted."""
PATIENCE = 10.0
"""Seconds for the server's thread to start or to end."""
REMEDIES = {
    errno.EADDRNOTAVAIL: "Set plc.address to this computer's own address on the PLC's network.",
    errno.EADDRINUSE: "End the program that listens there, or choose another plc.port.",
    errno.EACCES: "Choose a plc.port from 1024, or lower net.ipv4.ip_unprivileged_port_start.",
}

_connection: ContextVar[Hashable] = ContextVar("connection")
"""Whose request is being served. pymodbus does not pass that on to a device."""


class Server:
    def __init__(
        self,
        config: PlcConfig,
        read: Callable[[], Outputs],
        write: Callable[[Inputs, Hashable], None],
        say: Callable[[str], object],
    ) -> None:
        """Listens until `close`. `write` has returned before the PLC gets its answer."""
        self._read, self._write = read, write
        _check_address(config)
        words = DataType.REGISTERS
        memory = [
            SimData(INPUTS.start, len(INPUTS), datatype=words),
            SimData(INPUTS.stop, OUTPUTS.stop - INPUTS.stop, datatype=words, readonly=True),
        ]
        device = SimDevice(ANY_UNIT, memory, use_bit_addressing=True, action=self._serve)

        async def listen() -> _Listener:
            listener = _Listener(device, config, say)
            await listener.serve_forever(background=True)
            return listener

        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._listener = asyncio.run_coroutine_threadsafe(listen(), self._loop).result(PATIENCE)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._listener.shutdown(), self._loop).result(PATIENCE)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(PATIENCE)
        self._loop.close()

    async def _serve(
        self,
        function: int,
        _first: int,
        address: int,
        _count: int,
        registers: list[int],
        values: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        """pymodbus calls this once it has checked the addresses, and before it stores `values`."""
        if function == MASK_WRITE:
            # It writes back the bits that it leaves alone, and an old 0 would pass for a new one.
            return ExcCodes.ILLEGAL_FUNCTION
        if values is None:
            registers[OUTPUTS.start : OUTPUTS.stop] = encode(self._read())
            return None
        after = list(registers)
        if function in WRITE_COILS:
            written = range(address, address + len(values))
            for coil, value in zip(written, values, strict=True):
                register, bit = divmod(coil, WORD)
                after[register] = after[register] & ~(1 << bit) | value << bit
        else:
            written = range(WORD * address, WORD * (address + len(values)))
            after[address : address + len(values)] = values
        self._write(decode(after, written), _connection.get())
        return None


def _check_address(config: PlcConfig) -> None:
    """pymodbus would not tell why it cannot listen."""
    try:
        socket.create_server((config.address, config.port)).close()
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, "Check plc.address and plc.port.")
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Cannot listen for the PLC on {config.address}:{config.port}: {cause}. {remedy}"
        ) from error


class _Listener(ModbusTcpServer):
    def __init__(self, device: SimDevice, config: PlcConfig, say: Callable[[str], object]) -> None:
        super().__init__(device, address=(config.address, config.port))
        self._client, self._say = config.client, say
        self._turned_away = ""

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self)

    def admits(self, peer: str) -> bool:
        if self._client in (None, peer):
            return True
        if peer != self._turned_away:  # A client tries again many times a second.
            self._turned_away = peer
            self._say(f"A connection from {peer} is refused: plc.client is {self._client}.")
        return False


class _Connection(ServerRequestHandler):
    def __init__(self, listener: _Listener) -> None:
        super().__init__(listener, None, None, None)
        self._admits = listener.admits

    def callback_connected(self) -> None:
        super().callback_connected()
        peer = self.transport.get_extra_info("peername")
        if not (peer and self._admits(peer[0])):
            self.close()
            return
        link = self.transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
            link.setsockopt(socket.IPPROTO_TCP, option, KEEPALIVE)

    async def handle_request(self, pdu: Any, addr: Any = None) -> None:
        _connection.set(self)
        await super().handle_request(pdu, addr)
