"""What becomes of a bundle's photos when a part is added or revised."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats, Image
from cell_core.bundle import Bundle
from cell_core.parts import Part
from cell_core.sightings import UNKNOWN
from cell_teach.adaptation.album import Album, Marking, write_album
from cell_teach.adaptation.labelling import MIN_FIT, painted_out
from cell_teach.adaptation.outlines import Outlines, edges_about
from cell_teach.evaluation.classes import Classes
from cell_teach.synthetic.dataset import encode_jpeg


def hand_on(
    old: Bundle, new: Sequence[Part], folder: Path, tick: Callable[[], None]
) -> dict[str, int]:
    """Writes the old bundle's photos into the folder, and counts what was done to them.

    Two kinds of object are painted out, as either would teach a wrong name: an old revision, and
    an unknown object that may be one of the `new` parts. A photo that is left with no part goes.
    """
    album, classes = Album(old.folder, old.parts), Classes(old.parts)
    names = [part.name for part in new]
    outlines = [Outlines(part) for part in new] if album else []
    now = Classes(dict.fromkeys([*old.parts, *names]))
    counts = {"dropped": 0, "old_revisions": 0, "doubtful_objects": 0}
    pages = []
    for number in range(len(album)):
        tick()
        (entry, jpeg), image = album.page(number), album.read(number)[0]
        revised = [each for each in entry.markings if classes.part(each.name) in names]
        doubtful = [
            each
            for each in entry.markings
            if each.name == UNKNOWN and _fits_any(outlines, image, np.array(each.box))
        ]
        counts["old_revisions"] += len(revised)
        counts["doubtful_objects"] += len(doubtful)
        if hidden := revised + doubtful:
            left = tuple(each for each in entry.markings if each not in hidden)
            if not any(now.part(each.name) for each in left):
                counts["dropped"] += 1
                continue
            entry = entry.model_copy(update={"markings": left})
            jpeg = encode_jpeg(painted_out(image, _boxes(hidden), _boxes(left)))
        pages.append((entry, jpeg))
    write_album(folder, pages)
    return {"kept": len(pages), **counts}


def _fits_any(outlines: Sequence[Outlines], image: Image, box: Floats) -> bool:
    edges = edges_about(image, box)
    return any(each.fit(edges, box) >= MIN_FIT for each in outlines)


def _boxes(markings: Sequence[Marking]) -> list[Floats]:
    return [np.array(each.box) for each in markings]
