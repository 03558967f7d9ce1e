"""Each rule, field, option and feature of a kernel design, declared once. records.py explains the records.

`make export` writes from here what TLA+, Coq, C and the manual need of them.
"""

import re
from dataclasses import replace

from cowcheck.core.catalogue import features, fields, options, places, rules
from cowcheck.core.catalogue.records import Obligation, OptionEntry, RuleEntry

RULES = {each.name: each for each in rules.TABLE}
OPTIONS = {each.name: each for each in options.TABLE}
FIELDS = {each.name: each for each in fields.TABLE}
FEATURES = {each.name: each for each in features.TABLE}
ENTRIES: dict[str, RuleEntry | OptionEntry] = {**RULES, **OPTIONS}

OBLIGATIONS = {
    each.name: replace(each, rule=name, then=each.then.format(name))
    for name, entry in ENTRIES.items()
    for each in entry.obligations
}
# The premise of the theorem.
PREMISES = {name: each for name, each in OBLIGATIONS.items() if each.in_theorem}
# A known issue may rule out a fork that shares a swap or migration entry, about which no rule is asked.
WAIT_ON_FORK = "wait_on_fork"
THEOREM_RULES = (*(name for name, rule in RULES.items() if not rule.free), WAIT_ON_FORK)

# For each function of Linux, the rules and options that stand for it.
FUNCTIONS = {
    function: [name for name, entry in ENTRIES.items() if function in entry.linux]
    for function in sorted(
        {function for entry in ENTRIES.values() for function in entry.linux}
        | {function for place in places.MODELLED | places.LACKING for function in places.functions(place)}
    )
}


def obligations_on(name: str) -> list[Obligation]:
    """Those that the rule or option has, and those of others that its answer can meet."""
    asks = re.compile(rf"\b(says|said|calmly)_{name}\b")
    return [each for each in OBLIGATIONS.values() if each.rule == name or asks.search(each.then)]
