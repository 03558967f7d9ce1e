"""Sets of features that are small enough to search, in which every so many features meet."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

from cowcheck.core.space import growth

# To add a feature to a small search costs less than to start another.
_WORTH_FILLING = 200


@cache
def covering(features: tuple[str, ...], together: int) -> list[tuple[str, ...]]:
    """The cheapest first, so that most counterexamples come early."""
    unmet = {frozenset(some) for some in combinations(features, min(together, len(features)))}
    found = []
    for some in sorted(unmet, key=lambda some: (-growth(some), sorted(some))):
        if some in unmet:
            filled = _filled(set(some), features, unmet)
            unmet -= set(_subsets(filled, len(some)))
            found.append(tuple(name for name in features if name in filled))
    return sorted(found, key=growth)


def _subsets(features: set[str], size: int) -> Iterator[frozenset[str]]:
    return map(frozenset, combinations(features, size))


def _filled(chosen: set[str], features: tuple[str, ...], unmet: set[frozenset[str]]) -> set[str]:
    """With whichever features make the most new meetings, while the search stays small or does not grow."""
    size = len(chosen)

    def gain(name: str) -> int:
        return sum(others | {name} in unmet for others in _subsets(chosen, size - 1))

    while True:
        most = max(growth(chosen), _WORTH_FILLING)
        fitting = [name for name in features if name not in chosen and growth([*chosen, name]) <= most]
        if not fitting or not gain(best := max(fitting, key=gain)):
            return chosen
        chosen.add(best)
