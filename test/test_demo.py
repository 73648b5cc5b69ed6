"""The README's first command, and the benchmark through ROS."""

import json
import subprocess

import PIL.Image


def cell(folder, *arguments):
    done = subprocess.run(
        ["cell", *arguments, "--json"], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_demo_clears_the_table_and_replaces_no_file(tmp_path):
    (tmp_path / "demo.png").write_text("mine")
    answer = cell(tmp_path, "demo")
    assert (answer["placed"], answer["total"]) == (4, 4)
    assert (tmp_path / "demo.png").read_text() == "mine"
    assert PIL.Image.open(answer["film"]).entropy() > 4


def test_the_benchmark_sees_the_same_through_ros(tmp_path):
    arguments = ("bench", "pick", "--attempts", "5", "--seed", "1000")
    inside, over_ros = cell(tmp_path, *arguments), cell(tmp_path, *arguments, "--via", "ros")
    assert inside["successes"] == over_ros["successes"] == 5
    assert inside["transfer_mm_median"] == over_ros["transfer_mm_median"]
