"""Child processes that leave nothing behind."""

import multiprocessing
import os
import threading


def end_with_parent() -> None:
    """Call it in a child. An executor's child would otherwise outlive a killed parent for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
