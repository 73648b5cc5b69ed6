"""`cell report`: statistics and plots over the runs of `cell train`."""

import argparse
from pathlib import Path
from typing import Any

from cell.commands import Result
from cell.commands._options import picture_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="+", type=Path, help="a run, or a folder with runs in it")
    parser.add_argument(
        "--out", type=Path, help="the plots: PNG, SVG or PDF; default: a new report*.png"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(arguments: argparse.Namespace) -> Result:
    from cell_learn.report.comparison import Comparison, find_runs
    from cell_learn.report.plots import draw

    comparison = Comparison(find_runs(arguments.run))
    out = picture_file(arguments.out, "report.png", overwrite=arguments.overwrite)
    draw(comparison, out)
    summary = comparison.summary()
    return Result("\n".join([*_lines(summary), f"Plots: {out}"]), summary | {"plots": str(out)})


def _lines(summary: dict[str, Any]) -> list[str]:
    def interval(each: dict[str, float]) -> str:
        return "{value:.3f} [{low:.3f}, {high:.3f}]".format(**each)

    def row(label: str, estimates: dict[str, Any]) -> str:
        cells = [
            f"{k.replace('_', ' ')} {interval(v)}" for k, v in estimates.items() if k != "tasks"
        ]
        return f"  {label}: {'; '.join(cells)}"

    lines = [f"Final {summary['metric'].replace('_', ' ')} of each run:"]
    for each in summary["runs"]:
        score = "no score" if each["score"] is None else f"{each['score']:.3f}"
        lines.append(
            "  {method}, {task}, seed {seed}: {0}, {status} at {steps} steps".format(score, **each)
        )
    for method, estimates in summary["methods"].items():
        lines.append(f"{method}, with 95% intervals:")
        lines += [row(task, each) for task, each in estimates["tasks"].items()]
        if len(estimates["tasks"]) > 1:
            lines.append(row("all tasks", estimates))
    for each in summary["improvement"]:
        lines.append(f"Probability that {each['method']} beats {each['over']}: {interval(each)}")
    return lines
