"""All checks of one running cell."""

from typing import Any

from cell.doctor import devices, files
from cell.doctor.findings import Finding, error
from cell.doctor.signals import check_signals
from cell.doctor.survey import survey
from cell.running import OWN_CELL_FILE, running_setup
from cell_core.bundle import load_bundle
from cell_core.calibration import load_calibrated, load_calibration

ORDER = (
    "topics",
    "qos",
    "rates",
    "clocks",
    "frames",
    "controller",
    "payload",
    "calibration",
    "reach",
    "bundle",
    "perception",
)
"""Causes before their effects."""


def examine(client: Any) -> list[Finding]:
    setup = running_setup(client)
    config, bundle = load_calibrated(setup.config, setup.calibration), load_bundle(setup.parts)
    calibration = load_calibration(setup.calibration) if setup.calibration else None
    real, found = setup.drivers == "real", survey(client, setup, config)
    findings = [
        *check_signals(config, found),
        *devices.check_frames(config, found),
        *devices.check_controller(found),
        *devices.check_posture(config, found),
        *devices.check_camera(config, found),
        *files.check_payload(config, bundle, real),
        *files.check_calibration(config, calibration, real),
    ]
    if not config.wire_loop:
        findings += [*files.check_reach(config), *files.check_parts(config, bundle)]
    if setup.is_example:
        findings.append(error("reach", f"{setup.config} is only an example.", OWN_CELL_FILE))
    return sorted(findings, key=lambda finding: ORDER.index(finding.check))
