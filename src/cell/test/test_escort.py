"""A controller manager outlasts a shutdown, and waits for its serial port."""

import signal
import subprocess
import sys
import time

from cell.vendors import escort
from cell_ros.calls import wait_until

CHILD = """
import pathlib, signal, sys, time
note = pathlib.Path(sys.argv[1])
signal.signal(signal.SIGINT, lambda *_: (note.write_text(str(time.monotonic())), sys.exit(7)))
note.touch()
time.sleep(60)
"""


def test_the_command_starts_after_its_file_and_is_signalled_late(tmp_path):
    port, note = tmp_path / "port", tmp_path / "note"
    command = [sys.executable, "-m", escort.__name__, "--after", port]
    process = subprocess.Popen([*command, sys.executable, "-c", CHILD, note])
    time.sleep(0.5)
    assert not note.exists()
    port.touch()
    wait_until(note.exists, 30, "It never started.")
    signalled = time.monotonic()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 7
    assert float(note.read_text()) >= signalled + escort.BRAKING
