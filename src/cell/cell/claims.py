"""Keeps the cells on one machine out of each other's way.

A claim is a name in Linux's abstract socket namespace: it has no file, and ends with its process.
"""

import errno
import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cell_core.errors import UserError

PRIVATE_DOMAINS = range(60, 102)
"""The ports of higher domains lie among those that Linux hands out at random."""


def claim_namespace(namespace: str) -> socket.socket:
    """Held until the result is closed. Two cells in one namespace would drive each other's arm."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = _claim(f"{domain}/{namespace}")
    if claim is None:
        raise UserError(
            f"A cell is already running as '{namespace}' on ROS domain {domain}. "
            "Stop it, or choose another namespace."
        )
    return claim


def claim_drivers() -> socket.socket:
    """The makers' drivers have no namespace, so a domain has room for one set of them."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = _claim(f"{domain}//drivers")
    if claim is None:
        raise UserError(
            f"A cell with a maker's driver is already running on ROS domain {domain}. "
            "Stop it, or set another ROS_DOMAIN_ID."
        )
    return claim


def claim_records(folder: Path) -> socket.socket:
    claim = _claim(f"records:{folder}")
    if claim is None:
        raise UserError(f"A running cell keeps its records in {folder}. Choose another folder.")
    return claim


@contextmanager
def private_domain() -> Iterator[int]:
    """Set ROS_DOMAIN_ID, for the length of a block, to a domain that no other such block has."""
    for domain in PRIVATE_DOMAINS:
        if claim := _claim(str(domain)):
            break
    else:
        raise UserError("Every private ROS domain is in use. Stop some of the running cells.")
    before = os.environ.get("ROS_DOMAIN_ID")
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    try:
        yield domain
    finally:
        claim.close()
        if before is None:
            del os.environ["ROS_DOMAIN_ID"]
        else:
            os.environ["ROS_DOMAIN_ID"] = before


def _claim(name: str) -> socket.socket | None:
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0cell/{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        claim.close()
        if error.errno == errno.EADDRINUSE:
            return None
        raise
    return claim
