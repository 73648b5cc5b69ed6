"""A real arm moves for a calibration only once a person has agreed."""

import io
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from cell.calibrating import live
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell.running import Setup
from cell_core.errors import UserError


@pytest.mark.parametrize(
    ("typed", "yes", "grips", "moves"),
    [
        ("", False, False, False),
        ("\n", False, False, False),
        ("no\n", False, False, False),
        ("", True, False, False),
        ("yes\n", False, True, False),
        ("yes\n", True, True, True),
        ("Yes\nyes\n", False, True, True),
    ],
)
def test_consent(monkeypatch, tmp_path, typed, yes, grips, moves):
    # Fingers that are nearly closed may still be loose on the board.
    motion, collector = Mock(**{"gap.return_value": 0.02}), Mock()
    monkeypatch.setattr(live, "MotionClient", lambda _: motion)
    monkeypatch.setattr(live, "Sensors", Mock())
    monkeypatch.setattr(live, "Collector", collector)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    config = Path(shutil.copy(DEFAULT_CONFIG, tmp_path))
    setup = Setup(DEMO_BUNDLE, config, None, "real", 0.1)
    gathering = live.Live(None, setup, Mock(), confirmed=yes)
    if moves:
        gathering.record("camera")
    else:
        with pytest.raises(UserError):
            gathering.record("camera")
    assert (motion.grip.called, collector.called) == (grips, moves)


def test_a_real_arm_does_not_move_by_an_example_cell_file():
    setup = Setup(DEMO_BUNDLE, DEFAULT_CONFIG, None, "real", 0.1)
    with pytest.raises(UserError, match="example"):
        live.Live(None, setup, Mock(), confirmed=True)
