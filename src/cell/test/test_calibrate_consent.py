"""A real arm moves for a calibration only once a person has agreed."""

import io
from unittest.mock import Mock

import pytest

from cell.calibrating import live
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell.running import Setup
from cell_core.errors import UserError


@pytest.mark.parametrize(
    ("typed", "yes", "gap", "grips", "moves"),
    [
        ("", False, 0.02, False, False),
        ("\n", False, 0.02, False, False),
        ("no\n", False, 0.02, False, False),
        ("Yes\n", False, 0.02, False, True),
        ("", True, 0.02, False, True),
        ("", True, 0.085, False, False),
        ("yes\n", False, 0.085, True, False),
        ("yes\nyes\n", False, 0.085, True, True),
        ("yes\nyes\n", False, float("nan"), True, True),
    ],
)
def test_consent(monkeypatch, typed, yes, gap, grips, moves):
    motion, collector = Mock(**{"gap.return_value": gap}), Mock()
    monkeypatch.setattr(live, "MotionClient", lambda _: motion)
    monkeypatch.setattr(live, "Sensors", Mock())
    monkeypatch.setattr(live, "Collector", collector)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    setup = Setup(DEMO_BUNDLE, DEFAULT_CONFIG, None, "real", 0.1)
    gathering = live.Live(None, setup, Mock(), confirmed=yes)
    if moves:
        gathering.record("camera")
    else:
        with pytest.raises(UserError):
            gathering.record("camera")
    assert (motion.grip.called, collector.called) == (grips, moves)
