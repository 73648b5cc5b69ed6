"""MoveIt's process, seen from its parent.

moveit_py holds the interpreter lock while it plans and segfaults as it exits, so it runs apart.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from cell_core.errors import Code, Failure, UserError
from cell_motion.moveit.queries import Setup
from cell_motion.planner import Checkpoint

SERVER = (sys.executable, "-m", "cell_motion.moveit.server")
# Wall seconds.
START_TIMEOUT = 60.0
PATIENCE = 5.0
"""For an answer, beyond the planning time that was granted."""
POLL = 0.005

ISOLATION = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
    "ROS_LOCALHOST_ONLY": "",  # It would overrule the range.
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("loopback.xml")),
}
LOGGING = {
    "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] {message}",
    "RCUTILS_COLORIZED_OUTPUT": "0",
}
CHATTER = ("[INFO]", "[WARN]")
LOG_LINES = 3


class MoveItProcess:
    """Thread-safe. After a crash or a hang, the next query starts the process again.

    One thread starts it and waits for its answers. So a caller can give up at any moment, and the
    kernel, which kills a child when the thread that started it ends, does so only with the parent.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._worker = ThreadPoolExecutor(1, "moveit")
        self._lock = threading.Lock()
        self._child: _Child | None = None
        self._closed = False

    def start(self) -> None:
        try:
            self._worker.submit(self._running_child).result()
        except Failure as failure:
            raise UserError(
                f"MoveIt did not start: {failure} Repair its installation, or choose "
                "planner:=builtin."
            ) from failure

    def ask(self, query: tuple[Any, ...], checkpoint: Checkpoint, seconds: float = 0.0) -> Any:
        """Call a method of `Session`, given by name and arguments, that may plan for this long."""
        checkpoint()
        with self._lock:
            self._refuse_if_closed()
            answer = self._worker.submit(self._exchange, query, seconds + PATIENCE)
        try:
            while not wait([answer], POLL).done:
                checkpoint()
        finally:
            answer.cancel()
        return answer.result()

    def complaints(self) -> str:
        """What MoveIt last logged."""
        return self._child.complaints() if self._child else ""

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                self._child.process.kill()
        self._worker.shutdown()
        if self._child:
            self._child.close()

    def _exchange(self, query: tuple[Any, ...], timeout: float) -> Any:
        try:
            return self._running_child().exchange(query, timeout)
        except Failure as failure:
            self._refuse_if_closed()
            message = f"MoveIt failed: {failure} It starts again for the next request."
            raise Failure(failure.code, message) from failure

    def _running_child(self) -> "_Child":
        with self._lock:
            self._refuse_if_closed()
            if self._child:
                if self._child.process.poll() is None:
                    return self._child
                self._child.close()
            child = self._child = _Child()
        child.exchange(self._setup, START_TIMEOUT)
        return child

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Failure(Code.STOPPED, "MoveIt has been shut down.")


class _Child:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs:
            # In a session of its own it gets no Ctrl-C, which is for its parent to act on.
            self.process = subprocess.Popen(
                SERVER,
                env=os.environ | ISOLATION | LOGGING,
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,
            )

    def exchange(self, message: object, timeout: float) -> Any:
        """After a failure the process is gone."""
        self._log.truncate(0)
        self._log.seek(0)
        self._socket.settimeout(timeout)
        try:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            return json.loads(self._answers.readline())
        except TimeoutError as error:
            self._end()
            raise Failure(Code.TIMEOUT, f"it gave no answer in {timeout:.0f} s.") from error
        except (ConnectionError, json.JSONDecodeError) as error:
            status = self._end()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            cause = f"its process ended ({how}).{self.complaints()}"
            raise Failure(Code.INTERNAL, cause) from error

    def complaints(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        notable = [line for line in lines if line[:1].strip() and not line.startswith(CHATTER)]
        last = " ".join(notable[-LOG_LINES:])
        return f' It logged "{last}".' if last else ""

    def close(self) -> None:
        self._end()
        for resource in (self._answers, self._socket, self._log):
            resource.close()

    def _end(self) -> int:
        self.process.kill()
        return self.process.wait()
