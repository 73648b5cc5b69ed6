"""A bundle's detector under Ultralytics' own `predict`, to compare the exported one with."""

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from cell_core.arrays import Image
from cell_core.bundle import DETECTOR_WEIGHTS, Bundle
from cell_core.sightings import UNKNOWN, Detection
from cell_detection.detector import MAX_OVERLAP
from cell_teach.jobs import CORES
from cell_teach.training.detection import build_detector
from cell_teach.ultralytics_api import YOLO


class StockDetector:
    def __init__(self, bundle: Bundle, size: tuple[int, int], min_score: float) -> None:
        self._names = [*bundle.parts, UNKNOWN]
        model = build_detector(len(self._names))
        model.load_state_dict(load_file(bundle.folder / DETECTOR_WEIGHTS))
        # YOLO opens weights only from a pickle, so it is given an empty model and then ours.
        self._yolo = YOLO("yolo11n.yaml", task="detect")
        self._yolo.model = model.eval()
        self._settings = {
            "imgsz": list(size),
            "conf": min_score,
            "iou": MAX_OVERLAP,
            "agnostic_nms": True,
            "device": "cpu",
            "verbose": False,
        }
        # The first call sets the predictor up, and with it a thread count that may be too low.
        self.detect(np.zeros((*size, 3), np.uint8))
        torch.set_num_threads(CORES)

    def detect(self, image: Image) -> list[Detection]:
        result = self._yolo.predict(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), **self._settings)[0]
        return [
            Detection(self._names[int(row[5])], float(row[4]), row[:4] - 0.5)
            for row in result.boxes.data.numpy()
        ]
