"""`cell replay`: what the cell saw and chose before a pick failed, and what it would now."""

import argparse
import math
from pathlib import Path
from typing import Any

from cell.commands import Result, _records
from cell.commands._options import between
from cell.resources import config_path
from cell_core.arrays import Floats
from cell_core.bundle import load_bundle
from cell_core.config import CellConfig, load_config
from cell_core.documents import validate
from cell_core.errors import Failure, UserError
from cell_core.evidence import Choice
from cell_core.files import expanded
from cell_core.pick_table import local_time
from cell_core.poses import yaw_of
from cell_core.sightings import Sighting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("number", type=between(int, 1, 2**62), help="of a pick in `cell log`")
    parser.add_argument(
        "--parts", type=expanded, metavar="BUNDLE", help="default: the one that was running"
    )
    parser.add_argument("--config", help="a cell file; default: the values that were in force")
    _records.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    log, number = _records.open_log(arguments), arguments.number
    pick, evidence = log.pick(number), log.evidence(number)
    if not (pick and evidence):
        newest = ", ".join(map(str, log.with_evidence()[-10:]))
        raise UserError(
            f"{log.file} has no {'picture of ' if pick else ''}pick {number}. "
            f"Only failed picks keep their picture. The latest with one: {newest or 'none'}."
        )
    state = evidence.state
    folder = (arguments.parts or Path(state["bundle"])).resolve()
    if not (arguments.parts or folder.is_dir()):
        raise UserError(f"The pick's bundle {folder} is not here. Give one with --parts.")
    config = (
        load_config(config_path(arguments.config))
        if arguments.config
        else validate(state["config"], CellConfig, f"The cell file of pick {number}")
    )

    from cell.replaying import replay

    again = replay(evidence, config, load_bundle(folder))
    refusal = again.outcome if isinstance(again.outcome, Failure) else None
    then = _findings(evidence.look.sighting, evidence.choice)
    then |= {"bundle": state["bundle"], "code": pick.code, "message": pick.message}
    now = _findings(again.sighting, again.outcome if isinstance(again.outcome, Choice) else None)
    now |= {"bundle": str(folder), "code": 0, "message": ""}
    if refusal:
        now |= {"code": int(refusal.code), "message": refusal.message}
    lines = [
        f"Pick {number} failed on {local_time(pick):%Y-%m-%d at %H:%M:%S}, while {state['phase']}.",
        *_account("Then", then),
        *_account("Now", now),
    ]
    data = {"number": number, "asked": state["asked"], "phase": state["phase"]}
    return Result("\n".join(lines), data | {"then": then, "now": now})


def _findings(sighting: Sighting, choice: Choice | None) -> dict[str, Any]:
    parts = [
        {
            "part": each.part,
            "resting_pose": each.resting_pose,
            **_place(each.world_from_rest),
            "score": float(each.score),
            "ambiguous": bool(each.ambiguous),
        }
        for each in sighting.parts
    ]
    strangers = [
        dict(zip("xy", each.footprint.mean(0).tolist(), strict=True))
        | {"resembles": each.resembles, "stacked": bool(each.stacked)}
        for each in sighting.strangers
    ]
    grasp = choice and {
        "part": choice.placement.part,
        **_place(choice.pick),
        "width": float(choice.width),
        "slot": choice.slot,
    }
    return {"parts": parts, "strangers": strangers, "grasp": grasp}


def _place(pose: Floats) -> dict[str, float]:
    return {"x": float(pose[0, 3]), "y": float(pose[1, 3]), "yaw": yaw_of(pose)}


def _account(title: str, findings: dict[str, Any]) -> list[str]:
    def at(thing: dict[str, Any]) -> str:
        yaw = f", yaw {math.degrees(thing['yaw']):.1f}°" if "yaw" in thing else ""
        return f"at x {thing['x']:.4f}, y {thing['y']:.4f}{yaw}"

    lines = [
        f"Saw '{each['part']}' in resting pose {each['resting_pose']} {at(each)}, "
        f"score {each['score']:.2f}{', ambiguous' * each['ambiguous']}."
        for each in findings["parts"]
    ]
    for each in findings["strangers"]:
        kind = "a pile with" if each["stacked"] else "something that does not fit"
        what = f"{kind} '{each['resembles']}'" if each["resembles"] else "an unknown object"
        lines.append(f"Saw {what} {at(each)}.")
    lines = lines or ["Saw nothing."]
    if grasp := findings["grasp"]:
        lines.append(
            f"Chose to grip '{grasp['part']}' {at(grasp)}, {grasp['width'] * 1000:.1f} mm wide, "
            f"for {repr(grasp['slot']) if grasp['slot'] else 'the table'}."
        )
    lines += [findings["message"]] if findings["message"] else []
    return [f"{title}, with {findings['bundle']}:", *(f"  {line}" for line in lines)]
