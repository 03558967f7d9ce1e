"""No theorem or definition escapes the references, the claims or the manual. Needs no Coq."""

import re
import tomllib

from cowcheck.engines import coq
from cowcheck.host.paths import MODELS, PROOFS

PART = PROOFS / "aggregator"


def text_of(pattern):
    return "\n".join(file.read_text() for file in PART.rglob(pattern))


def test_every_theorem_is_frozen_and_claimed():
    proved = set(re.findall(r"\bTheorem (\w+)", text_of("*.v")))
    claims = tomllib.loads((MODELS / "claims/aggregator.toml").read_text())["claim"]
    assert "aggregator_exclusive" in proved
    assert {name for name, module in coq.theorems().items() if module.startswith("aggregator.")} == proved
    assert {claim["theorem"] for claim in claims} == proved


def test_the_references_hold_every_definition_that_they_use():
    defined = set(re.findall(r"\b(?:Definition|Fixpoint|Inductive|Record) (\w+)", text_of("*.v")))
    used = set(re.findall(r"\w+", text_of("Statements.ref")))
    printed = set(re.findall(r"\bPrint (?:\w+\.(?=\w))?(\w+)\.", text_of("Statements.v")))
    programs = {"paper", "compact"}
    abstract = {"is_folio", "is_unit", "mapped", "folioN"}
    also_bound_variables = {"count", "sum"}
    assert (defined & used) - printed == programs | abstract | also_bound_variables
