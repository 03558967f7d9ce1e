"""Reads what TLC prints with `-tool`. Only TLC's own word that it finished counts as finishing."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cowcheck.engines.tla import values

# Message numbers, from tlc2.output.EC.
_SUCCESS, _STATS, _PROGRESS = 2193, 2199, 2200
_STATE, _STUTTERING, _BACK_TO_STATE = 2217, 2218, 2122
_INITIALLY_VIOLATED, _INVARIANT_VIOLATED, _ACTION_VIOLATED = 2107, 2110, 2112
_DEADLOCK, _TEMPORAL_VIOLATED = 2114, 2116
_TRACE_FOLLOWS = (2121, 2264)
_SIMULATED = 2209
_ERROR = 1

DEADLOCK, LIVENESS = "<deadlock>", "<liveness>"

_START = re.compile(r"@!@!@STARTMSG (\d+):(\d+) @!@!@")
_COUNTS = re.compile(r"([\d,]+) distinct states found.*?([\d,]+) states left on queue", re.DOTALL)


@dataclass
class Outcome:
    """At most one of `finished`, `violated` and `failure` is set, and exactly one once TLC has ended."""

    finished: bool = False
    # The name of an invariant or action property, or DEADLOCK, or LIVENESS.
    violated: str = ""
    failure: str = ""
    states: int = 0
    seconds: float = 0.0
    trace: list[dict[str, Any]] = field(default_factory=list)
    # For LIVENESS: the index of the state that the last one leads back to.
    loop: int | None = None
    # The values that the spec printed with PrintT(ToString(...)).
    printed: list[Any] = field(default_factory=list)
    # For a run that goes on after a violation: each invariant that failed, with its trace.
    violations: list[tuple[str, list[dict[str, Any]]]] = field(default_factory=list)


class Reader:
    def __init__(self, progress: Callable[[str], None] = lambda _: None, going_on: bool = False) -> None:
        self.outcome = Outcome()
        self._going_on = going_on
        self._progress = progress
        self._open: list[tuple[int, int, list[str]]] = []
        self._errors: list[str] = []
        self._loose: list[str] = []
        self._succeeded = self._simulated = False
        self._in_trace = False
        self._queued: int | None = None

    def feed(self, line: str) -> None:
        if start := _START.fullmatch(line):
            self._open.append((int(start[1]), int(start[2]), []))
        elif line.startswith("@!@!@ENDMSG") and self._open:
            code, severity, lines = self._open.pop()
            self._message(code, severity, "\n".join(lines))
        elif self._open:
            self._open[-1][2].append(line)
        elif line.startswith('"') and line.endswith('"'):
            self.outcome.printed.append(values.parse(json.loads(line)))
        elif line.strip() and not line.startswith(("Parsing file", "Semantic processing")):
            self._loose.append(line)

    def _message(self, code: int, severity: int, text: str) -> None:
        outcome = self.outcome
        if code != _PROGRESS:
            self._in_trace = code in (_INVARIANT_VIOLATED, _STATE, *_TRACE_FOLLOWS)
        if code in (_STATS, _PROGRESS) and (counts := _COUNTS.search(text)):
            outcome.states, queued = (int(count.replace(",", "")) for count in counts.groups())
            if code == _STATS:
                self._queued = queued
            else:
                self._progress(f"{outcome.states:,} states, {queued:,} to explore")
        elif code == _SIMULATED:
            self._simulated = True
        elif code == _SUCCESS:
            self._succeeded = True
        elif code in (_INITIALLY_VIOLATED, _INVARIANT_VIOLATED, _ACTION_VIOLATED):
            named = re.search(r"(?:Invariant|property) (\S+) is violated", text)
            name = named[1] if named else text
            if self._going_on:
                outcome.trace = []
                outcome.violations.append((name, outcome.trace))
            else:
                outcome.violated = outcome.violated or name
            if code == _INITIALLY_VIOLATED:
                outcome.trace.append(values.parse_state(text))
        elif code in (_DEADLOCK, _TEMPORAL_VIOLATED):
            outcome.violated, outcome.trace = DEADLOCK if code == _DEADLOCK else LIVENESS, []
        elif code == _STATE:
            outcome.trace.append(values.parse_state(text))
        elif code == _STUTTERING:
            outcome.loop = len(outcome.trace) - 1
        elif code == _BACK_TO_STATE:
            outcome.loop = int(text.partition(":")[0]) - 1
        elif severity == _ERROR and code not in _TRACE_FOLLOWS:
            self._errors.append(text)

    def end(self, exit_code: int) -> Outcome:
        outcome = self.outcome
        if outcome.violated and outcome.trace and not self._errors and 11 <= exit_code <= 13:
            return outcome
        exhausted = self._succeeded and self._queued == 0 and outcome.states > 0
        outcome.finished = (
            exit_code == 0 and (exhausted or self._simulated) and not (self._errors or outcome.violated)
        )
        if not outcome.finished:
            said = "\n".join([*self._errors[:2], *self._loose[-12:]]).strip()[:3000]
            self.fail(f"TLC ended with code {exit_code} before it finished" + (f":\n{said}" if said else ""))
        return outcome

    def fail(self, reason: str) -> Outcome:
        self.outcome.violated, self.outcome.failure = "", reason
        # The last trace may have been cut short, unless something was printed after it.
        if self.outcome.violations and self._in_trace:
            self.outcome.violations.pop()
        return self.outcome
