"""Races in the C litmus format of Linux's tools/memory-model.

docs/reference/litmus-format.md describes the format.
"""

from cowcheck.host.paths import MODELS, SPECS

SUFFIX = ".litmus"
# The TLA+ that runs every test, and the functions that a test may call.
FOLDER = SPECS.parent / "litmus"
LIBRARY = FOLDER / "library.h"
# Each of these is a model, and a design of the same name.
SHIPPED = {path.stem: path for path in sorted((MODELS / "designs").rglob(f"*{SUFFIX}"))}
