"""The Modbus TCP server for a PLC."""

from cell_core.documents import Section


class PlcConfig(Section):
    address: str
