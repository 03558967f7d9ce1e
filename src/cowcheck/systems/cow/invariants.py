"""Reads the [invariants] table of a design: the user's own properties, each true of every mapped page."""

import re
from collections.abc import Collection, Mapping

from cowcheck.core.catalogue import hints
from cowcheck.core.errors import BadInput, unknown
from cowcheck.core.rules import Rule
from cowcheck.core.vocabulary import INVARIANT_FIELDS, OPTIONS, PROPERTIES, RULES
from cowcheck.host.tomlfile import TomlTable

MAX_INVARIANTS = 32
# A scenario's verdict uses these words beside the names of properties.
_TAKEN = (*PROPERTIES, "reads", "stale", "frames")


def read(table: TomlTable, inherited: Mapping[str, Rule], keys: Collection[str]) -> dict[str, Rule]:
    """The inherited invariants with the table's. `NAME = false` drops one. `keys` are those of a design."""
    places = dict.fromkeys(keys, "above the first [section]")
    places |= dict.fromkeys(RULES, "under the line [rules]") | dict.fromkeys(
        OPTIONS, "under the line [options]"
    )
    invariants = dict(inherited)
    for name in table:
        where = table.where(name)
        if place := places.get(name.replace("-", "_")):
            raise BadInput(f"'{name}' belongs {place}; an invariant needs another name", where)
        if table.values[name] is False:
            if not invariants.pop(name, None):
                raise unknown("inherited invariant", name, inherited, where)
        elif not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
            raise BadInput("an invariant's name is a letter and up to 63 letters, digits, '-' or '_'", where)
        elif name in _TAKEN:
            raise BadInput(f"cowcheck uses the name '{name}' itself; choose another", where)
        else:
            invariants[name] = hints.parse(table.get(name, str, ""), INVARIANT_FIELDS, where)
        if len(invariants) > MAX_INVARIANTS:
            raise BadInput(f"the limit is {MAX_INVARIANTS} invariants", where)
    return invariants
