"""The lesson for each network of a course."""

from cell_core.bundle import DETECTOR_WEIGHTS, SECOND_OPINION_WEIGHTS
from cell_teach.course import Course, NetworkName
from cell_teach.synthetic.framing import drawn_lengths, recipe_vantage
from cell_teach.training.detection import DetectionLesson
from cell_teach.training.locating import LocatingLesson
from cell_teach.training.loop import Lesson
from cell_teach.training.orientation import OrientationLesson
from cell_teach.training.second_opinion import SecondOpinionLesson


def make_lesson(name: NetworkName, course: Course) -> Lesson:
    if name == "orientation":
        return OrientationLesson(course.parts)
    classes = len(course.parts) + 1
    typical = recipe_vantage(course.recipe, course.parts, course.vantage)
    pixels = [
        each / typical.metres_per_pixel for each in drawn_lengths(course.recipe, course.parts)
    ]
    lesson: Lesson
    if name == "second_opinion":
        lesson = SecondOpinionLesson(classes)
    elif course.recipe.detector == "large":
        lesson = LocatingLesson(typical, min(pixels))
    else:
        lesson = DetectionLesson(classes, typical, (min(pixels), max(pixels)))
    if course.start:
        weights = DETECTOR_WEIGHTS if name == "detector" else SECOND_OPINION_WEIGHTS
        lesson.start_from(course.start / weights)
    return lesson
