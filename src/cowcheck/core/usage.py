"""Which of a kernel design's rules a search with some of its features asks, and what those read."""

from collections.abc import Collection

from cowcheck.core.model import Design
from cowcheck.core.vocabulary import PAGE_KINDS, RULES

# Restoring a lasting permission asks the same rules as mprotect does.
_IMPLIED = {"mprotect": "permissions"}
# This one sees the small pages that a split has just made.
_AFTER_SPLIT = "zero_on_split"


def has_kind(kind: str, features: Collection[str]) -> bool:
    needs = PAGE_KINDS[kind][0]
    return not needs or any(feature in features for feature in needs)


def applies(rule: str, features: Collection[str]) -> bool:
    """Whether these features have a step that the rule decides."""
    feature, kinds = RULES[rule].feature, ("large",) if rule == _AFTER_SPLIT else RULES[rule].pages
    is_on = not feature or feature in features or _IMPLIED.get(feature) in features
    return is_on and any(has_kind(kind, features) for kind in kinds)


def is_changed(design: Design, rule: str) -> bool:
    return str(design.rules[rule]) != RULES[rule].default


def consulted(design: Design) -> set[str]:
    """The rules with a usual answer that the spec must ask all the same."""
    named = {issue.rule for issue in design.known.values()}
    return {
        name for name, rule in RULES.items() if rule.usual and (is_changed(design, name) or name in named)
    }


def issues(design: Design) -> list[str]:
    """The known issues whose rules the design's features can ask."""
    return [name for name, issue in design.known.items() if applies(issue.rule, design.features)]


def asked(design: Design, features: Collection[str]) -> list[str]:
    unusual = consulted(design)
    return [
        name
        for name in design.rules
        if applies(name, features) and (name in unusual or not RULES[name].usual)
    ]


def fields(design: Design, features: Collection[str]) -> dict[str, set[str]]:
    """What each rule that is asked mentions, with its known issues. The invariants count as one more."""
    read = {name: set(design.rules[name].fields) for name in asked(design, features)}
    for issue in design.known.values():
        if issue.rule in read:
            read[issue.rule] |= set(issue.when.fields)
    read["invariants"] = {field for rule in design.invariants.values() for field in rule.fields}
    return read


def reads(design: Design, features: Collection[str], *names: str) -> bool:
    return any(name in read for read in fields(design, features).values() for name in names)
