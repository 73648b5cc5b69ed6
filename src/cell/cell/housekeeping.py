"""Gets a cell's records folder ready, before any node starts."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from cell.bringup import Bringup
from cell.claims import claim_records
from cell_core.records import Records


def with_records(bringup: Bringup, claims: ExitStack, folders: ExitStack) -> Bringup:
    """The folder is this cell's until `claims` closes. A temporary one goes with `folders`."""
    folder = bringup.records
    if folder is None:
        folder = Path(folders.enter_context(tempfile.TemporaryDirectory(prefix="cell-records-")))
    claims.enter_context(claim_records(folder))
    records = Records(folder)
    with records.changing_bundle(bringup.parts):
        records.write_config(bringup.cell)
    return replace(bringup, records=folder)
