"""Verdicts, proofs, kernel runs and traces as one HTML page that needs no other file."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from cowcheck.core.result import Check, Trace, Verdict
from cowcheck.questions.claims import Claim
from cowcheck.questions.survey import Survey
from cowcheck.systems import registry
from cowcheck.views import picture, summary, terminal
from cowcheck.views.saved import SavedSuite
from cowcheck.views.templates import render


def _matrices(surveys: Sequence[Survey]) -> list[dict[str, object]]:
    """One table for each model, since their properties differ."""
    matrices: list[dict[str, object]] = []
    for model in dict.fromkeys(survey.design.model for survey in surveys):
        rows = [survey for survey in surveys if survey.design.model == model]
        meanings = dict(ChainMap(*(registry.model_of(row.design).properties_of(row.design) for row in rows)))
        columns = {name: text for name, text in meanings.items() if any(name in row.results for row in rows)}
        matrices.append({"properties": columns, "surveys": rows})
    return matrices


def _grounds(survey: Survey) -> list[str]:
    lines = survey.proof.reason.splitlines()
    for result in survey.results.values():
        lines += [result.reason, *result.caveats]
        if result.cached:
            lines.append("This result is from the cache.")
        if isinstance(result, Check) and result.verdict == Verdict.HOLDS:
            lines += [f"Searched {terminal.searched(alike)}" for alike in summary.grouped(result.searches)]
            if result.never_fired:
                lines.append(f"Never fired: {', '.join(result.never_fired)}")
    return list(dict.fromkeys(filter(None, lines)))


def _is_start_of(short: Trace, long: Trace) -> bool:
    states = [[step.state for step in trace.steps + trace.sequel] for trace in (short, long)]
    return short.design == long.design and states[0] == states[1][: len(states[0])]


def _distinct(traces: Sequence[Trace]) -> list[Trace]:
    """A trace that another one repeats, or goes on from, is shown as a part of that one."""
    shown: list[Trace] = []
    for trace in sorted(traces, key=lambda trace: -len(trace.steps + trace.sequel)):
        if not (longer := next((each for each in shown if _is_start_of(trace, each)), None)):
            shown.append(longer := deepcopy(trace))
        for step, same in zip(trace.steps + trace.sequel, longer.steps + longer.sequel, strict=False):
            same.broken |= step.broken
    return sorted(shown, key=lambda each: [_is_start_of(trace, each) for trace in traces].index(True))


def page(
    surveys: Sequence[Survey],
    theorems: Sequence[tuple[Claim, str]],
    runs: Sequence[Mapping[str, Any]],
    saved: Sequence[Trace],
    suites: Sequence[SavedSuite] = (),
) -> str:
    found = [result.trace for survey in surveys for result in survey.results.values() if result.trace]
    traces = _distinct([*saved, *found])

    def place(trace: Trace) -> int:
        return next(number for number, shown in enumerate(traces) if _is_start_of(trace, shown))

    parts = {"matrices": _matrices(surveys), "theorems": theorems, "runs": runs, "traces": traces}
    return render("report.html", **parts, suites=suites, grounds=_grounds, panels=picture.panels, place=place)
