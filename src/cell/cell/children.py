"""Child processes that get their signals from their parent alone, and never outlive it."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

PR_SET_PDEATHSIG = 1

Process = subprocess.Popen[bytes]


def start_child(command: Sequence[str], **options: Any) -> Process:
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def follow_parent() -> None:
        prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM))
        if os.getppid() != parent:
            os._exit(0)

    # In a group of its own it gets no Ctrl-C from the terminal. In a session of its own, Linux
    # would also give it an equal share of the processor, whatever its niceness.
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, process_group=0, preexec_fn=follow_parent, **options
    )
