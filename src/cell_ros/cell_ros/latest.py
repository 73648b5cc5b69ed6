"""The newest message of a topic, for threads that wait on it."""

from typing import Any


class Latest:
    """Give `keep` to a subscription. `message` is None until one comes."""

    def __init__(self) -> None:
        self.message: Any = None

    def keep(self, message: Any) -> None:
        self.message = message

    def forget(self) -> None:
        self.message = None
