"""Leads the nodes from one bundle to another: all of them, or none."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cell_core.bundle import Bundle, load_bundle
from cell_core.errors import Code, Failure, UserError
from cell_geometry.suitability import check_bundle
from cell_interfaces.srv import PrepareBundle
from cell_ros import topics
from cell_ros.answers import succeeded
from cell_ros.calls import Service
from cell_ros.runtime import CellNode

# Wall seconds.
FIND_TIMEOUT = 15.0
"""Enough for a node that is being restarted."""
LOAD_TIMEOUT = 60.0


class Changeover:
    def __init__(self, node: CellNode, followers: Sequence[str]) -> None:
        self._node = node
        self._services = [
            Service(node, PrepareBundle, topics.PREPARE_BUNDLE.format(node=name), server=name)
            for name in followers
        ]
        self._behind = list(self._services) if node.restarts else []
        """Those that may still run the bundle before. This node may have died while leading."""

    def prepare[T](self, path: str, make: Callable[[Bundle], T]) -> tuple[Bundle, T]:
        """After a failure, nothing has changed. After a success, `catch_up` must follow."""
        if not Path(path).is_absolute():
            raise Failure(Code.BAD_REQUEST, f"Give the bundle's absolute path, not '{path}'.")
        try:
            bundle = load_bundle(Path(path))
            check_bundle(self._node.config, bundle)
            made = make(bundle)
            with self._node.records.changing_bundle(bundle.folder) as copy:
                for service in self._services:
                    self._ask(service, copy, commit=False, origin=bundle.folder)
        except (UserError, Failure) as error:
            code = error.code if isinstance(error, Failure) else Code.BAD_BUNDLE
            raise Failure(code, f"{error} The old bundle is still running.") from error
        self._behind = list(self._services)
        return bundle, made

    def catch_up(self) -> None:
        """Fails while any node may run another bundle than this one does."""
        copy = self._node.records.bundle.resolve()
        while self._behind:
            try:
                self._ask(self._behind[0], copy, commit=True)
            except Failure as failure:
                rest = "Not every node has the cell's bundle yet. The next pick tries again first."
                raise Failure(failure.code, f"{failure} {rest}") from failure
            del self._behind[0]

    def _ask(self, service: Service, copy: Path, commit: bool, origin: Path | None = None) -> None:
        request = PrepareBundle.Request(path=str(copy), commit=commit)
        service.wait_for_server(FIND_TIMEOUT)
        try:
            answer = service.call(request, LOAD_TIMEOUT)
        except Failure:
            # Asking twice does no harm, and a node that was just restarted may not have heard.
            if not service.life():
                raise
            service.wait_for_server(FIND_TIMEOUT)
            answer = service.call(request, LOAD_TIMEOUT)
        answer.message = answer.message.replace(str(copy), str(origin or copy))
        succeeded(answer)
