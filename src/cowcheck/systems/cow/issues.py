"""Known issues: reading the [known.NAME] tables of a design, and what it means to look past them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cowcheck.core import rules
from cowcheck.core.errors import BadInput, unknown
from cowcheck.core.model import Design, Issue
from cowcheck.core.rules import Apply, Expr, Rule
from cowcheck.core.vocabulary import NOISY_FIELDS, RULES, TRUTHS
from cowcheck.host.tomlfile import TomlTable
from cowcheck.systems.cow import scenario

MAX_ISSUES = 32
_KEYS = ("says", "rule", "answer", "when")


def read(table: TomlTable, inherited: Mapping[str, Issue]) -> dict[str, Issue]:
    """The inherited issues with the table's. `NAME = false` drops one."""
    known = dict(inherited)
    for name in table:
        if table.values[name] is False:
            if not known.pop(name, None):
                raise unknown("inherited known issue", name, inherited, table.where(name))
        elif not isinstance(table.values[name], dict):
            raise BadInput("start each known issue with a line [known.NAME]", table.where(name))
        elif not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise BadInput("a known issue's name has up to 64 letters, digits, '-' or '_'", table.where(name))
        else:
            known[name] = _issue(table.table(name))
        if len(known) > MAX_ISSUES:
            raise BadInput(f"the limit is {MAX_ISSUES} known issues", table.where(name))
    return known


def _issue(table: TomlTable) -> Issue:
    table.allow((*_KEYS, "example"))
    says = " ".join(table.get("says", str, "").split())
    if missing := [key for key in _KEYS if table.values.get(key, "") == "" or (key == "says" and not says)]:
        raise BadInput(f"the known issue has no '{missing[0]}'", table.where())
    rule = table.name("rule", [name for name in RULES if name != "may_go_stale"], "rule")
    text = "true" if table.values["when"] is True else table.get("when", str, "")
    when = rules.parse(text, (*RULES[rule].fields, *TRUTHS), table.where("when"))
    if noisy := [field for field in when.fields if field in NOISY_FIELDS]:
        cause = f"'{noisy[0]}' changes with noise; say what is true of the page, as with pins or gets"
        raise BadInput(cause, table.where("when"))
    return Issue(says, rule, table.get("answer", bool, False), when, _example(table))


def _example(table: TomlTable) -> str:
    text = table.get("example", str, "").replace(";", "\n").strip()
    if text:
        try:
            scenario.parse(text, "example")
        except BadInput as error:
            raise BadInput(f"in the example: {error.cause}", table.where("example")) from None
    return text


def shared_with(old: Design, new: Design) -> dict[str, Issue]:
    """The old design's issues, cut down to the steps that its own rules take too.

    Where only the new rule gives the harmful answer, the change is to blame and not the known issue.
    """
    shared = {}
    for name, issue in old.known.items():
        before = old.rules[issue.rule]
        same: Expr = before.expr if issue.answer else Apply("!", (before.expr,))
        if issue.rule == "share_on_fork":
            same = Apply("||", ("unasked", same))
        narrowed = replace(issue, when=Rule(Apply("&&", (issue.when.expr, same))))
        shared[name] = issue if new.rules[issue.rule] == before else narrowed
    return shared
