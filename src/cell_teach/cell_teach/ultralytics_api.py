"""What the cell uses of Ultralytics, without the change that importing it makes to Pillow."""

import PIL.Image

_open = PIL.Image.open

from ultralytics import YOLO  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.nn import tasks  # noqa: E402
from ultralytics.nn.modules import Conv, Detect  # noqa: E402
from ultralytics.utils.loss import v8DetectionLoss  # noqa: E402

# Its replacement answers a damaged image by importing a HEIF plugin, which is not installed.
PIL.Image.open = _open

__all__ = ["YOLO", "Conv", "Detect", "get_cfg", "tasks", "v8DetectionLoss"]
