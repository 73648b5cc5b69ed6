"""What the pick sequence tells of its course."""

from cell_core.errors import Failure
from cell_grasping.transfer import Transfer


class Watcher:
    """This one does nothing with it."""

    def announce(self, phase: str) -> None:
        """Before each phase starts. May raise, to end the request."""

    def chose(self, transfer: Transfer) -> None: ...

    def holds(self, transfer: Transfer | None) -> None:
        """Before the fingers close, when it may raise; and with None once they are empty."""

    def gave_up(self, failure: Failure) -> None:
        """On the part last chosen, while clearing the table."""
