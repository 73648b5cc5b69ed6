"""The two ways in which things go wrong: a user's mistake, and a failure of the running cell."""

from enum import IntEnum


class UserError(Exception):
    """Bad input. The message names the cause and the fix; commands exit with status 2."""


class Code(IntEnum):
    """Why a request failed. cell_interfaces/msg/Code carries the same numbers."""

    OK = 0
    UNKNOWN_PART = 1
    NONE_SEEN = 2
    UNREACHABLE = 3
    BLOCKED = 4
    MISSED = 5
    DROPPED = 6
    STALE_CAMERA = 7
    BUSY = 8
    STOPPED = 9
    UNKNOWN_TARGET = 10
    TARGET_OCCUPIED = 11
    NO_GRASP = 12
    POOR_FIT = 13
    BAD_CAMERA = 14
    NO_DEPTH = 15
    UNSAFE = 16
    ARM_FAULT = 17
    GRIPPER_FAULT = 18
    HOLDING = 19
    TIMEOUT = 20
    BAD_REQUEST = 21
    INTERNAL = 22
    NOT_CALIBRATED = 23
    CONTACT = 24
    STACKED = 25
    HOVERING = 26
    NOT_SEATED = 27
    WRONG_FACE = 28
    UNKNOWN_JOB = 29
    NOT_IN_JOB = 30
    INTERRUPTED = 31
    NOT_RECORDED = 32
    BAD_BUNDLE = 33
    UNCONFIRMED = 34
    TOO_MANY = 35


class Failure(Exception):
    """A request that the cell could not carry out, with a sentence for the operator."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
