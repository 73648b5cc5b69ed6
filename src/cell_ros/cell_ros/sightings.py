"""Perception's findings, between messages and plain values."""

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesis, ObjectHypothesisWithPose

from cell_core.sightings import Detection, Guess, Orientation, Placement, Stranger
from cell_interfaces import msg
from cell_ros.conversions import from_pose, to_pose


def to_hypothesis(part: str, score: float) -> ObjectHypothesisWithPose:
    return ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=part, score=score))


def to_detection(found: Detection, header: Header) -> Detection2D:
    message = Detection2D(header=header, results=[to_hypothesis(found.part, found.score)])
    box, start, end = message.bbox, found.box[:2], found.box[2:]
    box.center.position.x, box.center.position.y = ((start + end) / 2).tolist()
    box.size_x, box.size_y = (end - start).tolist()
    return message


def from_detection(message: Detection2D) -> Detection:
    box, best = message.bbox, message.results[0].hypothesis
    centre = np.array([box.center.position.x, box.center.position.y])
    half = np.array([box.size_x, box.size_y]) / 2
    return Detection(best.class_id, best.score, np.concatenate([centre - half, centre + half]))


def to_orientation(found: Orientation, header: Header) -> msg.Orientation:
    guesses = [msg.Guess(**vars(guess)) for guess in found.guesses]
    return msg.Orientation(detection=to_detection(found.detection, header), guesses=guesses)


def from_orientation(message: msg.Orientation) -> Orientation:
    guesses = [Guess(g.part, g.resting_pose, g.angle, g.probability) for g in message.guesses]
    return Orientation(from_detection(message.detection), tuple(guesses))


def to_placement(found: Placement) -> msg.Placement:
    return msg.Placement(
        part=found.part,
        resting_pose=found.resting_pose,
        pose=to_pose(found.world_from_rest),
        score=found.score,
        ambiguous=found.ambiguous,
    )


def from_placement(message: msg.Placement) -> Placement:
    return Placement(
        message.part,
        message.resting_pose,
        from_pose(message.pose),
        message.score,
        message.ambiguous,
    )


def to_stranger(found: Stranger) -> msg.Stranger:
    corners = [Point(x=x, y=y) for x, y in found.footprint.tolist()]
    return msg.Stranger(
        footprint=corners, resembles=found.resembles, height=found.height, stacked=found.stacked
    )


def from_stranger(message: msg.Stranger) -> Stranger:
    return Stranger(
        np.array([[point.x, point.y] for point in message.footprint]),
        message.resembles,
        message.height,
        message.stacked,
    )
