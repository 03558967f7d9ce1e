"""Sorts the suite by how near each test comes to a change, going by its paths on the unpatched kernel."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice, zip_longest
from random import Random

from cowcheck.linux.review import consent, flow
from cowcheck.linux.review.baseline import Baseline
from cowcheck.linux.review.hunks import Hunk
from cowcheck.linux.review.patches import Change
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build

_MOST_FATAL = 4


@dataclass(frozen=True)
class Ranking:
    """The numbers of the tests, with the most telling first."""

    # Those that may run a changed line, the others that enter a changed function, and the rest.
    through: list[int]
    beside: list[int]
    away: list[int]
    # One for each way in which the unpatched kernel ends. Such a test leaves no paths.
    fatal: list[int]
    # Whether the change bears only on the functions that it is in, and gcov counts those.
    is_local: bool

    @property
    def reaching(self) -> list[int]:
        return [*self.through, *self.beside, *([] if self.is_local else self.away)]

    def to_vary(self) -> Iterator[int]:
        """Without end, unless there is none. A variation may reach a line that its test only comes near."""
        near = cycle(self.through or self.beside or self.away)
        wide = cycle(self.beside or self.through or self.away)
        return map(next, cycle([near, near, near, wide]))


def at(
    change: Change,
    hunks: Sequence[Hunk],
    old: Build,
    new: Build,
    baseline: Baseline,
    tests: Sequence[SuiteCase],
) -> Ranking:
    read = [name for name in change if consent.is_read(name)]
    if not hunks and all(map(consent.is_compiled, read)):
        return Ranking([], [], [], [], is_local=True)
    functions = flow.functions(old, sorted({*old.counted} & {*new.counted}), {hunk.file for hunk in hunks})
    fatal = {words: number for number, (_, _, words) in enumerate(baseline.plays) if words}
    numbers = [number for number, (_, _, words) in enumerate(baseline.plays) if not words]
    Random(1).shuffle(numbers)
    numbers = _in_turns(numbers, lambda number: tests[number].trait)

    def running(places: Iterable[tuple[str, Collection[int]]]) -> list[int]:
        """Each place gets its turn."""
        return _merged(_running(numbers, functions, baseline, *place) for place in dict.fromkeys(places))

    counted = baseline.lines.ran
    through = running((hunk.file, _lines(hunk, counted.get(hunk.file, {}))) for hunk in hunks)
    entering = running((hunk.file, lines) for hunk in hunks for lines in hunk.old_functions if lines)
    ordered = iter(dict.fromkeys([*through, *entering, *numbers]))
    # A header has users whose paths are not counted.
    is_local = all(name.endswith(".c") for name in read)
    is_local &= all(hunk.file in counted and is_contained(hunk) for hunk in hunks)
    sizes = len(through), len({*entering} - {*through}), len(numbers)
    through, beside, away = ([*islice(ordered, size)] for size in sizes)
    return Ranking(through, beside, away, [*fatal.values()][:_MOST_FATAL], is_local)


def is_contained(hunk: Hunk) -> bool:
    """Whether it is within functions, or only declares what no line of the unpatched file can be using."""
    if None not in hunk.old_functions:
        return not hunk.has_directive
    known = {*re.findall(r"\w+", hunk.old.code)}

    def is_new(line: int) -> bool:
        text, function = hunk.new.lines[line], hunk.new.function_at(line)
        if function and not text.startswith("#"):
            return hunk.new.functions[function] not in known - {*hunk.old.functions.values()}
        # A macro that the file does not use is for a header.
        names = hunk.new.declared(line)
        is_used = any(len(re.findall(rf"\b{name}\b", hunk.new.code)) > 1 for name in names)
        return bool(re.match("## ?include ?<", text)) or (is_used and known.isdisjoint(names))

    return not hunk.removed and all(map(is_new, hunk.added))


def _lines(hunk: Hunk, counted: Mapping[int, bool]) -> tuple[int, ...]:
    """Those of the statements that it changes. Where gcov does not count one, those before and after it."""
    statements = [[each for each in hunk.old.statement(line) if each in counted] for line in hunk.removed]
    lines = {*chain(*statements)}
    if not (statements and all(statements)):
        before, after = hunk.old_around
        for function in filter(None, hunk.old_functions):
            own = [line for line in function if line in counted]
            nearest = [
                *[each for each in own if each <= before][-1:],
                *[each for each in own if each >= after][:1],
            ]
            lines.update(*map(hunk.old.statement, nearest))
    return (*sorted(lines),)


def _running(
    numbers: Sequence[int],
    functions: Sequence[flow.Function],
    baseline: Baseline,
    file: str,
    lines: Collection[int],
) -> list[int]:
    """Each path gets its turn."""
    rows = []
    for function in functions:
        passages = function.passages(file, lines)
        for row in baseline.paths_of(function.name) if passages else ():
            admitted = {path for path in {*row} if any(each.admits(path) for each in passages)}
            rows.append([path if path in admitted else 0 for path in row])
    paths = [*zip(*rows, strict=True)]
    return _in_turns((each for each in numbers if rows and any(paths[each])), paths.__getitem__)


def _in_turns(numbers: Iterable[int], kind: Callable[[int], Hashable]) -> list[int]:
    """One of each kind, the rarest first, before a second of any."""
    groups = defaultdict(list)
    for number in numbers:
        groups[kind(number)].append(number)
    return _merged(sorted(groups.values(), key=len))


def _merged(groups: Iterable[Sequence[int]]) -> list[int]:
    turns = chain.from_iterable(zip_longest(*groups))
    return [number for number in dict.fromkeys(turns) if number is not None]
