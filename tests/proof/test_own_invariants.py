"""`prove` on a design's own invariants: what follows, what does not, and that the search agrees."""

import re
from dataclasses import replace
from random import Random

import pytest
from support import ROOT, SAFE, SMALLEST, UNSAFE, answer, check, variant

from cowcheck.core import rules
from cowcheck.core.vocabulary import INVARIANT_FIELDS, NUMERIC_FIELDS
from cowcheck.smt import cop

EXCLUSIVE = "!(anon && pte_writable) || exclusive"
PERMITTED = "!pte_writable || may_write"
PINNED_ALONE = "!(anon && pins > 0) || mapcount == 1"


def having(design, **texts):
    invariants = {name: rules.parse(text, INVARIANT_FIELDS) for name, text in texts.items()}
    return replace(design, invariants=invariants, properties=(*design.properties, *invariants))


def excusing(design, *issues):
    """Those known issues list the invariant `mine` too."""
    listing = {name: design.known[name] for name in issues}
    listing = {name: replace(issue, breaks=(*issue.breaks, "mine")) for name, issue in listing.items()}
    return replace(design, known={**design.known, **listing})


def linux(features, **changes):
    return variant("linux-7.3", features=features.split(), **changes)


def is_proved(design, text, except_known=True):
    return "mine" in cop.prove(having(design, mine=text), 60, except_known).proved


@pytest.mark.parametrize(
    "text",
    [
        EXCLUSIVE,
        PINNED_ALONE,
        "!exclusive || mapcount + swapcount == 1",
        # There is no noise, only present entries count, and relcop has no large folios.
        "!anon || maybe_pinned == (pins > 0)",
        "!anon || pins > 0 || refcount == mapcount + in_swapcache",
        "mapcount > 0 && !absent",
        "!large && !tail",
    ],
)
def test_what_follows_is_proved(text):
    result = cop.prove(having(variant(), mine=text), 60)
    assert (result.verdict, result.proved[-1]) == ("proved", "mine")


@pytest.mark.parametrize(
    "text",
    ["false", "mapcount == 1", "!ksm", "!hinted", "!tail", "!partly_mapped", "head_exclusive == exclusive"],
)
def test_what_does_not_follow_is_unproved_with_a_page(text):
    result = cop.prove(having(linux("pins ksm thp numa"), mine=text, other=EXCLUSIVE), 60)
    assert (result.verdict, result.proved[-2:]) == ("unproved", ["coherence", "other"])
    assert result.reason.startswith("the invariant mine does not follow from the theorem: it is false for a")


def test_a_design_that_goes_by_the_counts_promises_no_flag():
    alone = "!ksm && mapcount + swapcount == 1"
    counting = variant(
        features=["pins", "mprotect"],
        reuse_on_write=alone,
        writable_on_mprotect=alone,
        share_on_fork="!maybe_pinned",
    )
    assert is_proved(counting, PINNED_ALONE)
    assert not is_proved(counting, EXCLUSIVE)


def test_a_failed_obligation_takes_away_the_facts_that_rest_on_it():
    result = cop.prove(having(variant(share_on_fork="true"), mine=PINNED_ALONE), 60)
    assert result.proved == []
    assert "mine does not follow from the theorem: the design fails an obligation" in result.reason
    careless = linux("permissions", writable_on_fault="true")
    assert is_proved(careless, EXCLUSIVE)
    assert not is_proved(careless, PERMITTED)
    # Whether or not the design lists the properties that the obligation is for.
    assert not is_proved(replace(careless, properties=()), PERMITTED)
    assert is_proved(replace(linux("permissions"), properties=()), PERMITTED)


def test_nothing_is_proved_with_an_option_that_the_theorem_lacks():
    assert not is_proved(linux("permissions swap", force_trusts_swapin=True), EXCLUSIVE)


