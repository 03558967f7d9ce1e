"""What a litmus test says in its comments, where herd7 does not look."""

import re
from dataclasses import dataclass

from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.systems.litmus.syntax import Parsed

_KEYS = r"result|memory-model|property-name|scope-note|scope-sizes|spdx-[\w-]+"
_REMARK = re.compile(rf"({_KEYS})\s*:\s*(.*)", re.IGNORECASE)
_RESULTS = ("never", "sometimes", "always", "deadlock", "datarace", "maybe")
_LIKE_A_RESULT = re.compile(
    rf"\b(res\w+|expect\w*|outcome|observ\w+|verdict)( is)?\W+({'|'.join(_RESULTS)})\b", re.I
)
_MEMORY_MODELS = ("linux", "sequential")


@dataclass(frozen=True)
class Remarks:
    # The first paragraph of the other comments.
    description: str
    # The words after `Result:`, in lower case.
    result: tuple[str, ...]
    result_line: int
    # Where a file without a result has something like one.
    unclear: Location | None
    sequential: bool
    scope: str
    # What the test has a fixed number of, besides threads.
    sizes: dict[str, int]
    # One name for the `exists` clause and the assertions, with what they say together.
    named: tuple[str, str] | None


def read(source: Parsed) -> Remarks:
    found: dict[str, tuple[str, Location]] = {}
    prose = []
    for line, text in source.comments:
        text, where = text.strip(" \t*"), Location(source.file, line)
        if not (remark := _REMARK.fullmatch(text)):
            prose.append(text if not source.line(line) else "")
        elif remark[1].lower() in ("result", "memory-model") and _is_conditional(source, line):
            raise BadInput(f"`{remark[1]}:` is about the whole file; move it out of the #if", where)
        elif found.setdefault(remark[1].lower(), (remark[2], where))[0] != remark[2]:
            raise BadInput(f"`{remark[1]}:` is given twice", where)

    def words(key: str, choices: tuple[str, ...]) -> tuple[str, ...]:
        if key not in found:
            return ()
        said = tuple(re.findall(r"\w+", found[key][0].lower())) or ("",)
        if said[0] not in choices:
            raise unknown(key.replace("-", " "), said[0], choices, found[key][1])
        return said

    alike = (Location(source.file, line) for line, text in source.comments if _LIKE_A_RESULT.search(text))
    return Remarks(
        " ".join("\n".join(prose).strip().split("\n\n")[0].split()),
        words("result", _RESULTS),
        found["result"][1].line or 1 if "result" in found else 1,
        None if "result" in found else next(alike, None),
        words("memory-model", _MEMORY_MODELS)[:1] == ("sequential",),
        found["scope-note"][0] if "scope-note" in found else "",
        _sizes(*found["scope-sizes"]) if "scope-sizes" in found else {},
        _named(*found["property-name"]) if "property-name" in found else None,
    )


def _is_conditional(source: Parsed, line: int) -> bool:
    above = "\n".join(source.written.split("\n")[: line - 1]).lower()
    directives = re.findall(r"^\s*#\s*(if|endif)", above, re.M)
    return directives.count("if") > directives.count("endif")


def _sizes(text: str, where: Location) -> dict[str, int]:
    pairs = [re.fullmatch(r"\s*(\w+)\s*=\s*(\d{1,9})\s*", pair, re.ASCII) for pair in text.split(",")]
    if not all(pairs):
        raise BadInput("write `Scope-sizes: NAME = NUMBER, ...`", where)
    return {pair[1].lower(): int(pair[2]) for pair in filter(None, pairs)}


def _named(text: str, where: Location) -> tuple[str, str]:
    parts = re.fullmatch(r"([a-z]\w*)\s*,\s*(.+)", text, re.IGNORECASE | re.ASCII)
    if not parts:
        raise BadInput("write `Property-name: NAME, what it says`", where)
    if parts[1].lower() in ("progress", "no_data_race"):
        raise BadInput(f"'{parts[1]}' is the name of another property", where)
    return parts[1].lower(), parts[2]
