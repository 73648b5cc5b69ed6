"""Environment variables that every process of a cell runs under.

`./cell` reads this before anything is installed, so it uses the standard library only.
"""

import os
from pathlib import Path

CONFIG_FOLDER = (Path(__file__).parent / "config").resolve()


def cell_variables() -> dict[str, str]:
    profile = "FASTRTPS_DEFAULT_PROFILES_FILE"
    return {
        # ROS's own setup script opens discovery to the subnet, so the value of its variable
        # says nothing of what the user wants.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": os.environ.get("CELL_DISCOVERY_RANGE", "LOCALHOST"),
        profile: os.environ.get(profile, str(CONFIG_FOLDER / "fastdds.xml")),
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
        # A head node would still report that its reports are off. This is no address.
        "RAY_USAGE_STATS_REPORT_URL": "off",
    }
