"""The header that the hooked kernel shares with a design's module, and the runner's verbs."""

from cowcheck.core.catalogue import FIELDS, RULES
from cowcheck.linux.rules import HOOKED, HOOKED_OPTIONS
from cowcheck.systems.cow.operations import OPERATIONS, Runner

from . import MARK, filled

_LICENCE = "/* SPDX-License-Identifier: GPL-2.0 OR MIT */"


def _members(kind: str, names: list[str]) -> str:
    lines = filled((f"{name}," for name in names), f"\t{kind} ", f"\t{kind} ", 104).splitlines()
    return "\n".join(f"{line.removesuffix(',')};" for line in lines)


def design_header() -> str:
    read = [field for name, field in FIELDS.items() if any(name in RULES[rule].fields for rule in HOOKED)]
    return f"""{_LICENCE}
/* {MARK} */
/* What the kernel and the module of a design share. docs/reference/designs.md explains each name. */
#ifndef _LINUX_COWCHECK_DESIGN_H
#define _LINUX_COWCHECK_DESIGN_H

#include <linux/types.h>

struct folio;
struct vm_area_struct;

/* All that a rule may read. */
struct cow_page {{
{_members("int", [field.name for field in read if field.numeric])}
{_members("bool", [field.name for field in read if not field.numeric])}
	struct folio *large_folio;
}};

/* For a large folio these fields take a look at each page, so they are counted only if a rule reads them. */
int cow_swapcount(const struct cow_page *page);
int cow_most_entries(const struct cow_page *page);

typedef bool cow_rule(const struct cow_page *page);

struct cow_design {{
{_members("cow_rule", [f"*{name}" for name in HOOKED])}
{_members("bool", [*HOOKED_OPTIONS])}
}};

/* Until the machine stops, so the module that calls this must have no exit function. */
int cow_load(const struct cow_design *design);

/* For the module that stands in for NUMA balancing's scanner. `own` is its answer where the design has no say. */
bool cow_hints(struct vm_area_struct *vma, unsigned long entry, bool own);

#endif
"""  # noqa: E501


def verbs() -> str:
    lines = [
        _LICENCE,
        "/* Written by `make export` from the table in src/cowcheck/systems/cow/operations.py. */",
    ]
    for runner in Runner:
        names = [name for name, each in OPERATIONS.items() if each.runner == runner and not each.unplayable]
        rows = [f'\tX({name.upper().replace(" ", "_")}, "{name}")' for name in names]
        lines += ["", " \\\n".join([f"#define {runner.name}_VERBS(X)", *rows])]
    return "\n".join(lines) + "\n"
