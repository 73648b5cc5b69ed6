"""`cell assemble`: an insertion policy, from the CAD files of a part and its fixture."""

import argparse
import math
import tempfile
import time
from pathlib import Path

from cell.commands import Result, progress
from cell.commands._options import between
from cell_core.config.space import Pose
from cell_core.errors import UserError
from cell_core.files import destination, writing
from cell_geometry.cad.units import METRES_PER_UNIT

CHECKS = 100
RELIABLE = 0.95
NEAREST, FURTHEST = 0.02, 0.15
"""The start's distance, m."""
FEWEST_STEPS = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", type=Path, metavar="PART", help="a CAD file")
    parser.add_argument("fixture", type=Path, metavar="FIXTURE", help="a CAD file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--units", choices=METRES_PER_UNIT, help="of a file that declares none")
    for option, most, default, names, meaning in (
        ("--at", 30, (0, 0, 0), "XYZ", "the assembled part's origin in the fixture's frame, m"),
        ("--rpy", math.tau, (0, 0, 0), "RPY", "its roll, pitch and yaw there, rad"),
        ("--start", FURTHEST, (0, 0, 0.05), "XYZ", "from there to where it starts, m"),
    ):
        parser.add_argument(
            option,
            nargs=3,
            type=between(float, -most, most),
            default=default,
            metavar=tuple(names),
            help=f"{meaning}; default: {' '.join(map(str, default))}",
        )
    parser.add_argument(
        "--fit",
        type=between(float, 0, 0.001),
        default=0.0,
        help="the room on each side that the real parts have beyond their CAD, m",
    )
    parser.add_argument(
        "--teacher",
        choices=("planner", "agent"),
        default="planner",
        help="who takes the part out: a sampling planner (default), or a learning agent",
    )
    parser.add_argument(
        "--demonstrations", type=between(int, 0, 10**4), default=1000, help="default: 1000"
    )
    steps = between(int, FEWEST_STEPS, 10**7)
    parser.add_argument(
        "--agent-steps", type=steps, default=15_000, metavar="STEPS", help="default: 15000"
    )
    parser.add_argument(
        "--fine-tune", type=steps, default=0, metavar="STEPS", help="practise after cloning"
    )
    parser.add_argument("--seed", type=between(int, 0, 10**6), default=0)


def run(arguments: argparse.Namespace) -> Result:
    began, out = time.monotonic(), arguments.out
    if out.exists():
        raise UserError(f"{out} exists. Remove it, or choose another --out.")
    if not NEAREST <= math.hypot(*arguments.start) <= FURTHEST:
        raise UserError(f"--start must be {NEAREST:g} to {FURTHEST:g} m from the assembled pose.")
    if not (arguments.demonstrations or arguments.fine_tune):
        raise UserError("With no demonstrations there is nothing to learn from. Add --fine-tune.")

    from cell_learn.assembly import course, picture
    from cell_learn.assembly.planner import Unfit
    from cell_learn.assembly.preparation import Job, prepare

    pose = Pose(xyz=arguments.at, rpy=arguments.rpy)
    job = Job(
        arguments.part, arguments.fixture, pose, arguments.start, arguments.fit, arguments.units
    )
    method = course.Method(
        arguments.teacher,
        arguments.demonstrations,
        arguments.agent_steps,
        arguments.fine_tune,
        arguments.seed,
    )
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        drafts = tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent)
    with drafts:
        draft = Path(drafts.name, out.name)
        draft.mkdir()
        try:
            task = prepare(job)
            lesson = course.demonstrate(task, draft, method, progress)
        except Unfit as unfit:
            shown = destination(None, f"{out}-problem.png", overwrite=False)
            picture.draw(unfit.pair, unfit.offsets, str(unfit), shown)
            raise UserError(f"{unfit} See {shown}.") from unfit
        if arguments.demonstrations and not lesson.demonstrations:
            raise UserError(
                "The agent never got the part out. Raise --agent-steps, or drop --teacher."
            )
        episodes = course.learn(lesson, draft, method, progress)
        progress("Trying the policy out.")
        endings = course.endings(course.try_out(draft, CHECKS, method.seed, course.CHECKING))
        picture.draw(task.pair, list(lesson.way[::8]), "The planner's way", draft / "way.png")
        with writing(out):
            draft.rename(out)

    seated, seconds = endings.get("seated", 0), round(time.monotonic() - began, 1)
    room = min(map(task.pair.clearance, lesson.way))
    text = (
        f"In simulation, {seated} of {CHECKS} insertions ended within 1 mm and 1°, with no "
        f"contact. The narrowest place leaves {room * 1000:.2f} mm. The policy is {out}, after "
        f"{seconds:.0f} s."
    )
    if unreliable := seated < RELIABLE * CHECKS:
        text += " That is too few to rely on. Try more --demonstrations, or another --seed."
    facts = {"attempts": CHECKS, "successes": seated, "endings": endings, "episodes": episodes}
    facts |= {"clearance_mm": round(room * 1000, 3), "seconds": seconds, "out": str(out.absolute())}
    return Result(text, facts, int(unreliable))
