"""The runs of changed lines in a file, without those that change only comments and layout."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cowcheck.linux.review.ctext import CText
from cowcheck.linux.review.patches import Change

# All of another architecture counts, since none of it is built.
_CODE = re.compile(r"(?!Documentation/).*\.(c|h|S|rs)|arch/(?!x86/)\w+/.*")


@dataclass(frozen=True)
class Hunk:
    file: str
    old: CText
    new: CText
    removed: tuple[int, ...]
    added: tuple[int, ...]
    # The lines of code on either side of it, in each text.
    old_around: tuple[int, int]
    new_around: tuple[int, int]

    @property
    def old_functions(self) -> set[range | None]:
        """Those that it changes or is put into. None stands for what is outside any."""
        before, after = map(self.old.function_at, self.old_around)
        if self.removed:
            return set(map(self.old.function_at, self.removed))
        return {before if before == after else None}

    @property
    def has_directive(self) -> bool:
        """One in a function reaches beyond it."""
        texts = [*map(self.old.lines.__getitem__, self.removed), *map(self.new.lines.__getitem__, self.added)]
        return any(text.startswith("#") for text in texts)

    @property
    def function_names(self) -> set[str]:
        new = {self.new.functions[lines] for lines in map(self.new.function_at, self.added) if lines}
        return new | {self.old.functions[lines] for lines in self.old_functions if lines}


def of(change: Change) -> list[Hunk]:
    return [
        hunk
        for name, edit in change.items()
        if _CODE.fullmatch(name)
        for hunk in _hunks(name, CText(edit.old), CText(edit.new))
    ]


def _hunks(name: str, old: CText, new: CText) -> Iterator[Hunk]:
    olds, news = ([0, *side.lines, 0] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, [*old.lines.values()], [*new.lines.values()])
    for _, start, end, first, last in matcher.get_opcodes():
        removed, added = olds[start + 1 : end + 1], news[first + 1 : last + 1]
        if " ".join(map(old.lines.__getitem__, removed)) != " ".join(map(new.lines.__getitem__, added)):
            arounds = (olds[start], olds[end + 1]), (news[first], news[last + 1])
            yield Hunk(name, old, new, tuple(removed), tuple(added), *arounds)
