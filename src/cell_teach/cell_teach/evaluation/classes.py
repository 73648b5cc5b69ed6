"""The classes that are scored: a bundle's parts, of which some may count as one."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from cell_core.errors import UserError
from cell_teach.labels.files import some_of
from cell_teach.labels.model import Photo


class Classes:
    def __init__(self, parts: Iterable[str], merges: Sequence[Sequence[str]] = ()) -> None:
        """Each of `merges` names parts that count as one class."""
        self._parts = list(parts)
        spellings = Counter(map(_plain, self._parts))
        self._by_spelling = {_plain(p): p for p in self._parts if spellings[_plain(p)] == 1}
        groups: dict[str, str] = {}
        for merge in merges:
            members = [self._merged_part(name) for name in merge]
            if len(set(members)) < 2 or groups.keys() & members:
                raise UserError(
                    f"Cannot merge {' '.join(merge)}. Give each --merge two or more parts, and "
                    "name no part twice."
                )
            groups |= dict.fromkeys(members, "+".join(members))
        self.names = list(dict.fromkeys(groups.get(part, part) for part in self._parts))
        self.of_parts = [self.names.index(groups.get(part, part)) for part in self._parts]
        """The index in `names` of each part."""

    def part(self, label: str) -> str | None:
        """The part that a label names. Case, spaces, hyphens and underscores may differ."""
        return label if label in self._parts else self._by_spelling.get(_plain(label))

    def index(self, part: str) -> int:
        return self.of_parts[self._parts.index(part)]

    def check(self, photos: Sequence[Photo]) -> list[str]:
        """A note on each labelled class that is no part. It is an error if none is one."""
        counts = Counter(
            each.name for photo in photos for each in photo.annotations if not each.crowd
        )
        untaught = [label for label in counts if self.part(label) is None]
        if len(untaught) == len(counts):
            raise UserError(
                f"The labels show {some_of(untaught)}, but the bundle's parts are "
                f"{some_of(self._parts)}. Name the classes after the parts."
            )
        labelled = set(map(self.part, counts))
        unlabelled = {_plain(part): part for part in self._parts if part not in labelled}
        return [
            f"'{label}' is no part of the bundle, so its boxes ({counts[label]}) count as "
            f"no part.{_hint(label, unlabelled)}"
            for label in untaught
        ]

    def _merged_part(self, name: str) -> str:
        part = self.part(name)
        if part is None:
            raise UserError(f"There is no part '{name}' to merge. Use {', '.join(self._parts)}.")
        return part


def _hint(label: str, parts_by_spelling: dict[str, str]) -> str:
    close = difflib.get_close_matches(_plain(label), parts_by_spelling, 1)
    return f" If it is '{parts_by_spelling[close[0]]}', rename it." if close else ""


def _plain(name: str) -> str:
    # Parts are named after files, whose accents macOS stores apart from their letters.
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name)).casefold()
