"""`cell doctor`: every check that can be made before the arm moves."""

import argparse
from dataclasses import asdict

from cell.arguments import read_namespace
from cell.commands import Result, _operating
from cell.doctor.examination import examine
from cell_ros.client import client_node

add_arguments = _operating.add_arguments


def run(arguments: argparse.Namespace) -> Result:
    with client_node(read_namespace(arguments.namespace)) as client:
        findings = examine(client)
    lines = []
    for each in findings:
        lines.append(f"{each.level:8}{each.check:13}{each.message}")
        lines += [f"{'':21}Fix: {each.fix}"] if each.fix else []
    errors, warnings = (
        sum(each.level == level for each in findings) for level in ("error", "warning")
    )
    verdict = "Do not move the arm yet." if errors else "The cell is fit to move."
    lines.append(f"{verdict} Errors: {errors}. Warnings: {warnings}.")
    data = {"errors": errors, "warnings": warnings, "findings": [asdict(each) for each in findings]}
    return Result("\n".join(lines), data, status=int(errors > 0))
