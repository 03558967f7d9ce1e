"""The catalogue's obligations, by what they put at stake."""

from collections.abc import Collection
from dataclasses import replace

from cowcheck.core.catalogue import OBLIGATIONS, PREMISES
from cowcheck.core.catalogue.records import Obligation

ENABLING = {name: each.enabling for name, each in OBLIGATIONS.items()}

_BEYOND = {name: each for name, each in OBLIGATIONS.items() if not each.in_theorem}
# For each property outside the theorem.
FURTHER = {
    kept: {name: each for name, each in _BEYOND.items() if kept in each.stakes["true"]}
    for kept in sorted({kept for each in _BEYOND.values() for kept in each.stakes["true"]})
}


def premises_for(properties: Collection[str]) -> dict[str, Obligation]:
    """The theorem's obligations, cut down to the pages where they put one of these at stake."""
    cut = {}
    for name, each in PREMISES.items():
        if cases := [f"({case})" for case, broken in each.stakes.items() if set(broken) & set(properties)]:
            cut[name] = replace(each, when=f"({each.when}) && ({' || '.join(cases)})")
    return cut
