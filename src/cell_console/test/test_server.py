"""The register map, through a real Modbus client on loopback. Addresses are the manual's."""

import socket
from contextlib import ExitStack, closing
from dataclasses import fields, replace

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.constants import ExcCodes

from cell_console.plc.server import Server
from cell_console.plc.signals import FRESH_TRAY, RESET, START, TRAY_PRESENT, Inputs, Outputs
from cell_core.config.plc import PlcConfig
from cell_core.errors import UserError

HERE, NEXT_DOOR = "127.0.0.1", "127.0.0.2"
PATIENCE = 30
ZEROS = Outputs(*(0 for _ in fields(Outputs)))


class Served:
    def __init__(self, stack, **keys):
        with socket.create_server((HERE, 0)) as free:
            self.config = PlcConfig(address=HERE, port=free.getsockname()[1], **keys)
        self.outputs, self.inputs, self.connections, self.said = ZEROS, [], [], []
        self._stack = stack
        self.server = Server(self.config, lambda: self.outputs, self._write, self.said.append)

    def _write(self, inputs, connection):
        self.inputs.append(inputs)
        self.connections.append(connection)

    def connect(self, source=HERE):
        client = ModbusTcpClient(
            HERE, port=self.config.port, source_address=(source, 0), timeout=PATIENCE, retries=0
        )
        return self._stack.enter_context(client)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(**keys):
            served = Served(stack, **keys)
            stack.enter_context(closing(served.server))
            return served

        yield serve


def test_each_request_arrives_whole_and_says_only_what_it_wrote(serve):
    served = serve()
    plc = served.connect()
    plc.write_registers(0, [0b0101, 7, 300])
    plc.write_register(1, 9, device_id=255)
    plc.write_coil(0, False)
    plc.write_coils(2, [False, True])
    plc.write_coil(32, True)
    assert served.inputs == [
        Inputs({START: True, RESET: False, TRAY_PRESENT: True, FRESH_TRAY: False}, 7, 300),
        Inputs({}, job=9),
        Inputs({START: False}),
        Inputs({TRAY_PRESENT: False, FRESH_TRAY: True}),
        Inputs({}, heartbeat=301),
    ]
    assert plc.read_holding_registers(0, count=3).registers == [0b1000, 9, 301]


def test_outputs_read_alike_as_registers_and_as_bits(serve):
    served = serve()
    plc = served.connect()
    names = ["ready", "busy", "done", "fault", "arm_clear", "refused", "tray_emptied", "simulated"]
    for bit, name in enumerate(names):
        served.outputs = replace(ZEROS, **{name: 1})
        assert plc.read_holding_registers(10).registers == [1 << bit]
        for read in (plc.read_coils, plc.read_discrete_inputs):
            assert read(160, count=8).bits == [each == name for each in names]
    served.outputs = replace(ZEROS, fault=101, placed=3, remaining=2, heartbeat=2**15 + 5)
    assert plc.read_input_registers(10, count=5).registers == [0b1000, 101, 3, 2, 5]
    both = plc.readwrite_registers(read_address=11, read_count=1, write_address=1, values=[4])
    assert (both.registers, served.inputs) == ([101], [Inputs({}, job=4)])


def test_a_write_that_strays_from_the_inputs_changes_nothing(serve):
    served = serve()
    plc = served.connect()
    answers = [
        plc.write_registers(0, [1, 1, 1, 1]),
        plc.write_register(10, 1),
        plc.write_coil(160, True),
        plc.write_register(5000, 1),
        plc.read_holding_registers(10, count=6),
    ]
    assert {answer.exception_code for answer in answers} == {ExcCodes.ILLEGAL_ADDRESS}
    assert plc.mask_write_register(address=0, or_mask=1).exception_code == ExcCodes.ILLEGAL_FUNCTION
    assert (served.inputs, plc.read_holding_registers(0, count=3).registers) == ([], [0, 0, 0])


def test_connections_are_told_apart(serve):
    served = serve()
    first, second = served.connect(), served.connect()
    for plc in (first, second, first):
        plc.write_coil(0, False)
    assert served.connections[0] == served.connections[2] != served.connections[1]


def test_only_the_stated_client_is_served(serve):
    served = serve(client=NEXT_DOOR)
    # A plain socket, since pymodbus's client waits out its timeout on a closed connection.
    with socket.create_connection((HERE, served.config.port), PATIENCE) as stranger:
        assert stranger.recv(1) == b""
    served.connect(NEXT_DOOR).write_coil(1, True)
    assert served.inputs == [Inputs({RESET: True})]
    assert HERE in served.said[0]


def test_it_takes_its_port_on_the_stated_address_alone(serve):
    config = serve().config
    socket.create_server((NEXT_DOOR, config.port)).close()
    with pytest.raises(UserError, match=rf"{HERE}:{config.port}: Address already in use.*plc.port"):
        Server(config, lambda: ZEROS, print, print)
