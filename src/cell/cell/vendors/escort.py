"""Runs a controller manager so that it outlasts a shutdown for as long as the arm needs to brake.

Launch, like a terminal's Ctrl-C, signals all processes at once. Without its driver the motion node
could not brake along the path, and the robot would stop as on a lost connection.

    python -m cell.vendors.escort [--after FILE] COMMAND...
"""

import argparse
import signal
import sys
import time
from pathlib import Path

from cell.children import start_child

# Seconds.
BRAKING = 3.0
EXIT = 5.0
"""For the command to end once it has its signal."""
FILE_TIMEOUT = 60.0
POLL = 0.05


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--after", type=Path, help="a file that must exist first")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    signalled: list[float] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signalled.append(time.monotonic()))

    deadline = time.monotonic() + FILE_TIMEOUT
    while arguments.after and not arguments.after.exists():
        if signalled:
            return 0
        if time.monotonic() > deadline:
            sys.exit(f"{arguments.after} did not appear within {FILE_TIMEOUT:g} s.")
        time.sleep(POLL)

    child = start_child(arguments.command)
    endings = [(BRAKING, signal.SIGINT), (BRAKING + EXIT, signal.SIGKILL)]
    while (status := child.poll()) is None:
        if signalled and endings and time.monotonic() > signalled[0] + endings[0][0]:
            child.send_signal(endings.pop(0)[1])
        time.sleep(POLL)
    return status


if __name__ == "__main__":
    sys.exit(main())
