"""The catalogue's records are whole, and what is generated from them is current."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, TIMEOUT, answer, replace_once

from cowcheck.core.catalogue import ENTRIES, FEATURES, OBLIGATIONS, RULES, places
from cowcheck.core.catalogue.features import PAGE_KINDS
from cowcheck.linux import rules
from cowcheck.questions import design as designs

pytestmark = pytest.mark.quick

HEADER = "kernel/hooks/include/linux/cowcheck_design.h"


def export(*arguments, **env):
    command = [sys.executable, ROOT / "ci/tables.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=os.environ | env)


def test_what_is_generated_is_current():
    done = export("--check")
    assert done.returncode == 0, done.stderr


def test_one_new_record_reaches_every_language_and_the_user(package, tmp_path):
    record = """RuleEntry(name="keep_hat", asked="it rains", meaning="keep it on", scope="Caps are left out.",
        default="may_write", usual=True, fields=CALM, pages=("anon",), linux=("wear_hat",),
        obligations=(Obligation("hat_stays", "a hat must stay", "mapped && may_write", YES),)),"""
    replace_once(package / "core/catalogue/rules/swap.py", "TABLE = (", f"TABLE = (\n{record}")
    root, there = package / "data", {"PYTHONPATH": str(package.parent)}
    shutil.copytree(ROOT / "docs", root / "docs")
    expected = [
        *(f"proofs/coq/cop/{name}.v" for name in ("Names", "Obligations", "Defaults")),
        HEADER,
        *(f"docs/{name}.md" for name in ("how-it-works/proof", "reference/designs", "reference/places")),
        "specs/tla/MC_relcop.tla",
    ]
    assert f"stale: {', '.join(expected)}" in export("--check", root, **there).stderr
    assert export(root, **there).returncode == 0
    assert [name for name in expected if "keep_hat" not in (root / name).read_text()] == []
    assert answer("show", "wear_hat", **there)["rules"][0]["scope"] == "Caps are left out."
    assert answer("prove", "relcop", **there)["obligations"]["hat_stays"]


def test_a_new_option_is_not_taken_to_be_covered(package):
    record = 'OptionEntry(name="novel", default=False, meaning="it is new", scope="All of it."),'
    replace_once(package / "core/catalogue/options.py", "TABLE = (", f"TABLE = (\n{record}")
    proof = answer("prove", "relcop", exits=3, PYTHONPATH=str(package.parent))
    assert (proof["proved"], proof["reason"]) == ([], "the theorem does not cover the option novel")


def test_every_record_is_whole():
    for name, entry in ENTRIES.items():
        assert entry.scope.endswith("."), name
        assert bool(entry.linux) != bool(entry.no_place), name
        assert {feature for group in entry.needs for feature in group} <= set(FEATURES), name
    for name, rule in RULES.items():
        assert rule.feature in ("", *FEATURES) and set(rule.pages) <= set(PAGE_KINDS), name
        assert not (rule.free and any(each.in_theorem for each in rule.obligations)), name
    assert len(OBLIGATIONS) == sum(len(entry.obligations) for entry in ENTRIES.values())


def test_every_rule_and_option_is_in_a_row_of_the_page_on_places():
    rows = "".join(re.findall(r"^\|.*", (ROOT / "docs/reference/places.md").read_text(), re.M))
    assert [name for name in ENTRIES if f"`{name}`" not in rows] == []
    count = f"{len(places.MODELLED)} of the {len(places.MODELLED | places.LACKING)} places"
    assert count in (ROOT / "README.md").read_text()


@pytest.mark.needs("gcc")
def test_a_design_in_c_compiles_against_the_header(write):
    write("linux/types.h", "#include <stdbool.h>\n")
    header = write("design.h", (ROOT / HEADER).read_text())
    functions = rules.c_functions(designs.load("linux-7.3"))
    write("design.c", f'#include "design.h"\n{functions}int start(void) {{ return cow_load(&design); }}\n')

    def complaints():
        command = ["gcc", "-Wall", "-Werror", "-fsyntax-only", "-I.", "design.c"]
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT).stderr

    assert complaints() == ""
    replace_once(header, " maybe_shared,", "")
    assert "maybe_shared" in complaints()
