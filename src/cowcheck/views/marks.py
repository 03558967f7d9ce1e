"""An old and a new setting as lines of a patch, with carets under the words that differ."""

import re
from difflib import SequenceMatcher

# A word or an operator, with the spaces after it.
_TOKEN = re.compile(r"(?:!?[\w.]+|&&|\|\||[=!<>]=|\S) *")
_HANGING = "      "


def patch(name: str, was: str, now: str, width: int) -> list[tuple[str, str]]:
    """Each line with the sign of the side that it belongs to."""
    old, new = _TOKEN.findall(was), _TOKEN.findall(now)
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)])
    kept = matcher.get_matching_blocks()
    sides = {
        "-": (old, {block.a + offset for block in kept for offset in range(block.size)}),
        "+": (new, {block.b + offset for block in kept for offset in range(block.size)}),
    }
    lines = []
    for sign, (tokens, same) in sides.items():
        if tokens:
            # Where all is new, marks would add nothing.
            marked = set(range(len(tokens))) - same if same else set()
            lines += [(sign, line) for line in _wrapped(f"{sign} {name} = ", tokens, marked, width)]
    return lines


def _wrapped(head: str, tokens: list[str], marked: set[int], width: int) -> list[str]:
    rows = [[head, " " * len(head)]]
    for index, token in enumerate(tokens):
        word = token.rstrip()
        if len(rows[-1][0]) + len(word) > width:
            rows.append([head[0] + _HANGING, " " + _HANGING])
        carets = "^" * len(token if index + 1 in marked else word) if index in marked else ""
        rows[-1][0] += token
        rows[-1][1] += carets.ljust(len(token))
    return [line.rstrip()[:width] for row in rows for line in row if line.strip()]
