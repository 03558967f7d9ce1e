"""A design as TLA+. Only parsed rules, numbers and names that were checked reach the text."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rules import Apply, Expr
from cowcheck.core.rung import Layout
from cowcheck.core.vocabulary import EMPTYING_FEATURES, NUMERIC_FIELDS, SCENARIO_OPTIONS, TRUTHS
from cowcheck.engines.tla.values import operator, unparse
from cowcheck.host.paths import SPECS
from cowcheck.smt.cop import excuses, noises
from cowcheck.smt.cop.transients import usual_counts

_LOGIC = {"&&": "/\\", "||": "\\/"}
_COMPARISONS = {"==": "=", "!=": "#", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
REDUCTIONS = {"FieldsRead": "Mentioned", "Flipping": "Telling"}
OWN_ISSUES = {name: f"Own{name}" for name in ("Issues", "Matches", "Breaks")}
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


def rule_definitions(design: Design, spell: Callable[[str], str] = str, answer: str = "Answers") -> list[str]:
    """An operator for each rule, and the one that stands for the constant Answer."""
    lines = []
    for name, rule in design.rules.items():
        lines += [
            f"\\* {rule}",
            "\\* @type: $page => Bool;",
            f"{spell(name)}(page) == {condition(rule.expr)}",
            "",
        ]
    return [
        *lines,
        "\\* @type: (Str, $page) => Bool;",
        by_rule(answer, {name: f"{spell(name)}(page)" for name in design.rules}),
        "",
    ]


def by_rule(name: str, answers: Mapping[str, str]) -> str:
    cases = (f'rule = "{rule}" -> {answer}' for rule, answer in answers.items())
    return f"{name}(rule, page) ==\n    CASE " + "\n      [] ".join(cases)


def issue_definitions(design: Design, prefix: str) -> list[str]:
    """What replaces Issues, Matches and Breaks in Known.tla, under those names with the prefix."""
    known = design.issues
    broken = (
        f"issue = {number} -> {unparse(set(names))}"
        for number, names in enumerate(excuses.of(design).values())
    )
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
        "\\* @type: Int => Set(Str);",
        f"{prefix}Breaks(issue) ==\n    CASE " + "\n      [] ".join(broken),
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
    return by_rule("Answered", {name: condition(rule.expr) for name, rule in old.rules.items()})


def mentioned(design: Design, features: Collection[str] | None = None) -> str:
    """The definition of Mentioned, for the constant FieldsRead."""
    fields = usage.fields(design, design.features if features is None else features)
    return "Mentioned == " + unparse(fields).replace("}, ", "},\n              ")


def reductions(design: Design, features: tuple[str, ...], counts: Collection[int]) -> list[str]:
    """The definitions of Mentioned and Telling, for the constants FieldsRead and Flipping."""
    telling = {
        rule: "<<" + ", ".join("{" + ", ".join(map(unparse, each)) + "}" for each in lists) + ">>"
        for rule, lists in noises.flipping(design, features, counts).items()
    }
    rows = [f"{rule} |-> {pair}" for rule, pair in (telling or {"none": "<<>>"}).items()]
    return [
        mentioned(design, features),
        "Telling == [" + ",\n            ".join(rows) + "]",
        "",
    ]


def constants(design: Design, layout: Layout, features: Collection[str], content: int = 0) -> dict[str, Any]:
    """The value of every constant of Cow.tla but the rules."""
    flags = (name for name in design.options if name not in ("transient_refs", *SCENARIO_OPTIONS))
    consulted = usage.consulted(design) & set(usage.asked(design, features))
    page_dirt = (
        "lazyfree" in features or "write_on_evict" in consulted or usage.reads(design, features, "page_dirty")
    )
    return {
        "NumProcs": layout.procs,
        "NumPages": layout.pages,
        "NumRefs": layout.refs,
        "NumFrames": layout.pool,
        "Features": set(features),
        "Content": content,
        "Values": {content, content + 1},
        "Consulted": consulted,
        "TracksPageDirt": page_dirt,
        "TracksPteDirt": page_dirt
        or "tracking" in features
        or usage.reads(design, features, "pte_dirty", "same_dirty"),
        "TracksSoftDirt": "tracking" in features or usage.reads(design, features, "soft_dirty"),
        "TracksHead": usage.reads(design, features, "head_exclusive"),
        "TracksMergeable": "remap" in features,
        "Transients": usual_counts(design),
        "FalseShares": usage.reads(design, features, "maybe_shared"),
        "PastPins": usage.reads(design, features, "has_pinned"),
        "Strangers": usage.reads(design, features, "stranger", "was_ksm"),
        **{operator(name): design.options[name] for name in flags},
    }


def vmas_matter(design: Design, features: Collection[str]) -> bool:
    """For the constant of that name in Reductions.tla."""
    lasting = {*EMPTYING_FEATURES, "permissions", "tracking", "collapse"}
    return not lasting.isdisjoint(features) or usage.reads(design, features, "file")


def config(
    design: Design, values: Mapping[str, Any], overrides: Mapping[str, str], rest: Iterable[str]
) -> str:
    reductions: dict[str, Any] = {"VmasMatter": vmas_matter(design, values["Features"])}
    reductions |= {
        name: set() for name in ("Checked", "Disputed", "FieldsRead", "Flipping") if name not in overrides
    }
    overrides = {"Answer": "Answers", **overrides}
    lines = [
        "CONSTANTS",
        *(f"    {name} = {unparse(value)}" for name, value in {**reductions, **values}.items()),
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
