"""Which changed lines ran. A new line counts on the patched kernel, and a removed one on the unpatched."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cowcheck.linux.review.ctext import STARTS_BRANCH, CText
from cowcheck.linux.review.gcov import Lines
from cowcheck.linux.review.hunks import Hunk

NEVER_RAN, NOT_BUILT, NOT_PLAYED = "never ran", "not built or not counted", "not played to the end"
NEVER_DECIDED = "a test that never went both ways"

# These do nothing by themselves: layout, labels, includes, and declarations with no value.
_INERT = re.compile(
    r"([{};] ?|else ?|do ?)*|\w+ :|## ?include.*\n"
    r"|(?!return |goto |else )(\w+ )+(\*+ )?\w+( \[ \w+ \])?( , (\*+ )?\w+)* ;"
)
_CASE = re.compile(r"case .* :|default :")


@dataclass(frozen=True)
class Unrun:
    file: str
    line: int
    text: str
    why: str
    # Its number is then of the unpatched file.
    removed: bool
    # A line that has only moved with its guard, in a hunk of which some line ran, leaves the verdict alone.
    decides: bool = True


def unplayed(hunks: Sequence[Hunk]) -> list[Unrun]:
    return [
        Unrun(hunk.file, line, source.as_written(line), NOT_PLAYED, not hunk.added)
        for hunk in hunks
        for source, lines in [(hunk.new, hunk.added) if hunk.added else (hunk.old, hunk.removed)]
        for line in lines
    ]


def unrun(hunks: Sequence[Hunk], old: "Evidence", new: "Evidence") -> Iterator[Unrun]:
    gone = Counter((hunk.file, _with_guard(hunk.old, line)) for hunk in hunks for line in hunk.removed)
    come = Counter((hunk.file, _with_guard(hunk.new, line)) for hunk in hunks for line in hunk.added)
    for hunk in hunks:
        sides = [(False, hunk.new, hunk.added, new), (True, hunk.old, hunk.removed, old)]
        found = [
            (is_removed, source, line, evidence.of(hunk.file, source, line))
            for is_removed, source, lines, evidence in sides
            for line in lines
            if not _is_inert(source, line)
        ]
        # A hunk that only moves a brace or a label changes the code around it.
        found = found or [
            (is_removed, source, lines[0], evidence.around(hunk.file, source, lines[0]))
            for is_removed, source, lines, evidence in sides
            if lines
        ]
        if not hunk.added and None in hunk.old_functions and not new.is_live(hunk.file, *hunk.new_around):
            found = [(is_removed, source, line, why or NOT_BUILT) for is_removed, source, line, why in found]
        some_ran = any(not why for *_, why in found)
        for is_removed, source, line, why in found:
            key = hunk.file, _with_guard(source, line)
            is_moved = some_ran and gone[key] == come[key]
            # The unpatched kernel counts only in some files.
            if why and not (is_removed and some_ran and (is_moved or not old.counts_in(hunk.file))):
                yield Unrun(hunk.file, line, source.as_written(line), why, is_removed, not is_moved)
        if some_ran and _drops_idle_test(hunk, old):
            yield Unrun(hunk.file, hunk.removed[0], hunk.old.as_written(hunk.removed[0]), NEVER_DECIDED, True)


def _drops_idle_test(hunk: Hunk, old: "Evidence") -> bool:
    """Whether it leaves out an operand of `&&` or `||` that had the same value in every scenario."""
    if not hunk.removed or not all(hunk.old_around):
        return False
    before = hunk.old.statement(hunk.removed[0])
    neighbour = hunk.new_around[hunk.old_around[0] not in before]
    was, now = _tests(hunk.old, before), _tests(hunk.new, hunk.new.statement([*hunk.added, neighbour][0]))
    ways = old.ways(hunk.file, before)
    if len(ways) < 2 * len(was) or not set(now) < set(was):
        return False
    # A macro may bring tests of its own. Then only the last two ways are known to be an operand's.
    known = was if len(ways) == 2 * len(was) else was[-1:]
    went_both_ways = map(all, zip(ways[::-2], ways[-2::-2], strict=False))
    return any(test not in now and not both for test, both in zip(known[::-1], went_both_ways, strict=False))


def _tests(source: CText, statement: Sequence[int]) -> list[str]:
    """The words of each operand."""
    text = re.sub(
        r"\b(if|else|while|return|likely|unlikely)\b", "", " ".join(source.lines[n] for n in statement)
    )
    return [" ".join(re.findall(r"\w+", operand)) for operand in re.split(r"&&|\|\|", text)]


def _before(source: CText, line: int) -> list[int]:
    """The lines of the statement or the condition before it."""
    earlier = [each for each in range(max(line - 30, 1), source.statement(line)[0]) if each in source.lines]
    return source.statement(earlier[-1]) if earlier else []


def _with_guard(source: CText, line: int) -> str:
    """A line such as `return 0;` is another one under another condition."""
    return " ".join(source.lines[each] for each in (*_before(source, line), line))


def _is_inert(source: CText, line: int) -> bool:
    text = source.lines[line]
    return bool(_INERT.fullmatch(text)) and (text.startswith("#") or source.function_at(line) is not None)


class Evidence:
    """Of one kernel. Each answer is why a line cannot be said to have run, and is empty if it ran."""

    def __init__(
        self,
        lines: Lines,
        read: Callable[[str], bytes | None],
        live: Mapping[str, Collection[int]] | None,
        options: Collection[str],
    ) -> None:
        """`live` has the lines that the preprocessor keeps, if those are known. The `options` are on."""
        self._ran, self._ways = lines
        self._read, self._live, self._options = read, live, options

    def is_live(self, file: str, *lines: int) -> bool:
        return self._live is None or any(line in self._live.get(file, ()) for line in lines)

    def counts_in(self, file: str) -> bool:
        return file in self._ran

    def ways(self, file: str, statement: Sequence[int]) -> list[bool]:
        return [way for line in statement for way in self._ways.get(file, {}).get(line, ())]

    def of(self, file: str, source: CText, line: int) -> str:
        counted = self._ran.get(file, {})
        if self._is_for_another_build(source, line) or _shares_its_case(source, line):
            return NOT_BUILT
        if line in counted:
            return "" if counted[line] else NEVER_RAN
        function = source.function_at(line)
        if source.lines[line].startswith("#") or not function:
            return self._of_declaration(source, line) if self.is_live(file, source.start(line)) else NOT_BUILT
        if line <= _opening(source, function):
            return _any_ran([counted[each] for each in function if each in counted])
        if parts := [counted[each] for each in source.statement(line) if each in counted]:
            return _any_ran(parts)
        if _CASE.fullmatch(source.lines[line]):
            return self.around(file, source, line)
        # A bare jump is only an edge of the branch before it. Any other statement has compiled to nothing.
        if not re.fullmatch(r"(break|continue|goto \w+|return) ;", source.lines[line]):
            return NOT_BUILT
        before = _before(source, line)
        if STARTS_BRANCH.fullmatch(source.lines[before[0]]):
            ways = self.ways(file, before)
            return NOT_BUILT if not ways else "" if all(ways) else NEVER_RAN
        return self.of(file, source, before[-1])

    def _is_for_another_build(self, source: CText, line: int) -> bool:
        """The compiler drops what follows such a test, though the rest of the statement runs."""
        so_far = " ".join(source.lines[each] for each in source.statement(line) if each <= line)
        tested = re.findall(r"(?<!! )IS_ENABLED \( (\w+) \) (?:&&|\?)", so_far)
        return any(option not in self._options for option in tested)

    def around(self, file: str, source: CText, line: int) -> str:
        counted = self._ran.get(file, {})
        if not (function := source.function_at(line)):
            return "" if self.is_live(file, *source.lines) else NOT_BUILT
        later = [counted[each] for each in range(line, function.stop) if each in counted]
        return _any_ran(later[:1] or [counted[each] for each in function if each in counted])

    def _of_declaration(self, source: CText, line: int) -> str:
        """A macro, a type or a variable has run if a line that names it has."""
        names = source.declared(line)
        for start, text in source.lines.items():
            if text.startswith("#") and not names.isdisjoint(re.findall(r"\w+", text)):
                names |= source.declared(start)
        return "" if not names.isdisjoint(self._words_that_ran) else NEVER_RAN if names else NOT_BUILT

    @cached_property
    def _words_that_ran(self) -> set[str]:
        words = set()
        for file, counted in self._ran.items():
            source = CText(self._read(file))
            for line in (line for line, ran in counted.items() if ran and line in source.lines):
                words |= set(
                    re.findall(r"\w+", " ".join(source.lines[each] for each in source.statement(line)))
                )
        return words


def _shares_its_case(source: CText, line: int) -> bool:
    """There is no telling by which of several labels a statement was reached."""
    if not _CASE.fullmatch(source.lines[line]):
        return False
    later = [each for each in range(line + 1, line + 30) if each in source.lines]
    return any(_CASE.fullmatch(source.lines[each]) for each in (*_before(source, line), *later[:1]))


def _any_ran(counts: Sequence[bool]) -> str:
    return "" if any(counts) else NEVER_RAN if counts else NOT_BUILT


def _opening(source: CText, function: range) -> int:
    return next(line for line in function if source.lines.get(line, "").startswith("{"))