def test_an_issue_of_sharing_leaves_only_the_lasting_facts_unless_it_lists_the_invariant():
    design = linux("get permissions")
    result = cop.prove(having(design, mine=EXCLUSIVE, other=PERMITTED), 60, except_known=True)
    assert (result.verdict, result.proved[-1]) == ("unproved", "other")
    assert "mine" not in result.proved
    assert "lacks it in `breaks`" in result.reason
    listed = excusing(design, "fork-shares-writable-get")
    assert is_proved(listed, EXCLUSIVE)
    assert not is_proved(listed, EXCLUSIVE, except_known=False)
    assert not is_proved(linux("get permissions", writable_on_fault="true"), PERMITTED)


def test_an_issue_of_stores_takes_away_only_the_facts_of_stores():
    design, text = linux("migration tracking"), "!pte_writable || !soft_clean"
    assert is_proved(design, EXCLUSIVE)
    assert not is_proved(design, text)
    assert is_proved(excusing(design, *design.known), text)


@pytest.mark.needs("java")
def test_a_known_issue_can_spoil_an_invariant_that_follows_without_it():
    design = variant("linux-7.3", features=["pins"], share_on_fork="true")
    issue = design.known["fork-shares-writable-get"]
    issue = replace(issue, when=rules.parse("maybe_pinned", INVARIANT_FIELDS), decided_by=None, example="")
    design = replace(design, known={"fork-shares-pin": issue})
    assert cop.prove(design, 60, except_known=True).verdict == "proved"
    assert not is_proved(design, PINNED_ALONE)
    assert check(having(design, mine=PINNED_ALONE), "mine", except_known=True).verdict == "violated"
    listed = excusing(design, "fork-shares-pin")
    assert is_proved(listed, PINNED_ALONE)
    assert check(having(listed, mine=PINNED_ALONE), "mine", except_known=True).verdict == "holds"


def test_the_manual_s_example(write):
    table = re.search(r"\[invariants]\n[^`]*", (ROOT / "docs/reference/properties.md").read_text())[0]
    proof = answer("prove", write("x.toml", f'extends = "linux-7.3"\n{table}'), "--except-known")
    assert proof["proved"][-1] == "writable-is-permitted"


@pytest.mark.needs("java")
def test_claims_and_diff_go_by_the_proof(write):
    mine = f'[invariants]\nmine = "{PINNED_ALONE}"\n'
    write("old.toml", SAFE + mine)
    claim = '[[claim]]\nname = "c"\nsays = "It follows."\nprove = "old.toml"\nexpect = "proved"'
    answer("suite", write("claims.toml", claim))
    assert "mine" in answer("diff", "old.toml", write("new.toml", UNSAFE + mine), exits=1)["broken"]


def seeded(count):
    """Each says that two tests of a page are not both true."""
    tests = [each for name in INVARIANT_FIELDS if name not in NUMERIC_FIELDS for each in (name, f"!{name}")]
    counts = [name for name in INVARIANT_FIELDS if name in NUMERIC_FIELDS]
    tests += [f"{name} {test}" for name in counts for test in ("== 0", "== 1", "> 1")]
    usual = [
        "pte_writable",
        "exclusive",
        "anon && pte_writable",
        "anon && pins > 0",
        "anon && write_gets > 0",
    ]
    random = Random(0)
    return [f"!({random.choice(usual)} && {random.choice(tests)})" for _ in range(count)]


SEARCHED = {
    "relcop": (variant(), SMALLEST),
    "a folio": (linux("thp mprotect"), SMALLEST | {"pages": 2}),
    "past issues of sharing": (linux("get hugetlb permissions"), SMALLEST),
    "past issues of stores": (linux("pins migration tracking"), SMALLEST),
}


@pytest.mark.needs("java")
@pytest.mark.parametrize("case", SEARCHED)
def test_what_is_proved_holds_in_a_search(case):
    design, bounds = SEARCHED[case]
    design = having(replace(design, properties=()), **{f"n{i}": text for i, text in enumerate(seeded(32))})
    proved = cop.prove(design, 60, except_known=True).proved
    assert 3 < len(proved) < 29
    assert check(design, *proved, bounds=bounds, except_known=True).verdict == "holds"
