import resource
from contextlib import contextmanager

import pytest

from cell_core.pick_log import PickLog
from cell_grasping.journal import Journal


@pytest.fixture
def log(tmp_path):
    return PickLog(tmp_path / "picks.sqlite", create=True)


@pytest.fixture
def journal(log):
    return Journal(log)


@pytest.fixture
def full_disk():
    """For the length of a block, the kernel refuses this process every write to a file."""

    @contextmanager
    def full():
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return full
