"""A node's share in a changeover: it loads the new bundle beside the old one, then swaps them."""

from collections.abc import Callable
from pathlib import Path

from cell_core.bundle import Bundle, load_bundle
from cell_core.errors import Code, Failure, UserError
from cell_interfaces.srv import PrepareBundle
from cell_ros import topics
from cell_ros.answers import answering
from cell_ros.runtime import CellNode


class FromBundle[T]:
    """`value` is what `make` gives for the running bundle. `make` may raise `UserError`."""

    def __init__(
        self,
        node: CellNode,
        make: Callable[[Bundle], T],
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._make, self._on_change = node, make, on_change
        self.value = make(node.bundle)
        self._prepared: dict[str, tuple[Bundle, T]] = {}
        name = topics.PREPARE_BUNDLE.format(node=node.get_name())
        node.create_service(PrepareBundle, name, self._serve)

    async def _serve(
        self, request: PrepareBundle.Request, response: PrepareBundle.Response
    ) -> PrepareBundle.Response:
        with answering(response):
            if request.commit and self._node.bundle.folder == Path(request.path):
                return response
            # A node that was restarted since it prepared has to load the bundle again.
            if not (request.commit and request.path in self._prepared):
                self._prepared = {}
                loaded = await self._node.in_thread(self._load, request.path)
                self._prepared = {request.path: loaded}
            if request.commit:
                self._node.bundle, self.value = self._prepared.pop(request.path)
                self._on_change()
        return response

    def _load(self, path: str) -> tuple[Bundle, T]:
        try:
            bundle = load_bundle(Path(path))
            return bundle, self._make(bundle)
        except UserError as error:
            raise Failure(Code.BAD_BUNDLE, str(error)) from error
