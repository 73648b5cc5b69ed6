"""Images a second in training the small detector, in our loop and in stock `YOLO.train`.

Both get the same pictures, network, batch and input size, and one thread.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import yaml

from cell_teach.course import Course
from cell_teach.synthetic.dataset import Dataset
from cell_teach.training.detection import ARCHITECTURE, BATCH, DetectionLesson
from cell_teach.training.lessons import make_lesson
from cell_teach.training.loop import train
from cell_teach.ultralytics_api import YOLO


class _TimeIsUpError(Exception):
    pass


def paces(course: Course, pictures: Dataset, data: Path, seconds: float) -> dict[str, float]:
    """`data` describes the same pictures for Ultralytics. Both write their files beside it."""
    torch.set_num_threads(1)
    lesson = make_lesson("detector", course)
    assert isinstance(lesson, DetectionLesson)
    started = time.monotonic()
    steps = train(lesson, pictures, data.with_name("checkpoint.safetensors"), seconds, course.seed)
    ours = steps * BATCH / (time.monotonic() - started)
    stock = _stock(len(course.parts), lesson.window, data, seconds)
    return {"input": lesson.window, "images_per_s": ours, "peer_images_per_s": stock}


def _stock(classes: int, size: int, data: Path, seconds: float) -> float:
    """From the end of its first step, which leaves out its set-up."""
    description = data.with_name("network.yaml")
    description.write_text(yaml.safe_dump(ARCHITECTURE | {"nc": classes}))
    ends: list[float] = []

    def note(_: Any) -> None:
        ends.append(time.monotonic())
        if ends[-1] - ends[0] > seconds:
            raise _TimeIsUpError

    model = YOLO(description, task="detect")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(1))
    model.add_callback("on_train_batch_end", note)
    quiet = {"val": False, "plots": False, "save": False, "project": data.parent}
    with suppress(_TimeIsUpError):
        model.train(data=data, imgsz=size, batch=BATCH, epochs=10_000, device="cpu", **quiet)
    return (len(ends) - 1) * BATCH / (ends[-1] - ends[0])
