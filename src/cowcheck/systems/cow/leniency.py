"""Whether a changed kernel design is still asked all that the old one was."""

from dataclasses import replace

from cowcheck.core.model import Design, Issue
from cowcheck.core.vocabulary import SEARCH_OPTIONS
from cowcheck.smt.cop import changes, excuses


def added_issues(old: Design, new: Design) -> dict[str, Issue]:
    """The new design's known issues that take in a step, or list a property, which the old one's do not."""
    broken = excuses.of(old)

    def is_old(issue: Issue) -> bool:
        as_wide = (each for name, each in old.known.items() if set(issue.breaks or ()) <= set(broken[name]))
        return changes.is_among(as_wide, issue)

    return {name: issue for name, issue in new.issues.items() if not is_old(new.known[name])}


def unexplored(old: Design, new: Design) -> list[str]:
    """What a search of the old design tries and one of the new does not."""
    lists = {
        "it has fewer features, lacking": [name for name in old.features if name not in new.features],
        "it switches off": [name for name in SEARCH_OPTIONS if old.options[name] and not new.options[name]],
    }
    return [f"{what} {', '.join(names)}" for what, names in lists.items() if names]


def excused(old: Design, new: Design) -> list[str]:
    """What counts as a violation of the old design and not of the new."""
    lines = [
        f"it widens the known issue {name}" if name in old.known else f"it adds the known issue {name}"
        for name in added_issues(old, new)
    ]
    lines += [
        f"it rewords the invariant {name}, which was checked only in its old form"
        for name, rule in new.invariants.items()
        if old.invariants.get(name, rule) != rule
    ]
    if changes.waives_more(old, new):
        lines.append("its waiver, may_go_stale, exempts more references")
    return lines


def same_runs(old: Design, new: Design) -> bool:
    return (old.features, old.options) == (new.features, new.options) and changes.decide_alike(old, new)


def handed_on(old: Design) -> dict[str, Issue]:
    """The design's issues for a changed one, in which they excuse no further answer or property."""
    broken = excuses.of(old)
    return {
        name: replace(issue, breaks=broken[name], decided_by=old.rules[issue.rule])
        for name, issue in old.issues.items()
    }
