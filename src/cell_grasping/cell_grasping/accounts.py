"""What was placed and what remains, as messages."""

from collections.abc import Sequence

from geometry_msgs.msg import Point

from cell_grasping.picker import Placed
from cell_grasping.selection import Leftover
from cell_interfaces import msg
from cell_ros.conversions import to_pose


def to_placed(placed: Placed) -> msg.Placed:
    return msg.Placed(
        part=placed.found.part,
        target=placed.target,
        slot=placed.slot.name,
        resting_pose=placed.found.resting_pose,
        picked_from=to_pose(placed.found.world_from_rest),
        placed_at=to_pose(placed.seat),
        tries=placed.tries,
        regrasps=placed.regrasps,
        seconds=placed.seconds,
        verified=placed.verified,
    )


def to_remaining(leftovers: Sequence[Leftover]) -> list[msg.Remaining]:
    return [
        msg.Remaining(
            part=each.part,
            position=Point(**dict(zip("xyz", each.position.tolist(), strict=True))),
            code=int(each.reason.code),
            message=each.reason.message,
        )
        for each in leftovers
    ]
