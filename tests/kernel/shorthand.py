"""Scenarios on one line. A step with no actor is the parent's."""

import re

from cowcheck.systems.cow import scenario


def parse(name, text):
    lines = (re.sub(r"^(?!\w+:|memory|process)", "parent: ", line) for line in text.split("; "))
    return scenario.parse("\n".join(lines), name)
