"""The Modbus TCP server for a PLC."""

from ipaddress import IPv4Address
from typing import Annotated

from pydantic import AfterValidator, Field

from cell_core.documents import Section


def _one_host(text: str) -> str:
    try:
        address = IPv4Address(text)
    except ValueError:
        raise ValueError("give an IPv4 address, such as 192.168.0.10") from None
    if address.is_unspecified or address.is_multicast:
        raise ValueError("give one machine's address on one network, since Modbus has no password")
    return text


Host = Annotated[str, AfterValidator(_one_host)]


class PlcConfig(Section):
    address: Host
    """This computer's own, on the PLC's network."""
    port: int = Field(default=502, ge=1, lt=2**16)
    client: Host | None = None
    """The PLC's address. If it is given, no other may connect."""
    heartbeat_timeout: float = Field(default=1.0, ge=0.2, le=10)
    """The arm stops once the PLC's heartbeat has not changed for this long."""
