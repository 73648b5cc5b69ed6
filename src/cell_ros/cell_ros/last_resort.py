"""Ending a process that hangs in native code, where no Python thread or handler can run."""

import ctypes
import faulthandler
import sys
import time

SIGEV_THREAD = 2


class _Notice(ctypes.Structure):
    """`struct sigevent`, for a function that is called in a thread of its own."""

    _fields_ = (
        ("argument", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("unused", ctypes.c_byte * 40),
    )


def exit_within(seconds: int, status: int) -> None:
    """If the process still runs by then, it shows its threads and ends with this status."""
    sys.stdout.flush()
    # faulthandler could end it too, but only with a status of 1.
    faulthandler.dump_traceback_later(seconds - 1)
    system, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    notice = _Notice(status, 0, SIGEV_THREAD, ctypes.cast(system["_exit"], ctypes.c_void_p))
    system.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(notice), ctypes.byref(timer))
    # A period of none, then the wait, each in seconds and nanoseconds.
    system.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, seconds, 0), None)
