"""A design as TLA+. Only parsed rules, numbers and names that were checked reach the text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from cowcheck.core.model import Design, Issue
from cowcheck.core.rules import Apply, Expr
from cowcheck.core.rung import Layout
from cowcheck.core.vocabulary import NUMERIC_FIELDS, TRUTHS
from cowcheck.engines.tla.values import operator, unparse
from cowcheck.host.paths import SPECS
from cowcheck.smt.cop.transients import usual_counts

_LOGIC = {"&&": "/\\", "||": "\\/"}
_COMPARISONS = {"==": "=", "!=": "#", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
OWN_INVARIANTS = {"Invariants": "OwnInvariants", "Satisfies": "OwnSatisfies"}


def _field(name: str) -> str:
    return f"truth.{name}" if name in TRUTHS else f"page.{name}"


def condition(expr: Expr) -> str:
    """The expression as a TLA+ Boolean over the record `page`, and for a known issue `truth` too."""
    match expr:
        case bool():
            return unparse(expr)
        case str() if expr not in NUMERIC_FIELDS:
            return _field(expr)
        case Apply("!", (operand,)):
            return f"(~{condition(operand)})"
        case Apply(op, (left, right)) if op in _LOGIC:
            return f"({condition(left)} {_LOGIC[op]} {condition(right)})"
        case Apply(op, (left, right)) if op in _COMPARISONS:
            return f"({_number(left)} {_COMPARISONS[op]} {_number(right)})"
        case Apply("?:", (test, then, otherwise)):
            return f"(IF {condition(test)} THEN {condition(then)} ELSE {condition(otherwise)})"
    return f"({_number(expr)} # 0)"


def _number(expr: Expr) -> str:
    match expr:
        case int():
            return str(int(expr))
        case str() if expr in NUMERIC_FIELDS:
            return _field(expr)
        case Apply("+" | "-" as op, (left, right)):
            return f"({_number(left)} {op} {_number(right)})"
        case Apply("+" | "-" as op, (operand,)):
            return f"(0 {op} {_number(operand)})"
        case Apply("?:", (test, then, otherwise)):
            return f"(IF {condition(test)} THEN {_number(then)} ELSE {_number(otherwise)})"
    return f"(IF {condition(expr)} THEN 1 ELSE 0)"


def rule_definitions(design: Design, spell: Callable[[str], str] = str) -> list[str]:
    lines = []
    for name, rule in design.rules.items():
        lines += [
            f"\\* {rule}",
            "\\* @type: $page => Bool;",
            f"{spell(name)}(page) == {condition(rule.expr)}",
            "",
        ]
    return lines


def issue_definitions(known: Mapping[str, Issue], prefix: str) -> list[str]:
    """What replaces Issues and Matches in Known.tla, under those names with the prefix."""
    cases = [
        f'    \\/ issue = {number} /\\ rule = "{issue.rule}" /\\ answer = {unparse(issue.answer)}'
        f" /\\ {condition(issue.when.expr)}"
        for number, issue in enumerate(known.values())
    ]
    return [
        "\\* @type: Set(Int);",
        f"{prefix}Issues == {unparse(set(range(len(known))))}",
        "\\* @type: (Int, Str, Bool, $page, $truth) => Bool;",
        f"{prefix}Matches(issue, rule, answer, page, truth) ==",
        *cases,
        "",
    ]


def invariant_definitions(design: Design) -> list[str]:
    """What replaces Invariants and Satisfies in Properties.tla, under those names with the prefix Own."""
    cases = [
        f'        \\/ name = "{name}" /\\ {condition(rule.expr)}' for name, rule in design.invariants.items()
    ]
    return [
        f"OwnInvariants == {unparse(set(design.invariants))}",
        "OwnSatisfies(name, m, page) ==",
        "    LET truth == Truth(m, FALSE) IN",
        *cases,
        "",
    ]


def answers_of(old: Design) -> str:
    """The definition of Answered, for the constant OldAnswer."""
    cases = (f'rule = "{name}" -> {condition(rule.expr)}' for name, rule in old.rules.items())
    return "Answered(rule, page) ==\n    CASE " + "\n      [] ".join(cases)


def mentioned(design: Design) -> str:
    """The definition of Mentioned, for the constant FieldsRead."""
    fields = {rule: set(written.fields) for rule, written in design.rules.items()}
    for issue in design.known.values():
        fields[issue.rule] |= set(issue.when.fields)
    if design.invariants:
        fields["invariants"] = {field for rule in design.invariants.values() for field in rule.fields}
    return "Mentioned == " + unparse(fields).replace("}, ", "},\n              ")


def constants(design: Design, layout: Layout, features: Iterable[str]) -> dict[str, Any]:
    """The value of every constant of Cow.tla that is not a rule."""
    flags = (name for name in design.options if name != "transient_refs")
    return {
        "NumProcs": layout.procs,
        "NumPages": layout.pages,
        "NumRefs": layout.refs,
        "NumFrames": layout.pool,
        "Features": set(features),
        "Values": {0, 1},
        "Transients": usual_counts(design),
        "CleanPtes": design.reads("pte_dirty"),
        "FalseShares": design.reads("maybe_shared"),
        **{operator(name): design.options[name] for name in flags},
    }


def config(
    design: Design, values: Mapping[str, Any], overrides: Mapping[str, str], rest: Iterable[str]
) -> str:
    overrides = {**{operator(name): name for name in design.rules}, **overrides}
    lines = [
        "CONSTANTS",
        *(f"    {name} = {unparse(value)}" for name, value in values.items()),
        *(f"    {name} <- {other}" for name, other in overrides.items()),
        "CHECK_DEADLOCK FALSE",
        *rest,
    ]
    return "\n".join(lines) + "\n"


def module(name: str, extends: str, lines: Sequence[str]) -> dict[str, str]:
    """A generated module, and every shipped one that it needs, by file name."""
    head = [
        f" MODULE {name} ".center(max(77, len(name) + 17), "-"),
        "\\* Generated by cowcheck from a design file.",
    ]
    files = {f"{name}.tla": "\n".join([*head, f"EXTENDS {extends}", "", *lines, "=" * 77, ""])}
    pending = [extends, *(line.removeprefix("INSTANCE ") for line in lines if line.startswith("INSTANCE "))]
    while pending:
        file = SPECS / f"{pending.pop()}.tla"
        if file.name not in files and file.is_file():
            files[file.name] = file.read_text(encoding="utf-8")
            for needed in re.findall(r"^EXTENDS (.*)", files[file.name], re.MULTILINE):
                pending += needed.split(", ")
    return files
