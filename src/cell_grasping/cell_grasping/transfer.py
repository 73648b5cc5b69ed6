"""The moves that take a part from one place to another in one grasp."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.moves import TABLE, Block, Move
from cell_core.parts import Part
from cell_core.poses import invert, planar, transform, yaw_of
from cell_core.sightings import Placement
from cell_core.slots import Slot
from cell_core.streams import PickRun, PolicyRun
from cell_grasping.learned_ways import is_learned, tool_way
from cell_grasping.room import Room
from cell_grasping.solids import Solid

# Metres.
RELEASE_HEIGHT = 0.0005
"""A part is let go this far above a flat seat, so that a small error cannot press it in."""
PROBE_BEYOND = 0.002
"""Below a pocket's floor, where the arm gives up feeling for it."""
PROBE_ABOVE = 0.002
"""Above a pocket's rim, where the arm begins to."""
RIM_REACH = 0.01
"""What of a tray lies this near a seated part counts as its pocket's rim."""
PICKED = "the part"


@dataclass(frozen=True)
class Gaps:
    """Between the fingers, m."""

    opening: float
    """As they come down to the part."""
    width: float
    """As they hold it."""
    release: float
    """As they leave it."""


@dataclass(frozen=True, eq=False)
class Way:
    pick: Floats
    place: Floats
    """The tool's poses, with the part exactly on the table and exactly in its seat."""
    gaps: Gaps
    slot: Slot | None
    """None for the table."""
    turned: Placement | None = None
    """How the part then lies, if on another face."""


@dataclass(frozen=True, eq=False)
class Transfer:
    placement: Placement
    way: Way
    others: Sequence[Solid]
    lying: Solid
    seated: Solid
    reach: Move
    lift: tuple[Move, ...]
    """Only for a part that is turned over, since no one box fits it on both faces."""
    carry: Move
    leave: Move
    insert: PolicyRun | None = None
    """Between the last two, where the slot has a policy. `carry` then ends at its start."""
    learned: PickRun | None = None
    """In place of `reach`, and before `carry`, where the part has a policy."""

    @property
    def moves(self) -> list[Move]:
        return [self.reach, *self.lift, self.carry, self.leave]

    @property
    def destination(self) -> str:
        return self.way.slot.name if self.way.slot else TABLE

    def before(self, found: Placement) -> Placement:
        """Where a part lay before this transfer, if it is the one that was moved."""
        if not self.seated.footprint.contains(shapely.Point(found.world_from_rest[:2, 3])):
            return found
        if self.way.turned:
            return self.placement
        back = self.way.pick @ invert(self.way.place)
        return replace(found, world_from_rest=back @ found.world_from_rest)


