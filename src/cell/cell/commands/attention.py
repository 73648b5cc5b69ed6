"""`cell attention`: where in its pictures a run's policy looks."""

import argparse
from pathlib import Path

import PIL.Image

from cell.commands import Result
from cell_core.errors import UserError
from cell_core.files import destination, replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="a folder from `cell train`, as runs/NAME/seed-0")
    parser.add_argument("--out", type=Path, help="a PNG file; default: a new attention*.png")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(arguments: argparse.Namespace) -> Result:
    if arguments.out and arguments.out.suffix.lower() != ".png":
        raise UserError(f"Cannot draw into {arguments.out}. End its name in .png.")
    out = destination(arguments.out, "attention.png", overwrite=arguments.overwrite)

    from cell_learn.attention import attention_sheet

    sheet = PIL.Image.fromarray(attention_sheet(arguments.run))
    with replacing(out) as partial:
        sheet.save(partial)
    return Result(f"Red marks what moves the policy's actions most. See {out}.", {"out": str(out)})
