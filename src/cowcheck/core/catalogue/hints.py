"""Reading a user's rule, with a hint where it has a name of Linux's in place of a field."""

import re
from collections.abc import Collection

from cowcheck.core import rules
from cowcheck.core.catalogue import FIELDS, FUNCTIONS
from cowcheck.core.errors import BadInput, Location
from cowcheck.core.rules import Rule

# Each name in lower case, with what a rule writes for it. A name that starts with ! means the opposite.
_SPELLINGS = {
    name.lstrip("!").lower(): "!" * name.startswith("!") + field.name
    for field in FIELDS.values()
    for name in field.linux
}


def field_for(name: str) -> str:
    """What a rule writes for a name of Linux's; empty if there is nothing."""
    return _SPELLINGS.get(name.lower(), "")


def parse(text: str, fields: Collection[str], where: Location | None = None) -> Rule:
    try:
        return rules.parse(text, fields, where)
    except BadInput:
        for name, call in re.findall(r"(\w+)\s*(\(?)", text):
            if hint := _hint(name, call, fields):
                raise BadInput(hint, where) from None
        raise


def _hint(name: str, call: str, fields: Collection[str]) -> str:
    if name.lower() in fields:
        return f"'{name}' is a field, so write it with no arguments" if call else ""
    if written := field_for(name):
        beyond = "" if written.lstrip("!") in fields else ", which cannot be read here"
        return f"'{name}' is Linux's name; a rule writes '{written}' for it{beyond}"
    if name.lower() in FUNCTIONS:
        return (
            f"a rule reads fields and calls nothing; `cowcheck show {name}` has the rules for that function"
        )
    return ""