class Transfers:
    def __init__(self, config: CellConfig, room: Room) -> None:
        self._config, self._room = config, room
        self._margin, self._headroom = config.grasping.margin, config.grasping.headroom
        self._view = np.array(config.arm.viewing_joints)

    def make(self, part: Part, found: Placement, way: Way, others: Sequence[Solid]) -> Transfer:
        pick, place, gaps, slot = way.pick, way.place, way.gaps, way.slot
        target = slot.target if slot else TABLE
        lying = Solid.of_placement(PICKED, part, found)
        moved = replace(found, world_from_rest=place @ invert(pick) @ found.world_from_rest)
        name = f"the part on {slot.name if slot else TABLE}"
        seated = Solid.of_placement(name, part, way.turned or moved)
        seen = tuple(other.block(self._margin) for other in others)
        close = () if way.turned else self._close(pick, gaps.opening, lying, others)
        beside = self._close(place, gaps.release, seated, others) if slot else ()

        def rise(tool: Floats, solid: Solid, top: float, lowest: float) -> float:
            """How far back along its axis the tool takes `lowest` above what is near a solid."""
            span = self._config.tool.body[0] / 2
            tops = [o.top for o in others if o.footprint.distance(solid.footprint) < span]
            return float((max([top, *tops]) + self._headroom - lowest) / -tool[2, 2])

        reach = Move(
            pick,
            approach=rise(pick, lying, lying.top, self._room.lowest(pick, gaps.opening)),
            gap=gaps.opening,
            seen=(*seen, lying.block(self._margin)),
            contacts=(PICKED, *close),
        )
        rim, probe, above = seated.bottom, 0.0, RELEASE_HEIGHT
        if slot and slot.is_pocket:
            rim = max(rim, self._room.tray_top(target))
        if slot and slot.is_pocket and not slot.policy:
            around = seated.footprint.buffer(RIM_REACH, 2)
            mouth = max(seated.bottom, self._room.tray_height(target, around))
            probe, above = PROBE_BEYOND + mouth - seated.bottom + PROBE_ABOVE, -PROBE_BEYOND
        held = _held(pick, lying)
        carry = Move(
            planar(0, 0, above, 0) @ place,
            retreat=rise(pick, lying, lying.bottom + self._headroom, lying.bottom),
            approach=rise(
                place,
                seated,
                max(rim, seated.bottom + self._headroom),
                seated.bottom + min(above, 0),
            ),
            probe=probe,
            gap=gaps.width,
            seen=seen,
            held=held,
            contacts=(TABLE, target, *close, *beside),
        )
        lift: tuple[Move, ...] = ()
        if way.turned:
            clear = pick @ planar(0, 0, -carry.retreat, 0)
            lift = (replace(carry, goal=clear, approach=0, held=_squarely_held(pick, lying)),)
            carry = replace(carry, retreat=0, held=_squarely_held(place, seated))
        lowest = self._room.lowest(carry.goal, gaps.release)
        insert = None
        if slot and slot.policy:
            carry = replace(carry, goal=tool_way(slot, place)[0], approach=0)
            # The way was checked against the others' outlines, which are finer than their boxes.
            contacts = (TABLE, target, *(other.name for other in others))
            insert = PolicyRun(slot.name, place, seen, carry.held, contacts)
        leave = Move(
            self._view,
            retreat=rise(place, seated, max(rim, seated.top), lowest),
            gap=gaps.release,
            seen=(*seen, seated.block(self._margin)),
            contacts=(seated.name, target, *beside),
        )
        learned = None
        if is_learned(self._config, part.name, slot):
            learned = PickRun(part.name, pick, place, held, seen)
        moves = reach, lift, carry, leave
        return Transfer(found, way, others, lying, seated, *moves, insert, learned)

    def back(self, part: Part, transfer: Transfer) -> Transfer:
        """From its slot to where the part was picked up, still held."""
        way, carry = transfer.way, transfer.carry
        gaps = replace(way.gaps, release=way.gaps.opening)
        back = self.make(
            part, transfer.placement, Way(way.pick, way.pick, gaps, None), transfer.others
        )
        returning = replace(back.carry, retreat=carry.approach, contacts=carry.contacts)
        leaving = replace(back.leave, contacts=(*back.leave.contacts, *back.reach.contacts))
        return replace(back, carry=returning, leave=leaving)

    def _close(
        self, tool: Floats, gap: float, part: Solid, others: Sequence[Solid]
    ) -> tuple[str, ...]:
        """The planner's boxes are coarser than the outlines that the fingers were checked against.

        Where only the boxes meet, a vertical move is known to be free.
        """
        swept = shapely.union(self._room.fingers(tool, gap), part.rectangle)
        return tuple(o.name for o in others if o.rectangle.distance(swept) < 2 * self._margin)


def _held(tool: Floats, part: Solid) -> Block:
    box = part.block(0)
    return replace(box, pose=invert(tool) @ box.pose)


def _squarely_held(tool: Floats, part: Solid) -> Block:
    """With a side across the closing direction, so that it stays flat after a quarter turn."""
    frame = planar(0, 0, 0, yaw_of(tool))
    outline = np.pad(shapely.get_coordinates(part.footprint), ((0, 0), (0, 1)))
    local = transform(invert(frame), outline)[:, :2]
    x, y = (local.min(0) + local.max(0)) / 2
    pose = frame @ planar(x, y, (part.bottom + part.top) / 2, 0)
    return Block(
        PICKED, invert(tool) @ pose, np.append(np.ptp(local, axis=0), part.top - part.bottom)
    )
