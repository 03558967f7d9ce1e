"""The space of one search of a kernel design: its bounds and its features. A check searches several."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

# About how many times more states a search has with each feature. One that is not listed counts as 1.5.
_GROWTH = {
    "pins": 3.5, "get": 2.5, "swap": 6, "thp": 8, "permissions": 4, "discard": 4, "lazyfree": 12, "remap": 3,
    "tracking": 12, "collapse": 8, "numa": 2.5, "device": 5,
}  # fmt: skip
_MOST_GROWTH = 1500


def growth(features: Iterable[str]) -> float:
    """A collapse makes huge pages by itself, so to start from one adds few states."""
    names = set(features)
    return math.prod(
        _GROWTH.get(name, 1.5) for name in sorted(names - {"thp"} if "collapse" in names else names)
    )


def fit_together(features: Iterable[str]) -> bool:
    return growth(features) <= _MOST_GROWTH


@dataclass(frozen=True)
class Layout:
    """The numbering of holders and frames in Layout.tla."""

    procs: int
    pages: int
    refs: int
    spare_frames: int = 1

    @property
    def bounds(self) -> dict[str, int]:
        return {"procs": self.procs, "pages": self.pages, "pins": self.refs}

    @property
    def mappings(self) -> int:
        return self.procs * self.pages

    @property
    def pool(self) -> int:
        """A frame for every holder, and the spare that a copy needs."""
        return self.mappings + self.refs + self.spare_frames

    def mapping_at(self, process: int, page: int) -> int:
        return (process - 1) * self.pages + page + 1

    def process_of(self, mapping: int) -> int:
        return (mapping - 1) // self.pages + 1

    def page_of(self, mapping: int) -> int:
        return (mapping - 1) % self.pages


@dataclass(frozen=True)
class Space:
    layout: Layout
    features: tuple[str, ...]
    # Whether it follows one page, or one large folio, at a time: see Focus.tla.
    focused: bool = False
    # What anonymous memory holds at first, and after any write that the search goes on from.
    content: int = 0
    # A run goes on from the known issues that excuse none of these properties. With None, it goes on as long
    # as any property is left to judge.
    pursued: tuple[str, ...] | None = None
    # For one of several, in which every so many of their features meet.
    together: int = 0
    # It is made only for a rule that looks for pages of zeroes.
    zeroed: bool = False
    # It takes the design's further steps, whether or not their options are on.
    further: bool = False

    @property
    def is_small(self) -> bool:
        """Whether one worker finishes it in seconds."""
        return self.layout.mappings + self.layout.refs <= (5 if self.focused else 3)
