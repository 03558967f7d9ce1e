"""Which changed lines ran. A new line counts on the patched kernel, and a removed one on the unpatched."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cowcheck.linux.review import decisions
from cowcheck.linux.review.ctext import STARTS_BRANCH, CText
from cowcheck.linux.review.gcov import Lines
from cowcheck.linux.review.hunks import Hunk

NEVER_RAN, NOT_BUILT, NOT_PLAYED = "never ran", "not built or not counted", "not played to the end"
NEVER_DECIDED = "a test that never went both ways"

# These do nothing by themselves: layout, labels, includes, and declarations with no value.
_INERT = re.compile(
    r"([{};] ?|else ?|do ?)*|(?!default )\w+ :|## ?include.*\n"
    r"|(?!return |goto |else )(\w+ )+(\*+ )?\w+( \[ \w+ \])?( , (\*+ )?\w+)* ;"
)
_OPTION_TESTED = re.compile(r"(! )?IS_ENABLED \( (\w+) \) (&&|\|\||\?)(?=(.*))")
_BRANCHES = re.compile(r"\bif\b|\?|&&|\|\|")
_CASE = re.compile(r"case .* :|default :")


@dataclass(frozen=True)
class Unrun:
    file: str
    line: int
    text: str
    why: str
    # Its number is then of the unpatched file.
    removed: bool


def unplayed(hunks: Sequence[Hunk]) -> list[Unrun]:
    return [
        Unrun(hunk.file, line, source.as_written(line), NOT_PLAYED, not hunk.added)
        for hunk in hunks
        for source, lines in [(hunk.new, hunk.added) if hunk.added else (hunk.old, hunk.removed)]
        for line in lines
    ]


def unrun(hunks: Sequence[Hunk], old: "Evidence", new: "Evidence") -> list[Unrun]:
    found = [line for hunk in hunks for line in _of_hunk(hunk, old, new)]
    for hunk, is_removed, line in decisions.untried(hunks, old.ways, new.ways):
        text = (hunk.old if is_removed else hunk.new).as_written(line)
        found.append(Unrun(hunk.file, line, text, NEVER_DECIDED, is_removed))
    # Each line once, for the first reason.
    return [*{(each.file, each.line, each.removed): each for each in reversed(found)}.values()][::-1]


def _of_hunk(hunk: Hunk, old: "Evidence", new: "Evidence") -> Iterator[Unrun]:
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
    found += [(False, hunk.new, line, new.of(hunk.file, hunk.new, line)) for line in _diverted_jumps(hunk)]
    if not hunk.added and None in hunk.old_functions and not new.is_live(hunk.file, *hunk.new_around):
        found = [(is_removed, source, line, why or NOT_BUILT) for is_removed, source, line, why in found]
    some_ran = any(not why for *_, why in found)
    for is_removed, source, line, why in found:
        # The unpatched kernel counts only in some files.
        if why and not (is_removed and some_ran and not old.counts_in(hunk.file)):
            yield Unrun(hunk.file, line, source.as_written(line), why, is_removed)


def _diverted_jumps(hunk: Hunk) -> Iterator[int]:
    """The jumps, on the patched kernel, to each label that a statement has moved across."""
    new_functions = {name: lines for lines, name in hunk.new.functions.items()}
    for old in filter(None, hunk.old_functions):
        new = new_functions.get(hunk.old.functions[old], range(0))
        was, now = _around_labels(hunk.old, old), _around_labels(hunk.new, new)
        for label in was.keys() & now.keys():
            (was_before, was_after), (now_before, now_after) = was[label], now[label]
            if (was_before - now_before) & (now_after - was_after) or (was_after - now_after) & (
                now_before - was_before
            ):
                yield from (line for line in new if f"goto {label} ;" in hunk.new.lines.get(line, ""))


def _around_labels(source: CText, function: range) -> dict[str, tuple[Counter[str], Counter[str]]]:
    """The lines before and after each."""
    texts = [source.lines[line] for line in function if line in source.lines]
    return {
        label[1]: (Counter(texts[:at]), Counter(texts[at + 1 :]))
        for at, text in enumerate(texts)
        if (label := re.fullmatch(r"(\w+) :", text))
    }


def _before(source: CText, line: int) -> list[int]:
    """The lines of the statement or the condition before it."""
    earlier = [each for each in range(max(line - 30, 1), source.statement(line)[0]) if each in source.lines]
    return source.statement(earlier[-1]) if earlier else []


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
        for negation, option, operator, rest in re.findall(_OPTION_TESTED, so_far):
            holds = (option in self._options) != bool(negation)
            if {"&&": not holds, "||": holds, "?": not holds or ":" in rest}[operator]:
                return True
        return False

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
        uses = [self._words_that_ran[name] for name in names if name in self._words_that_ran]
        # In a table of operations, the line stands for the function that it names.
        member = re.fullmatch(r"\. \w+ = (?!true|false)([a-z_]\w*)( ,)?", source.lines[line])
        if not uses or (member and member[1] not in self._words_that_ran):
            return NEVER_RAN if names else NOT_BUILT
        # gcov puts a macro's branches where it is used.
        so_far = " ".join(source.lines[each] for each in range(source.start(line), line + 1))
        return NEVER_DECIDED if so_far.startswith("#") and _BRANCHES.search(so_far) and not any(uses) else ""

    @cached_property
    def _words_that_ran(self) -> dict[str, bool]:
        """Each with whether a statement that has it went every way."""
        words: dict[str, bool] = {}
        for file, counted in self._ran.items():
            source = CText(self._read(file))
            for line in (line for line, ran in counted.items() if ran and line in source.lines):
                statement = source.statement(line)
                went_every_way = all(self.ways(file, statement))
                for word in re.findall(r"\w+", " ".join(source.lines[each] for each in statement)):
                    words[word] = words.get(word, False) or went_every_way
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
