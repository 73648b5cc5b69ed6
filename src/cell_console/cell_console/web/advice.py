"""Each code and phase in an operator's words. The cell's own message gives the particulars."""

from cell_core.errors import Code

_CALL = "Call whoever looks after the cell."

ADVICE = {
    Code.OK: ("Done", "Nothing needs doing."),
    Code.UNKNOWN_PART: ("That part has not been taught", "Choose a part from the list."),
    Code.NONE_SEEN: ("No such part in sight", "Lay parts inside the dashed region, well apart."),
    Code.UNREACHABLE: ("Out of the arm's reach", "Move the part towards the region's middle."),
    Code.BLOCKED: ("No room for the fingers", "Spread the parts out, and take other things away."),
    Code.MISSED: (
        "The fingers missed the part",
        "Check that it is the right part, and pick again. If it keeps happening, the camera may "
        "have been knocked and needs calibrating.",
    ),
    Code.DROPPED: (
        "A part was dropped",
        "Find the part and take it out. Its target counts as full until you mark it empty.",
    ),
    Code.STALE_CAMERA: ("No fresh picture", "Check the camera's cable and power, then try again."),
    Code.BUSY: ("The cell is busy", "Wait until it is ready. Stop always works."),
    Code.STOPPED: ("Stopped", "Check that nobody and nothing is in the arm's way, then Reset."),
    Code.UNKNOWN_TARGET: ("No target takes that part", "Choose another target."),
    Code.TARGET_OCCUPIED: ("The target is full", "Take the parts off it, then mark it empty."),
    Code.NO_GRASP: ("The part cannot be held as it lies", "Turn it onto another face."),
    Code.POOR_FIT: (
        "The part does not match its model",
        "Check it for damage, and the light for glare. Turn it a little, or take it out.",
    ),
    Code.BAD_CAMERA: ("The picture is unusable", "Check the light, and that the lens is clear."),
    Code.NO_DEPTH: ("The camera measured no distance", "Clean the lens, and shade any glare."),
    Code.UNSAFE: (
        "The move was refused as unsafe",
        "Try Retreat, then Home. If both are refused, jog the arm clear with its pendant.",
    ),
    Code.ARM_FAULT: (
        "The arm has a fault",
        "Read the pendant, remove the cause, and release any emergency stop. Then Reset.",
    ),
    Code.GRIPPER_FAULT: (
        "The gripper has a fault",
        "Check its cable and air, and that nothing jams the fingers. Then Reset.",
    ),
    Code.HOLDING: (
        "The gripper still holds something",
        "Pick to finish placing it. If that is refused, support the part and Open gripper.",
    ),
    Code.TIMEOUT: (
        "Part of the cell did not answer",
        "Wait until everything under Health is working. Check the gripper and the targets before "
        "you ask again.",
    ),
    Code.BAD_REQUEST: ("The request was not taken", "Check what you chose, and ask again."),
    Code.INTERNAL: ("The cell's software failed", f"Note the message and the time. {_CALL}"),
    Code.NOT_CALIBRATED: ("The camera needs calibrating", f"Do not pick until it is. {_CALL}"),
    Code.CONTACT: (
        "The tool hit something",
        "Find what it met, and check the fingers. Then Reset, Retreat and Home.",
    ),
    Code.STACKED: ("Parts lie on each other", "Lay each flat on the table, apart from the others."),
    Code.HOVERING: (
        "Hovering above the part",
        "The cell was started to hover, not to grip. Check that the fingers are centred.",
    ),
    Code.NOT_SEATED: (
        "The part did not go into its pocket",
        "Clean the pocket, and check that the tray sits in its place.",
    ),
    Code.WRONG_FACE: ("The part lies the wrong way up", "Turn it over."),
    Code.UNKNOWN_JOB: ("There is no such job", "Choose a job from the list."),
    Code.NOT_IN_JOB: ("This job does not take that part", "Take it out, or choose its job."),
    Code.INTERRUPTED: (
        "The work was cut off",
        "Check the gripper, and that the targets hold what this page says. Then ask again.",
    ),
    Code.NOT_RECORDED: (
        "The pick log cannot be written",
        f"The computer's disk is probably full, and nothing is picked until it has room. {_CALL}",
    ),
    Code.BAD_BUNDLE: ("The new parts could not be loaded", f"The old ones still run. {_CALL}"),
    Code.UNCONFIRMED: ("Waiting for confirmation", "Check the arm's way, then confirm."),
    Code.TOO_MANY: ("Too many requests", "Wait a moment. If it lasts, find what sends them."),
}
"""What has happened, and what to do."""

PHASES = {
    "checking": "Checking that the fingers are empty",
    "looking": "Looking at the table",
    "reaching": "Reaching for a part",
    "gripping": "Gripping",
    "carrying": "Carrying a part",
    "inserting": "Inserting a part",
    "turning": "Turning a part over",
    "withdrawing": "Moving clear",
    "loading": "Loading other parts",
}


def explain(code: int, message: str) -> dict[str, str]:
    """A pick log may hold a code of a later release."""
    title, advice = ADVICE[Code(code)] if code in set(Code) else (f"Fault {code}", _CALL)
    return {"title": title, "message": message, "advice": advice}
