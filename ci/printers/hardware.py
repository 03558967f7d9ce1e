"""The names that an extension can use, from the comments and docstrings of the hardware systems."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from cowcheck import hardware
from cowcheck.engines.z3.system import System

from . import table

# A comment, and the variables that it explains.
_GROUP = re.compile(r"((?:^    # .*\n)+)((?:^    \w+ = (?:Table|Scalar)\(.*\n)+)", re.M)
_HOOKS = set(dir(System))


def systems() -> str:
    exported = (getattr(hardware, name) for name in hardware.__all__)
    return "\n\n".join(
        _section(each) for each in exported if inspect.isclass(each) and issubclass(each, System)
    )


def _section(system: type[System[Any]]) -> str:
    actions = ", ".join(_signature(getattr(system, name)) for name in system.actions())
    parts = [
        f"### {system.__name__}",
        table("State | Meaning", _state(system)),
        f"Its actions are {actions}.",
    ]
    helpers = [
        (_signature(method), " ".join(method.__doc__.split()))
        for name, method in inspect.getmembers(system, inspect.isfunction)
        if method.__doc__ and name not in _HOOKS and not name.startswith("_")
    ]
    return "\n\n".join([*parts, *([table("Method | Meaning", helpers)] if helpers else [])])


def _state(system: type[System[Any]]) -> Iterator[tuple[str, str]]:
    for owner in reversed(system.__mro__[: system.__mro__.index(System)]):
        for comment, lines in _GROUP.findall(inspect.getsource(owner)):
            variables = (vars(owner)[name] for name in re.findall(r"^    (\w+) =", lines, re.M))
            keys = {each.name: ", ".join(key.name.lower() for key in each.keys) for each in variables}
            names = ", ".join(f"`{name}[{of}]`" if of else f"`{name}`" for name, of in keys.items())
            yield names, " ".join(comment.replace("# ", "").split())


def _signature(method: Any) -> str:
    _, *parameters = inspect.signature(method).parameters.values()
    written = (each.name + ("" if each.default is each.empty else f"={each.default}") for each in parameters)
    return f"`{method.__name__}({', '.join(written)})`"
