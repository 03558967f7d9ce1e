"""Hundreds of searches in a few lines."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

from cowcheck.core.result import Result, Search, Verdict
from cowcheck.core.vocabulary import FEATURES


def grouped(searches: Sequence[Search]) -> list[list[Search]]:
    """Those that differ only in their features, if they are many or differ in just one."""
    groups: dict[object, list[Search]] = {}
    for number, made in enumerate(searches):
        shared = made.together or (*made.features[:-1],) or number
        key = (*made.bounds.items(), made.focused, made.zeroed, shared) if made.finished else number
        groups.setdefault(key, []).append(made)
    return list(groups.values())


def features(alike: Sequence[Search]) -> str:
    if not alike[0].zeroed:
        return _features(alike)
    if len(alike) > 1 and (together := alike[0].together):
        return f"the same, {together} at a time, where a rule looks for pages of zeroes"
    return f"{_features(alike)}, with pages of zeroes"


def _features(alike: Sequence[Search]) -> str:
    first = alike[0]
    if len(alike) == 1:
        return ", ".join(first.features)
    if not first.together:
        others = dict.fromkeys(made.features[-1] for made in alike)
        return f"{', '.join(first.features[:-1])}, and in turn {', '.join(others)}"
    names = [name for name in FEATURES if any(name in made.features for made in alike)]
    met = {frozenset(some) for made in alike for some in combinations(made.features, first.together)}
    every = comb(len(names), first.together)
    count = "every" if len(met) == every else f"{len(met)} of the {every} sets of"
    return f"{count} {first.together} of {', '.join(names)}"


def effort(alike: Sequence[Search], result: Result) -> str:
    first = alike[0]
    parts = [f"{len(alike)} searches"] if len(alike) > 1 else []
    if first.states is not None:
        parts.append(f"{sum(made.states or 0 for made in alike):,} states")
    if first.depth and not first.finished and result.verdict == Verdict.INCONCLUSIVE:
        parts.append(f"every run of {first.depth} steps")
    return ", ".join([*parts, f"{sum(made.seconds for made in alike):.1f} s"])
