"""Known issues: reading the [known.NAME] tables of a design."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from cowcheck.core.catalogue import hints
from cowcheck.core.errors import BadInput, unknown
from cowcheck.core.model import Design, Issue
from cowcheck.core.rules import Rule
from cowcheck.core.vocabulary import NOISY_FIELDS, RULES, TRUTHS
from cowcheck.host.tomlfile import TomlTable
from cowcheck.systems.cow import scenario

MAX_ISSUES = 32
_KEYS = ("says", "rule", "answer", "when")
# Linux goes by this in place of `pins`, so a fault of Linux may be about a page that only looks pinned.
_UNREADABLE = tuple(field for field in NOISY_FIELDS if field != "maybe_pinned")


def read(table: TomlTable, design: Design, properties: Collection[str]) -> dict[str, Issue]:
    """The issues that the design inherits, with the table's. `NAME = false` drops one."""
    known = dict(design.known)
    for name in table:
        if table.values[name] is False:
            if not known.pop(name, None) and name not in design.dropped:
                raise unknown("inherited known issue", name, design.known, table.where(name))
        elif not isinstance(table.values[name], dict):
            raise BadInput("start each known issue with a line [known.NAME]", table.where(name))
        elif not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise BadInput("a known issue's name has up to 64 letters, digits, '-' or '_'", table.where(name))
        else:
            known[name] = _issue(table.table(name), properties)
        if len(known) > MAX_ISSUES:
            raise BadInput(f"the limit is {MAX_ISSUES} known issues", table.where(name))
    return {name: _within(issue, design.rules, properties) for name, issue in known.items()}


def _within(issue: Issue, declared: Mapping[str, Rule], properties: Collection[str]) -> Issue:
    """A file that others extend may lack the rule, and an heir may drop an invariant."""
    breaks = issue.breaks and tuple(name for name in issue.breaks if name in properties)
    return replace(issue, breaks=breaks, decided_by=issue.decided_by or declared.get(issue.rule))


def _issue(table: TomlTable, properties: Collection[str]) -> Issue:
    table.allow((*_KEYS, "example", "breaks", "decided_by"))
    says = " ".join(table.get("says", str, "").split())
    if missing := [key for key in _KEYS if table.values.get(key, "") == "" or (key == "says" and not says)]:
        raise BadInput(f"the known issue has no '{missing[0]}'", table.where())
    rule = table.name("rule", [name for name in RULES if name != "may_go_stale"], "rule")
    when = _condition(table, "when", (*RULES[rule].fields, *TRUTHS))
    if noisy := [field for field in when.fields if field in _UNREADABLE]:
        cause = f"'{noisy[0]}' changes with noise; say what is true of the page, as with pins or gets"
        raise BadInput(cause, table.where("when"))
    breaks = table.names("breaks", properties, "property") if "breaks" in table.values else None
    decided_by = _condition(table, "decided_by", RULES[rule].fields) if "decided_by" in table.values else None
    return Issue(says, rule, table.get("answer", bool, False), when, _example(table), breaks, decided_by)


def _condition(table: TomlTable, key: str, fields: Collection[str]) -> Rule:
    text = "true" if table.values[key] is True else table.get(key, str, "")
    return hints.parse(text, fields, table.where(key))


def _example(table: TomlTable) -> str:
    text = table.get("example", str, "").replace(";", "\n").strip()
    if text:
        try:
            scenario.example(text)
        except BadInput as error:
            raise BadInput(f"in the example: {error.cause}", table.where("example")) from None
    return text
