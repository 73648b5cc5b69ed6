"""Where the console listens, and its token. Light, since every start of a cell checks both."""

import errno
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from cell_core.errors import UserError

LOOPBACK = "127.0.0.1"
MAX_PORT = 2**16 - 1
MIN_TOKEN, MAX_TOKEN = 16, 256
"""Characters. Wrong tokens are not rationed, since that would let anyone lock an operator out."""
MAKE_A_TOKEN = "Make one with `(umask 077; openssl rand -hex 16 > FILE)`."


@dataclass(frozen=True)
class Address:
    host: IPv4Address | IPv6Address
    port: int

    def __str__(self) -> str:
        return (
            f"[{self.host}]:{self.port}" if self.host.version == 6 else f"{self.host}:{self.port}"
        )

    @property
    def url(self) -> str:
        everywhere = self.host.is_unspecified
        return f"http://{socket.gethostname()}:{self.port}/" if everywhere else f"http://{self}/"


def read_address(text: str) -> Address:
    """From ADDRESS:PORT, or from a port alone, which is on loopback."""
    host, colon, port = text.rpartition(":")
    host = LOOPBACK if not colon or host.lower() == "localhost" else host
    try:
        if not (port.isdecimal() and 1 <= int(port) <= MAX_PORT):
            raise ValueError(port)
        bracketed = host.startswith("[") and host.endswith("]")
        return Address(IPv6Address(host[1:-1]) if bracketed else IPv4Address(host), int(port))
    except ValueError:
        raise UserError(
            "console must be off, a port, or this computer's IP address and a port, such as "
            f"{LOOPBACK}:8080, and not '{text}'."
        ) from None


def token_for(address: Address, file: Path | None) -> str:
    """Empty if the console does without. No message shows what the file holds."""
    if file is None:
        if address.host.is_loopback:
            return ""
        raise UserError(
            f"Whoever reaches {address} could move the arm, so the console needs "
            f"console_token:=FILE there. {MAKE_A_TOKEN}"
        )
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            token = opened.read(4 * MAX_TOKEN).strip()
    except OSError as error:
        raise UserError(f"Cannot read console_token: {error.strerror}. Give a file.") from None
    if not re.fullmatch(rf"[!-~]{{{MIN_TOKEN},{MAX_TOKEN}}}", token):
        raise UserError(
            f"{file} must hold one word of {MIN_TOKEN} to {MAX_TOKEN} ASCII characters, saved as "
            f"UTF-8. {MAKE_A_TOKEN}"
        )
    return token


def listen(address: Address, ports: Iterable[int]) -> tuple[socket.socket, Address]:
    """On the first of the ports that is free."""
    family = socket.AF_INET6 if address.host.version == 6 else socket.AF_INET
    reason = "the port is in use"
    for port in ports:
        try:
            listener = socket.create_server((str(address.host), port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
            reason = "this computer has no such address, or may not use that port"
            break
        return listener, Address(address.host, listener.getsockname()[1])
    raise UserError(f"The console cannot listen on {address}: {reason}.")
