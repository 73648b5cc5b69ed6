"""Where everything is installed, a skipped test counts as a failure."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

INSIDE = "import pytest\ndef test_a(): pytest.importorskip('absent_package')\n"
ON_IMPORT = "import pytest\npytest.importorskip('absent_package')\n"


@pytest.mark.parametrize("source", [INSIDE, ON_IMPORT], ids=["inside", "on import"])
@pytest.mark.parametrize(("allowed", "passes"), [("absent_", True), ("Gazebo", False)])
def test_only_the_named_reasons_may_skip(tmp_path, monkeypatch, source, allowed, passes):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_skipping.py").write_text(source)
    (tmp_path / "test_passing.py").write_text("def test_b(): assert __name__\n")
    command = [sys.executable, "-m", "pytest", f"--may-skip={allowed}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode == 0) == passes
    assert ("must run here" in result.stdout) != passes
