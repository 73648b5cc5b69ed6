import json
import signal

import pytest
from PIL import Image

from cell.cli import main
from cell_learn.runs import Point, Record


@pytest.fixture
def cell(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Gives its status, and its JSON or its complaint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line):
        status = main([*line.split(), "--json"])
        printed = capsys.readouterr()
        return status, json.loads(printed.out.splitlines()[-1]) if printed.out else printed.err

    return run


def store(folder, method, seed, rate, status="finished", task="A-v0", steps=100, **more):
    point = Point(
        steps=100, seconds=1, cpu_seconds=1, episodes=9, mean_return=-9, success_rate=rate
    )
    recipe = {"environment": {"id": task, **more}, "steps": steps}
    score = point if status == "finished" else None
    folder.mkdir(parents=True)
    Record(
        method=method, seed=seed, recipe=recipe, status=status, curve=[point], score=score
    ).write(folder)


def test_train_then_report(cell, tmp_path):
    short = "--set steps=230 --set evaluation.final_episodes=4 --set environment.id=Pendulum-v1"
    status, trained = cell(f"train reach --seed 5 6 {short} --set environment.max_steps=10")
    assert status == 0
    assert (tmp_path / "runs/reach/seed-6/policy/policy.onnx").is_file()
    status, report = cell("report runs")
    returns = [run["score"]["mean_return"] for run in trained["runs"]]
    assert (status, report["metric"]) == (0, "mean_return")
    assert report["methods"]["reach"]["mean"]["value"] == pytest.approx(sum(returns) / 2)
    assert Image.open(tmp_path / "report.png").width > 1000


def test_a_diverged_seed_fails_the_command(cell):
    status, result = cell("train reach --set agent.learning_rate=1e6")
    assert (status, result["runs"][0]["status"]) == (1, "diverged")


def test_a_report_counts_failed_seeds_and_overwrites_nothing(cell, tmp_path):
    store(tmp_path / "old/0", "old", 0, 0.5)
    store(tmp_path / "new/0", "new", 0, 0.9)
    store(tmp_path / "new/1", "new", 1, 0.9, "diverged")
    store(tmp_path / "new/2", "new", 2, 0.1, "unfinished")
    store(tmp_path / "new/b", "new", 0, 0.65, task="B-v0")
    (tmp_path / "report.png").write_text("mine")
    _, report = cell("report new old new/0")
    assert [run["score"] for run in report["runs"]] == [0.9, 0, None, 0.65, 0.5]
    assert report["methods"]["new"]["mean"]["value"] == pytest.approx(0.55)
    assert report["improvement"][0]["value"] == 0.5
    assert report["plots"].endswith("report-2.png")
    assert cell("report new --out report.png")[0] == 2
    assert (tmp_path / "report.png").read_text() == "mine"


def test_runs_on_unlike_problems_are_not_compared(cell, tmp_path):
    store(tmp_path / "runs/a", "a", 0, 0.5, max_steps=20)
    store(tmp_path / "runs/b", "b", 0, 0.9, max_steps=100)
    _, report = cell("report runs")
    assert [run["task"] for run in report["runs"]] == ["A-v0 max_steps=20", "A-v0 max_steps=100"]
    assert report["improvement"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train push", ", fetch_push, "),
        ("train reach --set collection.resource=robot", "Add --cluster"),
        ("report nowhere", "no run in nowhere"),
        ("report a same", "have the same seed"),
        ("report a longer", "differ in their recipes"),
        ("report a --out plots.txt", ".png"),
    ],
)
def test_mistakes(cell, tmp_path, line, message):
    store(tmp_path / "a", "m", 0, 1)
    store(tmp_path / "same", "m", 0, 1)
    store(tmp_path / "longer", "m", 1, 1, steps=200)
    status, complaint = cell(line)
    assert status == 2
    assert message in complaint
