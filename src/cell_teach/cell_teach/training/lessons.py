"""The lesson for each network of a course."""

import torch

from cell_core.bundle import damaged
from cell_teach.course import Course, NetworkName
from cell_teach.stored import SOURCES, stored_weights
from cell_teach.synthetic.framing import drawn_lengths, recipe_vantage
from cell_teach.training.detection import DetectionLesson
from cell_teach.training.locating import LocatingLesson
from cell_teach.training.loop import Lesson
from cell_teach.training.orientation import OrientationLesson
from cell_teach.training.second_opinion import SecondOpinionLesson


def make_lesson(name: NetworkName, course: Course) -> Lesson:
    lesson = _untrained(name, course)
    if old := course.start:
        weights = {key: torch.from_numpy(each) for key, each in stored_weights(old, name).items()}
        try:
            lesson.start_from(weights, list(old.parts.values()), course)
        except (KeyError, IndexError, RuntimeError) as error:
            raise damaged(old.folder, f"{SOURCES[name]} is of another network") from error
    return lesson


def _untrained(name: NetworkName, course: Course) -> Lesson:
    if name == "orientation":
        return OrientationLesson(course.parts, course.is_photo)
    classes = len(course.parts) + 1
    typical = recipe_vantage(course.recipe, course.parts, course.vantage)
    pixels = [
        each / typical.metres_per_pixel for each in drawn_lengths(course.recipe, course.parts)
    ]
    if name == "second_opinion":
        return SecondOpinionLesson(classes)
    if course.recipe.detector == "large":
        return LocatingLesson(typical, min(pixels))
    return DetectionLesson(classes, typical, (min(pixels), max(pixels)))
