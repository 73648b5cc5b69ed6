import re

import pytest

from cell.claims import private_domain


@pytest.fixture(scope="session", autouse=True)
def _private_ros_domain():
    """No test is heard by a running cell, or by another run of the tests."""
    with private_domain():
        yield


def pytest_addoption(parser):
    parser.addoption(
        "--may-skip",
        metavar="REGEX",
        help="Fail every test that skips, unless its reason matches this.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _judge_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _judge_skip((yield), collector.config)


def _judge_skip(report, config):
    allowed = config.getoption("may_skip")
    if allowed is not None and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not re.search(allowed, reason):
            report.outcome, report.longrepr = "failed", f"This test must run here. {reason}"
    return report
