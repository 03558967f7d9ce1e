"""What the hooks of kernel/hooks make of a Linux source tree."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.host.paths import KERNEL

HOOKS = KERNEL / "hooks"
TEST_DEVICE = "lib/test_hmm.c"
_AGGREGATOR = (KERNEL / "agg_sync.h", *sorted(KERNEL.glob("generated/*.h")))
# A header gets just one declaration, or every file that includes it would get the mild assertions.
_PREAMBLES = {
    ".c": "#include <linux/cowcheck.h>\n",
    ".h": "struct folio;\nstruct mm_struct;\nvoid cow_account(struct folio *, struct mm_struct *, int);\n",
}
# Any bytes survive this, and the anchors are ASCII.
_ENCODING = "latin-1"


def _added_files() -> dict[str, Path]:
    """By their paths in the tree."""
    own = {str(file.relative_to(HOOKS)): file for file in sorted(HOOKS.glob("*/*/*"))}
    return own | {f"mm/cowcheck/{file.relative_to(KERNEL)}": file for file in _AGGREGATOR}


def sources() -> list[Path]:
    return [HOOKS / "places.toml", *_added_files().values()]


def places() -> dict[str, dict[str, dict[str, str]]]:
    """For each file and each function in it, what takes the place of each anchor."""
    return tomllib.loads((HOOKS / "places.toml").read_text())


def require_linux(tree: Path) -> None:
    if not (tree / "mm/Makefile").is_file():
        raise BadInput("this is not the source of Linux: it has no mm/Makefile", Location(tree))


def hooked(tree: Path) -> dict[str, bytes]:
    """Each file that changes or is added. Raises BadInput, naming every place that it cannot find."""
    require_linux(tree)
    texts, missing = {}, []
    for name, functions in places().items():
        if not (tree / name).is_file():
            missing.append(f"{name}: there is no such file")
            continue
        text = (tree / name).read_text(_ENCODING)
        if "cow_account" in text or _PREAMBLES[".c"] in text:
            raise BadInput("this tree has the hooks already; name one without them", Location(tree))
        try:
            texts[name] = edited(text, functions).replace("\n#include", f"\n{_preamble(name)}#include", 1)
        except LookupError as lost:
            missing += [f"{name}: {place}" for place in lost.args]
    if missing:
        raise BadInput("\n  ".join(["the hooks do not fit this source:", *missing]), Location(tree))
    texts["mm/Makefile"] = (tree / "mm/Makefile").read_text(_ENCODING) + "obj-y += cowcheck/\n"
    added = {name: file.read_bytes() for name, file in _added_files().items()}
    return added | {name: text.encode(_ENCODING) for name, text in texts.items()}


def mended(name: str, source: bytes) -> bytes:
    """With our fix, if it is the source of a test device that corrupts memory."""
    with suppress(LookupError):
        if name == TEST_DEVICE:
            return edited(source.decode(_ENCODING), places()[name]).encode(_ENCODING)
    return source


def _preamble(name: str) -> str:
    return _PREAMBLES[Path(name).suffix]


def edited(text: str, functions: dict[str, dict[str, str]]) -> str:
    """In a replacement, @ stands for its anchor. Raises LookupError with each place that it cannot find."""
    code = re.sub(r"/\*.*?\*/|//[^\n]*", lambda comment: " " * len(comment[0]), text, flags=re.S)
    edits, lost = [], []
    for function, anchors in functions.items():
        if not (bodies := list(_bodies(code, function))):
            lost.append(f"there is no function {function}")
            continue
        for anchor, replacement in anchors.items():
            found = [match for body in bodies for match in _pattern(anchor).finditer(code, *body)]
            if len(found) == 1:
                edits.append((*found[0].span(), replacement))
            else:
                lost.append(f"{function} has `{anchor}` {len(found)} times, and should have it once")
    if lost:
        raise LookupError(*lost)
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement.replace("@", text[start:end]) + text[end:]
    return text


def _bodies(code: str, function: str) -> Iterator[tuple[int, int]]:
    """Linux puts the braces of a function at the start of a line. Each `#if` may have a definition."""
    definition = rf"^(?:\w[^\n;(){{}}]*[ *])?{function}\([^;{{}}]*\n(\{{.*?\n\}})"
    return (match.span(1) for match in re.finditer(definition, code, re.M | re.S))


def _pattern(anchor: str) -> re.Pattern[str]:
    tokens = re.findall(r"\w+|\S", anchor)
    whole = (rf"\b{token}\b" if token.isidentifier() else re.escape(token) for token in tokens)
    return re.compile(r"\s*".join(whole))
