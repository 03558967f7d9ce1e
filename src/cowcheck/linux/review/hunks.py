"""The runs of changed lines in a file, without those that change only comments and layout."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cowcheck.linux.review.patches import Change

_LITERAL_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?(?:\*/|\Z)|//(?:\\[ \t]*\n|[^\n])*""", re.S
)
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[-+*/%&|^<>=!]+|\S""")
# As Linux lays them out: the head starts at the margin, and so do both braces.
_FUNCTION = re.compile(r"^[A-Za-z_][^\n;{}]*\((?:[^;{}#]*?\n)\{.*?\n\}", re.M | re.S)
# All of another architecture counts, since none of it is built.
_CODE = re.compile(r"(?!Documentation/).*\.(c|h|S|rs)|arch/(?!x86/)\w+/.*")


class CText:
    """A text of C. Lines are numbered from 1."""

    def __init__(self, content: bytes | None) -> None:
        self.text = (content or b"").decode(errors="replace")

    @cached_property
    def code(self) -> str:
        return _LITERAL_OR_COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), self.text)

    @cached_property
    def lines(self) -> dict[int, str]:
        """Those that have code, in one spelling. To the preprocessor, spaces and line ends matter."""
        found, is_directive = {}, False
        for number, line in enumerate(self.code.split("\n"), 1):
            is_directive |= line.lstrip().startswith("#")
            if line.strip():
                found[number] = (
                    f"#{' '.join(line.split())}\n" if is_directive else " ".join(_TOKEN.findall(line))
                )
            is_directive &= line.rstrip().endswith("\\")
        return found

    @cached_property
    def functions(self) -> dict[range, str]:
        found, line, position = {}, 1, 0
        for match in _FUNCTION.finditer(self.code):
            line += self.code.count("\n", position, position := match.start())
            names = re.findall(r"(\w+)\s*\(", match[0].partition("\n{")[0])
            name = next(
                (each for each in names if not re.match("__(attribute|printf|releases|acquires)", each)), ""
            )
            found[range(line, line + match[0].count("\n") + 1)] = name
        return found

    def function_at(self, line: int) -> range | None:
        return next((lines for lines in self.functions if line in lines), None)

    def as_written(self, line: int) -> str:
        return self.text.split("\n")[line - 1].strip()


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
