"""The pictures that the page asks for, each with its overlay. Its calls block."""

import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from cell_console.web.overlay import Painter, as_picture, describe
from cell_console.web.sight_adapter import Frame, Seen, Sight
from cell_core.bundle import Bundle, load_bundle
from cell_core.config import CellConfig
from cell_core.errors import Failure, UserError
from cell_core.evidence import Choice, Evidence
from cell_core.records import Records
from cell_ros.images import decode_colour

STALE = 3.0
"""Seconds, after which a frame is marked as not live."""


class Pictures:
    def __init__(self, config: CellConfig, records: Records, sight: Sight) -> None:
        self._config, self._records, self._sight = config, records, sight
        self._lock = threading.Lock()
        self._loaded: tuple[Path, Bundle, Painter] | None = None
        # Every open page asks for the same.
        self._live = lru_cache(1)(self._encode_frame)
        self._still = lru_cache(1)(self._encode_look)
        self._overlay = lru_cache(1)(self._paint)

    def bundle(self) -> Bundle | None:
        with self._lock:
            return self._running()[0]

    def current(self, live: bool, at_rest_since: float) -> dict[str, Any]:
        """The newest frame, or that of the last look. `at_rest_since` is monotonic, or infinite."""
        sight = self._sight
        sight.looks.renew()
        seen, now = sight.seen, time.monotonic()
        answer: dict[str, Any] = {"shapes": [], "seen": None, "age": None, "note": sight.fault}
        with self._lock:
            if seen:
                answer |= self._overlay(seen, sight.choice) | {"age": now - seen.arrived}
            if not live:
                return answer | (self._still(seen) if seen else {})
            sight.frames.renew()
            frame = sight.frame
            if frame is None:
                is_overdue = now - sight.frames.began > STALE
                return answer | ({"note": "The camera sends no pictures."} if is_overdue else {})
            answer |= self._live(frame)
        if (silence := now - frame.arrived) > STALE:
            answer |= {"stale": True, "note": f"Not live: no new picture for {silence:.0f} s."}
        if seen:
            has_moved = self._config.camera.mount == "wrist" and seen.arrived < at_rest_since
            then, image = seen.message.image, frame.message
            if has_moved or (then.width, then.height) != (image.width, image.height):
                answer["shapes"] = []
        return answer

    def of_failure(self, evidence: Evidence) -> dict[str, Any]:
        with self._lock:
            _, painter = self._running()
            # Another bundle may have had another part of the same name.
            if evidence.state.get("bundle") != str(self._records.bundle_origin):
                painter = Painter(self._config, None)
            shapes = painter.shapes(evidence.look, evidence.choice)
        return as_picture(evidence.look.image) | {"shapes": shapes}

    def _running(self) -> tuple[Bundle | None, Painter]:
        folder = self._records.bundle.resolve()
        if self._loaded is None or self._loaded[0] != folder:
            try:
                bundle = load_bundle(folder)
            except UserError:  # A changeover has just removed it.
                return None, Painter(self._config, None)
            self._loaded = folder, bundle, Painter(self._config, bundle)
        return self._loaded[1:]

    def _paint(self, seen: Seen, choice: Choice | None) -> dict[str, Any]:
        shapes = self._running()[1].shapes(seen.look, choice)
        return {"shapes": shapes, "seen": describe(seen.look.sighting, self._config)}

    def _encode_frame(self, frame: Frame) -> dict[str, Any]:
        try:
            return as_picture(decode_colour(frame.message))
        except Failure as failure:
            return {"note": failure.message}

    def _encode_look(self, seen: Seen) -> dict[str, Any]:
        return as_picture(seen.look.image)
