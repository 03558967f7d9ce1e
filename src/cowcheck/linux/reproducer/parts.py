"""Picks from kernel/reproducer.c and the runner's files the parts that some code uses."""

import re

from cowcheck.host.paths import KERNEL

_NAMES, _RUNNER = "/* THE SCENARIO'S NAMES */", "/* THE RUNNER'S PARTS */"
_SHARED = (
    "system.c",
    "steps.h",
    "barriers.h",
    "watch.h",
    "handlers.h",
    "tails.h",
    "calls.h",
    "device_steps.h",
)
_COMMENTS_AND_STRINGS = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"', re.S)
_DECLARATIONS = (
    r"#define ([A-Z]\w+)",
    r"[a-z][^(\n{=]*?(\w+)(?:[(\[;,]| =)",
    r"\} \*?(\w+)",
    r"struct (\w+) \{",
)


def around(names: str, code: str) -> str:
    """The parts that the code needs, with the scenario's names among them, and then the code."""
    parts = _parts("reproducer.c")
    shared = filter(_defined, [part for file in _SHARED for part in _parts(f"runner/{file}")])
    parts[parts.index(_RUNNER) : parts.index(_RUNNER) + 1] = shared
    used, taken = _words(code), []
    # A part uses only those before it.
    for part in reversed(parts):
        if not (defined := _defined(part)) or defined & used:
            taken.append(names if part == _NAMES else part)
            used |= _words(part)
    return "\n\n".join([*reversed(taken), code])


def _parts(file: str) -> list[str]:
    """Without the licence."""
    return re.split(r"\n\n(?=\S)", (KERNEL / file).read_text().strip())[1:]


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", _COMMENTS_AND_STRINGS.sub("", code)))


def _defined(part: str) -> set[str]:
    code = _COMMENTS_AND_STRINGS.sub("", part).replace("__attribute__((noreturn))", "")
    return {name for form in _DECLARATIONS for name in re.findall(f"^{form}", code, re.M)}
