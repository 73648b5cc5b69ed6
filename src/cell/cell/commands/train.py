"""`cell train`: reinforcement learning, from a recipe to an exported policy."""

import argparse
from pathlib import Path

from cell.commands import Result
from cell.commands._options import add_changes, add_runs, between
from cell.resources import RECIPES
from cell_core.errors import UserError
from cell_core.recipes import shipped_recipes
from cell_learn.recipe_files import load_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shipped = ", ".join(shipped_recipes(RECIPES))
    parser.add_argument("recipe", help=f"a YAML file, or one of {shipped}")
    add_runs(parser, "runs/RECIPE")
    add_changes(parser, "agent.algorithm=td3")
    parser.add_argument("--method", help="the name that `cell report` groups by; default: RECIPE")
    parser.add_argument(
        "--threads", type=between(int, 1, 256), default=1, help="of the learner; default: 1"
    )
    parser.add_argument("--cluster", metavar="HOST:PORT", help="a running Ray cluster to use")
    parser.add_argument("--overwrite", action="store_true", help="start afresh, and do not resume")


def run(arguments: argparse.Namespace) -> Result:
    recipe = load_recipe(arguments.recipe, RECIPES, arguments.set)
    if recipe.collection.resource and not arguments.cluster:
        raise UserError(
            "collection.resource names nodes of a Ray cluster. Add --cluster HOST:PORT."
        )

    from cell_learn.runner import Order, describe, train
    from cell_learn.runs import POLICY

    name = Path(arguments.recipe).stem
    out = (arguments.out or Path("runs", name)).resolve()
    method, threads, overwrite = arguments.method or name, arguments.threads, arguments.overwrite
    orders = [
        Order(recipe, method, seed, out / f"seed-{seed}", threads, overwrite)
        for seed in dict.fromkeys(arguments.seed)
    ]
    if arguments.cluster:
        from cell_learn.cluster import train_on_cluster

        records = train_on_cluster(orders, arguments.cluster)
    else:
        records = [train(order) for order in orders]

    lines, data = [], []
    for order, record in zip(orders, records, strict=True):
        if score := record.score:
            lines.append(
                f"Seed {record.seed}, after {score.steps} steps: {describe(score)} in "
                f"{score.episodes} fresh episodes. The policy is {order.folder / POLICY}"
            )
        else:
            lines.append(f"Seed {record.seed} diverged. {record.cause}")
        facts = record.model_dump(include={"seed", "status", "cause", "score"})
        data.append({"folder": str(order.folder), **facts})
    diverged = any(record.status == "diverged" for record in records)
    return Result("\n".join(lines), {"runs": data}, int(diverged))
