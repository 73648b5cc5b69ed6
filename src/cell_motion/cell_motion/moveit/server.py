"""The program of MoveIt's process: it answers the queries that arrive on a socket.

It imports moveit_py and messages, and nothing of the cell that needs NumPy.
"""

import ctypes
import json
import os
import signal
import socket
import sys
import traceback
from typing import NoReturn

PR_SET_PDEATHSIG = 1


def serve(connection: socket.socket) -> NoReturn:
    # Loading takes a while, during which the process must already be tied to its parent.
    from cell_motion.moveit.session import Session

    questions, answers = connection.makefile("r"), connection.makefile("w")
    session = Session(json.loads(questions.readline()))
    # rclcpp's handler would leave the process running with its node shut down.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print(json.dumps(None), file=answers, flush=True)
    for line in questions:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(session, method)(*arguments)), file=answers, flush=True)
    # Not a return, which would destroy MoveItPy: that segfaults.
    os._exit(0)


def main() -> NoReturn:
    # A parent that died before this call has closed the socket, which ends `serve`.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
    try:
        serve(socket.socket(fileno=sys.stdin.fileno()))
    except Exception:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    main()
