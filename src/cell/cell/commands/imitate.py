"""`cell imitate`: one arm learns to reach from another's demonstrations."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import add_arms, add_runs, between
from cell.resources import cell_or_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_arms(parser, "that shows the task", "that learns it")
    add_runs(parser, "runs/METHOD")
    parser.add_argument(
        "--demonstrations",
        type=between(int, 0, 10**6),
        default=3000,
        help="before they are mapped; 0 learns from scratch; default: 3000",
    )
    parser.add_argument(
        "--episodes", type=between(int, 0, 10**6), default=500, help="of PPO; default: 500"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")


def run(arguments: argparse.Namespace) -> Result:
    source, target = cell_or_model(arguments.source), cell_or_model(arguments.to)

    from cell.imitating import Imitation
    from cell_learn.runner import describe
    from cell_learn.runs import POLICY

    course = Imitation(source, target, arguments.demonstrations, arguments.episodes)
    out = (arguments.out or Path("runs", course.method)).resolve()
    lines, data = [], []
    for seed in dict.fromkeys(arguments.seed):
        folder = out / f"seed-{seed}"
        record = course.run(seed, folder, overwrite=arguments.overwrite)
        assert record.score
        before = record.curve[0]
        lines.append(
            f"Seed {seed}: {describe(before)} before PPO; {describe(record.score)} after "
            f"{arguments.episodes} episodes. The policy is {folder / POLICY}"
        )
        scores = {"before": before.model_dump(), "score": record.score.model_dump()}
        data.append({"folder": str(folder), "seed": seed, **scores})
    return Result("\n".join(lines), {"runs": data})
