"""Picks from kernel/reproducer.c the parts that some code uses."""

import re

from cowcheck.host.paths import KERNEL

_NAMES = "/* THE SCENARIO'S NAMES */"
_COMMENTS_AND_STRINGS = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"', re.S)


def around(names: str, code: str) -> str:
    """The parts that the code needs, with the scenario's names among them, and then the code."""
    _licence, *parts = re.split(r"\n\n(?=\S)", (KERNEL / "reproducer.c").read_text().strip())
    used, taken = _words(code), []
    # A part uses only those before it.
    for part in reversed(parts):
        if not (defined := _defined(part)) or defined & used:
            taken.append(names if part == _NAMES else part)
            used |= _words(part)
    return "\n\n".join([*reversed(taken), code])


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", _COMMENTS_AND_STRINGS.sub("", code)))


def _defined(part: str) -> set[str]:
    code = _COMMENTS_AND_STRINGS.sub("", part).replace("__attribute__((noreturn))", "")
    declarations = (r"#define ([A-Z]\w+)", r"static [^(\n{=]*?(\w+)(?:[(\[;,]| =)", r"\} \*?(\w+)")
    return {name for form in declarations for name in re.findall(f"^{form}", code, re.M)}
