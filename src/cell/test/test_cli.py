import subprocess
import sys

import pytest

from cell.commands import COMMANDS


def cell(*arguments):
    return subprocess.run(["cell", *arguments], capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    script = "import sys, cell.cli; cell.cli.main([]); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(COMMANDS) <= set(words)
    assert not {"numpy", "pydantic", "rclpy"} & set(words)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    assert cell(command, "--help").stdout.startswith(f"usage: cell {command}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fly"], "invalid choice: 'fly'"),
        (["up", "--fast"], "unknown arguments: --fast"),
        (["up", "--parts", "nowhere"], "not a part bundle"),
        (["retreat", "--mm", "0.05"], "not between 1 and 200"),
        (["log", "--records", "nowhere"], "There is no pick log"),
    ],
)
def test_a_mistake_is_one_line_and_status_two(arguments, message):
    result = cell(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
