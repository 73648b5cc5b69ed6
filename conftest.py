import pytest

from cell.claims import private_domain


@pytest.fixture(scope="session", autouse=True)
def _private_ros_domain():
    """No test is heard by a running cell, or by another run of the tests."""
    with private_domain():
        yield
