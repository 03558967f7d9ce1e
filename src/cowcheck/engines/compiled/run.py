"""One run of a compiled program. Only its own word that it finished counts as finishing."""

import json
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from cowcheck.core.itf import Unordered
from cowcheck.core.rules import Apply, Expr, Rule
from cowcheck.engines.tla import tlc
from cowcheck.host import process


@dataclass(frozen=True)
class Settings:
    """As in runtime/settings.hpp. A limit of 0 is none."""

    workers: int = 1
    # Stop at so many different findings, or so many steps after the first.
    most_findings: int = 1
    steps_after_finding: int = 0
    most_steps: int = 0
    # Give a run for every state that has a finding, and not only for the first with each.
    tells_repeats: bool = False
    # Take so many random runs of `most_steps`, in place of a search.
    random_runs: int = 0
    # Print every so many states, whole.
    sampling: int = 0


@dataclass
class Finding:
    names: list[str]
    # The shortest run to a state that has it, and the value of Details there.
    trace: list[dict[str, Any]]
    details: Any


@dataclass
class Ending:
    # Whether it visited every state within the limit on steps, or took every random run.
    finished: bool = False
    failure: str = ""
    states: int = 0
    # Every run of so many steps has been judged.
    depth: int = 0
    seconds: float = 0.0
    findings: list[Finding] = field(default_factory=list)
    printed: list[Any] = field(default_factory=list)
    samples: list[dict[str, Any]] = field(default_factory=list)


class Reused(list[Any]):
    """A sequence that is given many times. It must not change once it has been."""

    @cached_property
    def text(self) -> str:
        return encoded([*self])


_quoted = cache(json.dumps)


def encoded(value: Any) -> str:
    """As runtime/reading.hpp takes it. Records, sequences and functions are all lists of pairs."""
    match value:
        case dict():
            items = [f"{encoded(key)} {encoded(item)}" for key, item in sorted(value.items())]
        case int():
            return str(int(value))
        case str():
            return _quoted(value)
        case Reused():
            return value.text
        case Rule(expr):
            return _formula(expr)
        case Unordered():
            items = list(map(encoded, value))
        case set() | frozenset():
            items = sorted(map(encoded, value))
        case _:
            items = [f"{index} {encoded(item)}" for index, item in enumerate(value, 1)]
    return " ".join([str(len(items)), *items])


def _formula(expr: Expr) -> str:
    if isinstance(expr, Apply):
        return " ".join([expr.op, str(len(expr.operands)), *map(_formula, expr.operands)])
    return f"field {expr}" if isinstance(expr, str) else f"number {expr:d}"


def _decoded(found: dict[str, Any]) -> Any:
    """The same forms as TLC's values get."""
    if "#set" in found:
        return Unordered(found["#set"])
    return dict(found["#map"]) if "#map" in found else found


_DECODER = json.JSONDecoder(object_hook=_decoded)


def run(
    executable: Path,
    inputs: Mapping[str, str],
    settings: Settings,
    *,
    timeout: float,
    start: Sequence[Mapping[str, Any]] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> Ending:
    """The inputs are `encoded`, and any that the program does not read are passed over."""
    began, outcome, loose = time.monotonic(), Ending(), list[str]()
    given = {name: encoded(value) for name, value in asdict(settings).items()}
    given |= {"most_mebibytes": encoded(tlc.heap_mib()), "start": encoded(start)}

    def follow(line: str) -> None:
        try:
            ((kind, told),) = _DECODER.decode(line).items()
        except (ValueError, AttributeError):
            loose.append(line)
            return
        if kind == "finding":
            outcome.findings.append(Finding(**told))
        elif kind in ("printed", "samples"):
            getattr(outcome, kind).append(told)
        elif kind == "failure":
            outcome.failure = told
        else:
            outcome.states, outcome.depth, outcome.finished = (
                told["states"],
                told["depth"],
                kind == "finished",
            )
            if kind == "progress":
                progress(f"{outcome.states:,} states, and every run of {outcome.depth} steps")

    with tempfile.NamedTemporaryFile("w", prefix="cowcheck-", encoding="utf-8") as file:
        file.writelines(f"{name} {text}\n" for name, text in {**inputs, **given}.items())
        file.flush()
        try:
            code = process.run([executable, file.name], timeout=timeout, on_line=follow, talks=True).code
            if code or loose or not (outcome.finished or outcome.findings):
                said = "".join(f"\n{line[:200]}" for line in loose[:5])
                outcome.failure = (
                    outcome.failure or f"the search ended with code {code} before it finished{said}"
                )
        except process.TimedOut:
            outcome.failure = "the search ran out of time; allow more with --timeout"
    outcome.finished &= not outcome.failure
    outcome.seconds = time.monotonic() - began
    return outcome
