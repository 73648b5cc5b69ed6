"""The Gazebo server as a child process, kept away from the network and from the user's files."""

import shutil
import socket
import subprocess
import tempfile
import uuid
import weakref
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cell_sim
from cell_core.errors import UserError
from cell_sim.gazebo.installation import find_gazebo
from cell_sim.gazebo.protocol import Request

DEADLINE = 120.0
"""Wall seconds for any answer. The first takes longest: Mesa compiles the shaders."""
LOG_LINES = 8


class Gazebo:
    """Runs one server at a time."""

    def __init__(self) -> None:
        self._prefix = find_gazebo()
        self.folder = Path(tempfile.mkdtemp(prefix="cell-gazebo-"))
        """The server's home and working directory."""
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self.folder, True)
        # Not by PYTHONPATH, which might bring this Python's other packages along.
        (self.folder / cell_sim.__name__).symlink_to(Path(cell_sim.__file__).parent)
        self._log = self.folder / "server.log"
        self._server: tuple[subprocess.Popen[bytes], Connection] | None = None

    def launch(self) -> None:
        self.stop()
        ours, theirs = socket.socketpair()
        program = [str(self._prefix / "bin/python"), "-sBm", "cell_sim.gazebo.server"]
        with theirs, self._log.open("w") as log:
            child = subprocess.Popen(
                [*program, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                cwd=self.folder,
                env=self._environment(),
                # After Ctrl-C the arm still has to brake.
                start_new_session=True,
            )
        self._server = child, Connection(ours.detach())

    def ask(self, request: Request) -> Any:
        if self._server is None:
            raise UserError("Gazebo has stopped. Start the cell again.")
        connection = self._server[1]
        try:
            connection.send(request)
            if connection.poll(DEADLINE):
                return connection.recv()
            cause = f"did not answer in {DEADLINE:.0f} s"
        except (EOFError, ConnectionError):
            cause = "has stopped"
        self.stop()
        said = "\n".join(self._log.read_text(errors="replace").splitlines()[-LOG_LINES:])
        raise UserError(
            f"Gazebo in {self._prefix} {cause}. Check it against docs/gazebo.md, and start the "
            f"cell again. Its last output:\n{said}"
        )

    def stop(self) -> None:
        if self._server:
            (child, connection), self._server = self._server, None
            with child, connection:
                child.kill()

    def close(self) -> None:
        self.stop()
        self._remove_folder()

    def _environment(self) -> dict[str, str]:
        """Nothing is inherited: ROS's libraries, a display or a relay would all get in the way."""
        prefix = self._prefix
        return {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": f"cell-{uuid.uuid4().hex}",
            "OGRE2_RESOURCE_PATH": str(prefix / "lib/OGRE-Next"),
            "__EGL_VENDOR_LIBRARY_DIRS": str(prefix / "share/glvnd/egl_vendor.d"),
        }
