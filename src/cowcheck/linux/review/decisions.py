"""Finds the tests that a patch adds or drops, and that never went both ways, so that nothing has tried it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cowcheck.linux.review.ctext import CText
from cowcheck.linux.review.hunks import Hunk

# Of some lines of a file: whether each branch was taken.
Ways = Callable[[str, Sequence[int]], list[bool]]

_DECIDES = re.compile(r"(\} )?(else )?(if|while) .*|.*(&&|\|\|).*")
_ASSERTS = re.compile(r"\w*(WARN|BUG)\w* \(.*")
_FILLERS = re.compile(r"\b(if|else|while|return|likely|unlikely)\b")


class Decision(NamedTuple):
    words: str
    line: int
    # Only where gcov's branches tell which are its own.
    went_one_way: bool


def untried(hunks: Sequence[Hunk], old: Ways, new: Ways) -> Iterator[tuple[Hunk, bool, int]]:
    """Each with its hunk, whether it is dropped, and its line. One that is respelled or moved is neither."""
    sides = [
        (
            _decisions(hunk.file, hunk.old, (*hunk.removed, *hunk.old_around), old),
            _decisions(hunk.file, hunk.new, (*hunk.added, *hunk.new_around), new),
        )
        for hunk in hunks
    ]
    gained = Counter(each.words for _, now in sides for each in now)
    gained.subtract(each.words for was, _ in sides for each in was)
    for hunk, (was, now) in zip(hunks, sides, strict=True):
        is_dropped = len(was) > len(now)
        for each in () if len(was) == len(now) else was if is_dropped else now:
            if each.went_one_way and (gained[each.words] < 0 if is_dropped else gained[each.words] > 0):
                yield hunk, is_dropped, each.line


def _decisions(file: str, source: CText, lines: Sequence[int], ways: Ways) -> list[Decision]:
    statements = {(*source.statement(line),) for line in lines if source.function_at(line)}
    return [each for statement in sorted(statements) for each in _of_statement(file, source, statement, ways)]


def _of_statement(file: str, source: CText, statement: Sequence[int], ways: Ways) -> Iterator[Decision]:
    text = " ".join(source.lines[line] for line in statement)
    if _ASSERTS.fullmatch(text):
        return
    for line in statement:
        if " ? " in f" {source.lines[line]} ":
            yield Decision(_words(source.lines[line]), line, not all(ways(file, [line])))
    if not _DECIDES.fullmatch(text):
        return
    operands = [_words(each) for each in re.split(r"&&|\|\|", text) if "IS_ENABLED" not in each]
    taken = ways(file, statement)
    went_both_ways = [*map(all, zip(taken[-2::-2], taken[::-2], strict=False))]
    # A macro may bring tests of its own. Then only the last two ways are known to be an operand's.
    known = len(operands) if len(taken) == 2 * len(operands) else int(len(taken) > 2 * len(operands))
    for from_end, words in enumerate(reversed(operands)):
        yield Decision(words, statement[0], from_end < known and not went_both_ways[from_end])


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", _FILLERS.sub("", text)))
