"""Which of a kernel design's rules a search with some of its features asks, and what those read."""

from collections.abc import Collection
from functools import cache

from cowcheck.core.model import Design
from cowcheck.core.rules import Apply, Expr
from cowcheck.core.vocabulary import NEEDS, NOISY_FIELDS, PAGE_KINDS, RULES, STEP_OPTIONS

# Restoring a lasting permission asks the same rules as mprotect does, and a device has pages migrated.
_IMPLIED = {"mprotect": "permissions", "migration": "device"}
# This one sees the small pages that a split has just made.
_AFTER_SPLIT = "zero_on_split"
OF_DIRT = (
    "write_on_evict",
    *(
        name
        for name, rule in RULES.items()
        if rule.rewrites and rule.rewrites.bit == "dirty" and not rule.free
    ),
)


def has_kind(kind: str, features: Collection[str]) -> bool:
    needs = PAGE_KINDS[kind][0]
    return not needs or any(feature in features for feature in needs)


@cache
def needs(name: str) -> list[tuple[str, ...]]:
    """The features without which a rule or an option decides no step: one of each group."""
    groups = list(NEEDS.get(name, ()))
    if name in RULES:
        feature, kinds = RULES[name].feature, ("large",) if name == _AFTER_SPLIT else RULES[name].pages
        # A split may leave the zero page.
        kinds = (*kinds, "large") if "file" in kinds else kinds
        if feature:
            groups.insert(0, (feature,))
        if not any(has_kind(kind, [feature or ""]) for kind in kinds):
            groups.append(tuple(dict.fromkeys(each for kind in kinds for each in PAGE_KINDS[kind][0])))
    return list(dict.fromkeys(groups))


def lacking(name: str, features: Collection[str]) -> list[tuple[str, ...]]:
    own = RULES[name].feature if name in RULES else None
    had = {*features, own} if own and _IMPLIED.get(own) in features else set(features)
    return [group for group in needs(name) if had.isdisjoint(group)]


def applies(name: str, features: Collection[str]) -> bool:
    """Whether these features have a step that the rule or the option decides."""
    return not lacking(name, features)


def with_needs(name: str, features: set[str], design: Design) -> set[str]:
    """With those of the design's features that it takes for the rule or the option to matter."""
    groups = ([each for each in group if each in design.features] for group in lacking(name, features))
    return features.union(*(group[:1] for group in groups))


def further_steps(design: Design, features: Collection[str]) -> list[str]:
    """The options that are off only to keep the proof. A Linux with such devices has all their steps."""
    off = (name for name in STEP_OPTIONS if not design.options[name])
    return [name for name in off if applies(name, features)] if "device" in design.features else []


def is_changed(design: Design, rule: str) -> bool:
    return str(design.rules[rule]) != RULES[rule].default


def _is_consulted(design: Design, rule: str, features: Collection[str]) -> bool:
    """Whether the spec must ask the rule, and cannot take its usual answer for granted."""
    if not RULES[rule].usual:
        return True
    if rule not in design.rules_with_issues and not is_changed(design, rule):
        return False
    if "device" in features:
        return True
    whens = (issue.when.expr for issue in design.issues.values() if issue.rule == rule)
    is_usual = str(_without_device(design.rules[rule].expr)).lower() == RULES[rule].default
    return not is_usual or any(_without_device(when) is not False for when in whens)


def _without_device(expr: Expr) -> bool | None:
    """Its value on every entry that no device has, if the connectives alone settle that."""
    match expr:
        case bool():
            return expr
        case "on_device" | "device_exclusive":
            return False
        case Apply("!", (operand,)):
            return None if (value := _without_device(operand)) is None else not value
        case Apply("&&" | "||" as op, operands):
            values, deciding = {*map(_without_device, operands)}, op == "||"
            return deciding if deciding in values else None if None in values else not deciding
    return None


def issues(design: Design) -> list[str]:
    """The known issues whose rules the design's features can ask."""
    return [name for name, issue in design.known.items() if applies(issue.rule, design.features)]


def issues_of_step(design: Design, issue: str) -> frozenset[str]:
    """That known issue, and those of its step's other rules, which would stop a search for it."""
    own = RULES[design.known[issue].rule]
    beside = {name for name, rule in RULES.items() if rule.linux == own.linux and rule is not own}
    return frozenset(name for name, each in design.known.items() if name == issue or each.rule in beside)


def disputed(design: Design) -> set[str]:
    """The rules for which it depends on the noise whether an answer is a known issue."""
    return {issue.rule for issue in design.issues.values() if set(issue.when.fields) & set(NOISY_FIELDS)}


def is_asked(design: Design, rule: str, features: Collection[str]) -> bool:
    return _is_consulted(design, rule, features) and applies(rule, features)


def risks_dirty_pages(design: Design, features: Collection[str]) -> bool:
    """Whether a rule is asked that could have a dirty page taken for a clean one."""
    return any(is_asked(design, rule, features) for rule in OF_DIRT)


def asked(design: Design, features: Collection[str]) -> list[str]:
    return [name for name in _applying(frozenset(features)) if _is_consulted(design, name, features)]


@cache
def _applying(features: frozenset[str]) -> list[str]:
    return [name for name in RULES if applies(name, features)]


def fields(design: Design, features: Collection[str]) -> dict[str, set[str]]:
    """What each rule that is asked mentions, with its known issues. The invariants count as one more."""
    read = {name: set(design.rules[name].fields) for name in asked(design, features)}
    for issue in design.issues.values():
        if issue.rule in read:
            read[issue.rule] |= set(issue.when.fields)
    read["invariants"] = {field for rule in design.invariants.values() for field in rule.fields}
    return read


def reads(design: Design, features: Collection[str], *names: str) -> bool:
    return any(name in read for read in fields(design, features).values() for name in names)
