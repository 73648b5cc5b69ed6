"""Looks and chosen grasps, between messages and plain values."""

from cell_core.camera import View
from cell_core.evidence import Choice, Look
from cell_core.sightings import Sighting
from cell_interfaces import msg
from cell_ros.conversions import from_pose, to_pose, to_seconds
from cell_ros.images import decode_camera_info, decode_colour, decode_depth
from cell_ros.sightings import (
    from_detection,
    from_placement,
    from_stranger,
    to_placement,
)


def sighting_of(message: msg.Look) -> Sighting:
    return Sighting(
        to_seconds(message.image.header.stamp),
        tuple(from_placement(each) for each in message.parts),
        tuple(from_stranger(each) for each in message.strangers),
    )


def from_look(message: msg.Look) -> Look:
    return Look(
        decode_colour(message.image),
        decode_depth(message.depth[0]) if message.depth else None,
        View(decode_camera_info(message.camera_info), from_pose(message.camera_pose)),
        tuple(from_detection(each) for each in message.detections),
        sighting_of(message),
    )


def to_choice(choice: Choice | None) -> msg.Choice:
    if choice is None:
        return msg.Choice()
    return msg.Choice(
        placement=to_placement(choice.placement),
        pick=to_pose(choice.pick),
        place=to_pose(choice.place),
        opening=float(choice.opening),
        width=float(choice.width),
        slot=choice.slot,
    )


def from_choice(message: msg.Choice) -> Choice | None:
    if not message.placement.part:
        return None
    poses = from_pose(message.pick), from_pose(message.place)
    gaps = message.opening, message.width
    return Choice(from_placement(message.placement), *poses, *gaps, message.slot)
