"""One module for each command, listed in `COMMANDS` and imported only when it is run.

A module has ``add_arguments(parser)`` and ``run(arguments) -> Result | None``. Progress goes to
standard error, so that standard output holds only the result.
"""

import re
import sys
from dataclasses import dataclass

COMMANDS = {
    "demo": "Start the simulated cell, clear its table and save a picture.",
    "inspect": "Show the size, resting poses and grasps of the part in a CAD file.",
    "teach": "Make a part bundle from CAD files.",
    "generate": "Make a dataset of labelled pictures from CAD files or a bundle.",
    "detect": "Find a bundle's parts in image files.",
    "evaluate": "Score a bundle on labelled photos.",
    "adapt": "Improve a bundle's detector with photos, labelled or not.",
    "calibrate": "Measure where the camera, the table and the tool are.",
    "touch": "Measure where a tray is, by three touches.",
    "doctor": "Check a running cell before it moves.",
    "up": "Start the cell, and run it until Ctrl-C.",
    "grasp": "Have the running cell pick and place a part.",
    "clear": "Have the running cell clear its table, and say what remains.",
    "play": "Have the running cell play the wire loop.",
    "step": "In step mode, let the next phase begin.",
    "stop": "Brake the arm, and keep it still until a reset.",
    "reset": "Clear a stop or a fault. Nothing moves.",
    "release": "Part the fingers, so that what they hold can be taken out.",
    "home": "Take the arm slowly to its home position, with whatever it holds.",
    "retreat": "Back the tool away slowly along its axis, after a confirmation.",
    "empty": "Declare that the parts have been taken off a target, or off all.",
    "load": "Change the running cell over to another bundle.",
    "status": "Show what the running cell is doing, and which nodes are in trouble.",
    "log": "List the picks, or export them and the pictures of those that failed.",
    "replay": "Work through a failed pick's picture again, with no cell running.",
    "retarget": "Convert a recorded joint trajectory for another arm.",
    "follow": "Have the running cell play a joint trajectory, after a confirmation.",
    "train": "Learn a motion policy by reinforcement, from a recipe.",
    "assemble": "Learn to insert a part, from its CAD file and its fixture's.",
    "imitate": "Have one arm learn to reach from another's demonstrations.",
    "report": "Compare training runs, with intervals and plots.",
    "attention": "Show where in its pictures a trained policy looks.",
    "subgoals": "Draw a hierarchical policy's subgoals, and what it thinks others worth.",
    "bench": "Run a benchmark in simulation.",
    "test": "Run the tests. Further arguments go to pytest.",
}


@dataclass(frozen=True)
class Result:
    text: str
    """For a person."""
    data: object
    """Printed in its place with --json."""
    status: int = 0


def printable(text: str) -> str:
    """With its control characters spelt out, so that a name cannot command the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
