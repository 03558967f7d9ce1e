"""`prove` against TLC: what it proves is not violated, and each obligation keeps out a design that is."""

from dataclasses import replace
from random import Random

import pytest
from support import SMALLEST, answer, check, deep_but, variant

from cowcheck.core import rules, usage
from cowcheck.core.catalogue import PREMISES
from cowcheck.core.model import Issue
from cowcheck.core.vocabulary import (
    DEFAULT_PROPERTIES,
    FEATURES,
    OPTIONS,
    PROGRESS,
    RULES,
    STEP_OPTIONS,
    TRUTHS,
    TWO_PAGE_FEATURES,
)
from cowcheck.questions import known, mutants
from cowcheck.smt import cop
from cowcheck.smt.cop import premises, prover
from cowcheck.systems.cow.operations import DEFAULT_FEATURES

# For each obligation, a change to relcop that fails it alone.
LONE_FAILURES = {
    "reuse_only_unshared": {"reuse_on_write": "true"},
    "reuse_pinned": {"reuse_on_write": "false"},
    "swapin_only_unshared": {"reuse_on_swapin": "true"},
    "mprotect_only_owned": {"writable_on_mprotect": "true"},
    "pin_only_owned": {"unshare_on_read_pin": "false"},
    "fork_spares_pinned": {"share_on_fork": "true"},
    "ksm_spares_pinned": {"merge_on_ksm": "true"},
    "swap_spares_pinned": {"unmap_on_swap": "true", "exclusive_on_swap": "false"},
    "migration_spares_pinned": {"unmap_on_migrate": "true"},
    "precopy_spares_pinned": {"precopy_next": "true"},
}
# Four issues that are known in Linux 7.3, each with its features and with any other issue fixed.
KNOWN_ISSUES = {
    "fork_spares_lent": ("get", {}),
    "lazyfree_only_own": ("lazyfree pins", {"unshare_dirties": False}),
    "drop_keeps_mark": ("tracking discard", {"clear_soft_dirty": "true"}),
    "soft_dirty_closes": ("tracking pins zero mprotect", {}),
}
# As the first table, for linux-7.3 with a few features. The other rows look past its known issues.
MENDED_INSERT = {name: rule.default for name, rule in RULES.items() if name.endswith("_on_insert")}
LONE_ON_LINUX = {
    "force_only_unshared": ("permissions", {"force_through": "true"}),
    "get_may_go_stale": ("get", {"may_go_stale": "false"}),
    "unsharing_ends": ("pins", {"unshare_on_read_pin": "true"}),
    "fork_protects": ("pins", {"protect_on_fork": "false"}),
    "fork_batches_dirty": ("thp mprotect lazyfree", {"batch_on_fork": "true"}),
    "mprotect_batches_exclusive": ("thp mprotect discard", {"batch_on_mprotect": "same_write"}),
    "untrack_only_owned": ("tracking", {"writable_on_untrack": "true"}),
    "numa_only_owned": ("numa", {"writable_on_numa": "true"}),
    "move_only_owned": ("remap", {"move_on_request": "true"}),
    "insert_only_storable": ("device zero permissions", {"writable_on_insert": "true"}),
    **{
        f"{name.removeprefix('invalidate_on_')}_invalidates": (
            " ".join(["device", *(group[0] for group in rule.needs)]),
            {name: "false"},
        )
        for name, rule in RULES.items()
        if rule.invalidates
    },
    "ksm_protects": ("ksm", {"protect_on_ksm": "false"}),
    "migration_only_owned": ("migration", {"writable_on_migrate": "true"}),
    "evict_writes_dirty": ("swap", {"write_on_evict": "false"}),
    "swapin_keeps_lent": ("get swap", {"reuse_on_swapin": "false"}),
    "swapin_copies_no_lent": ("get swap", {"copy_on_swapin": "true"}),
    "swapin_batches_exclusive": ("thp swap discard", {"batch_on_swapin": "true"}),
    "swapoff_marks_unshared": ("swap", {"exclusive_on_swapoff": "true"}),
    "swapoff_only_owned": ("swap", {"writable_on_swapoff": "true"}),
    "split_spares_held": ("thp pins", {"split_on_request": "true"}),
    "split_zeroes_only_zeroes": ("thp", {"zero_on_split": "true"}),
    "collapse_spares_pinned": ("collapse pins", {"collapse_on_request": "!uffd_wp"}),
    "drop_only_clean": ("lazyfree", {"drop_on_reclaim": "true"}),
    "reclaim_batches_writable": ("thp lazyfree discard", {"batch_on_reclaim": "true"}),
    "upgrade_only_storable": ("permissions", {"may_upgrade": "true"}),
    "fault_follows_permission": ("permissions", {"writable_on_fault": "true"}),
    "force_spares_shared": ("permissions file", {"allow_write_fault": "may_write || forced"}),
    "fork_keeps_permission": ("permissions", {"permit_on_fork": "true"}),
    "fork_copy_only_permitted": ("permissions pins", {"writable_on_fork": "true"}),
    "supply_only_storable": ("permissions discard", {"writable_on_supply": "true"}),
    "collapse_only_permitted": ("permissions collapse", {"writable_on_collapse": "true"}),
    "track_marks": ("tracking", {"mark_on_track": "false"}),
    "fault_notifies": ("tracking", {"notify_on_write": "false"}),
    "ksm_keeps_mark": ("tracking ksm", {"keep_mark_on_ksm": "false"}),
    "swapoff_keeps_mark": ("tracking swap", {"keep_mark_on_swapoff": "false"}),
    "supply_marks": ("tracking discard", {"mark_on_supply": "false"}),
    **KNOWN_ISSUES,
}
# The same for batches and rewritten entries, where the default search must find the features by itself.
REWRITTEN = {
    name: {each.rule: "true" if RULES[each.rule].default != "true" else "false"}
    for name, each in PREMISES.items()
    if RULES[each.rule].rewrites and name not in LONE_ON_LINUX
} | {
    "insert_keeps_mark": MENDED_INSERT | {"keep_mark_on_insert": "false"},
    "insert_keeps_record": MENDED_INSERT | {"keep_soft_dirty_on_insert": "false"},
    "swap_batches_exclusive": {"batch_on_swap": "same_soft_dirty"},
    "swap_batches_records": {"batch_on_swap": "same_exclusive"},
    "fault_batches_exclusive": {"batch_on_write": "true"},
    "pin_batches_exclusive": {"batch_on_pin": "true"},
    "remap_batches_writable": {"batch_on_remap": "true"},
}
ATOMS = [
    *("exclusive", "ksm", "in_swapcache", "maybe_pinned", "pte_writable", "pte_dirty", "contended", "anon"),
    *("mapcount == 1", "swapcount == 0", "refcount == 1", "refcount <= 2", "refcount == mapcount"),
]


def test_every_obligation_has_its_design():
    assert {*LONE_FAILURES, *LONE_ON_LINUX, *REWRITTEN, "restore_only_owned"} == set(PREMISES)


@pytest.mark.needs("java")
def test_the_theorem_does_not_know_that_a_device_gets_only_an_exclusive_page():
    design = variant("linux-7.3", features=["device"], writable_on_restore="true")
    obligations = cop.prove(design, 60, except_known=True).obligations
    assert [each for each, met in obligations.items() if not met] == ["restore_only_owned"]
    assert check_linux(design).verdict == "holds"


@pytest.mark.needs("java")
@pytest.mark.parametrize("name", LONE_FAILURES)
def test_without_an_obligation_a_violated_design_would_be_proved(name):
    design = variant(**LONE_FAILURES[name])
    assert [each for each, met in cop.prove(design, 60).obligations.items() if not met] == [name]
    bounds = SMALLEST | {"pages": 2 if name.startswith("precopy") else 1}
    assert check(design, bounds=bounds, sequel=False).verdict == "violated"


@pytest.mark.needs("java")
@pytest.mark.parametrize(
    "name",
    deep_but(["unsharing_ends", "split_spares_held", "drop_only_clean", "fork_invalidates"], LONE_ON_LINUX),
)
def test_the_same_goes_for_the_obligations_that_linux_needs(name):
    features, changes = LONE_ON_LINUX[name]
    design = variant("linux-7.3", features=features.split(), **changes)
    proof = cop.prove(design, 60, except_known=name not in KNOWN_ISSUES)
    assert [each for each, met in proof.obligations.items() if not met] == [name]
    asked = [PROGRESS] if name == premises.ENDS else []
    found = check_linux(design, *asked, except_known=name not in KNOWN_ISSUES)
    assert found.verdict == "violated"
    assert (found.trace.loop is not None) == (name == premises.ENDS)


@pytest.mark.needs("java")
@pytest.mark.parametrize(
    "name", deep_but(["fork_ends_exclusive", "swapin_keeps_mark", "remap_keeps_record"], REWRITTEN)
)
def test_the_same_goes_for_batches_and_rewritten_entries(name):
    design = variant("linux-7.3", **REWRITTEN[name])
    design = replace(
        design, known={n: each for n, each in design.known.items() if each.rule not in REWRITTEN[name]}
    )
    assert [each for each, met in cop.prove(design, 60, True).obligations.items() if not met] == [name]
    assert check(design, bounds={}, sequel=False, except_known=True).verdict == "violated"


def check_linux(design, *properties, except_known=True):
    bounds = SMALLEST | {"pages": 2 if set(design.features) & set(TWO_PAGE_FEATURES) else 1}
    return check(design, *properties, bounds=bounds, focus=True, sequel=False, except_known=except_known)


def random_linux(seed):
    """linux-7.3 with three features, and a mutant of two of the rules that those can ask."""
    random = Random(seed)
    design = variant("linux-7.3", features=random.sample(list(FEATURES), 3))
    for rule in random.sample([name for name in design.rules if usage.applies(name, design.features)], 2):
        design = random.choice(mutants.generate(design, [rule])).design
    return design


@pytest.mark.needs("java")
@pytest.mark.parametrize("count", [12, pytest.param(100, marks=pytest.mark.deep)])
def test_no_random_change_to_linux_is_both_proved_and_violated(count):
    proved = [seed for seed in range(count) if cop.prove(random_linux(seed), 60, True).verdict == "proved"]
    assert count / 10 < len(proved) < count * 4 / 5
    assert [seed for seed in proved if check_linux(random_linux(seed)).verdict != "holds"] == []


def random_design(seed):
    """relcop with a few conditions added or changed, so that many are safe and many are not."""
    random = Random(seed)
    design = variant(features=["pins", *random.sample(DEFAULT_FEATURES[1:], 2)])
    for _ in range(random.randint(1, 3)):
        mutant = random.choice(mutants.generate(design))
        atom = f"{random.choice(['', '!'])}({random.choice(ATOMS)})"
        text = random.choice(
            [mutant.text, f"({design.rules[mutant.target]}) {random.choice(['&&', '||'])} {atom}"]
        )
        design = replace(
            design,
            rules=design.rules | {mutant.target: variant(**{mutant.target: text}).rules[mutant.target]},
        )
    return design


@pytest.mark.needs("java")
@pytest.mark.parametrize("count", [40, pytest.param(300, marks=pytest.mark.deep)])
def test_no_random_design_is_both_proved_and_violated(count):
    proved = [seed for seed in range(count) if cop.prove(random_design(seed), 60).verdict == "proved"]
    assert count / 5 < len(proved) < count * 4 / 5
    assert [seed for seed in proved if check(random_design(seed)).verdict != "holds"] == []


@pytest.mark.needs("java")
def test_random_designs_expose_a_prover_that_forgives_one_obligation():
    designs = map(random_design, range(30))
    forgiven = (each for each in designs if [*cop.prove(each, 60).obligations.values()].count(False) == 1)
    assert any(check(design, sequel=False).verdict == "violated" for design in forgiven)


def test_unproved_shows_a_page_in_kernel_words(write):
    design = write("x.toml", 'extends = "relcop"\n[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    result = answer("prove", design, exits=3)
    assert result["verdict"] == "unproved"
    assert "reuse_only_unshared fails" in result["reason"]
    assert "with 40 mappings" in result["reason"]


@pytest.mark.parametrize("name", ["linux-6.12", "linux-7.3"])
def test_linux_is_proved_apart_from_its_known_issues_and_needs_each_left_out(name):
    design = variant(name)
    assert answer("prove", name, "--except-known")["proved"] == list(design.properties)
    for issue in design.known:
        assert cop.prove(known.only(design, issue), 60, except_known=True).verdict == "unproved"


def test_a_property_beyond_the_theorem_hides_neither_a_proof_nor_a_failed_obligation():
    safe, unsafe = (
        cop.prove(replace(design, properties=("cop", "no_leak")), 60)
        for design in (variant(), variant(share_on_fork="true"))
    )
    assert (safe.verdict, safe.proved, unsafe.proved) == ("unproved", ["cop"], [])
    assert "no_leak" in safe.reason
    assert "no_leak" in unsafe.reason and "fork_spares_pinned fails" in unsafe.reason


def test_an_option_beyond_the_theorem_leaves_nothing_proved():
    result = cop.prove(variant("linux-7.3", force_trusts_swapin=True), 60, except_known=True)
    assert (result.verdict, result.proved) == ("unproved", [])
    assert result.reason == "the theorem does not cover the option force_trusts_swapin"


def test_the_prover_knows_every_option_and_feature_and_takes_no_other_on_trust():
    everything = variant(features=FEATURES, **dict.fromkeys(OPTIONS, True))
    lacked = (*STEP_OPTIONS, "force_trusts_swapin")
    assert prover.uncovered(everything) == [
        f"the theorem does not cover the option {name}" for name in lacked
    ]
    design = variant()
    for wider, lacking in [
        (replace(design, options={**design.options, "novel": False}), "option novel"),
        (replace(design, features=(*design.features, "novel")), "feature novel"),
    ]:
        result = cop.prove(wider, 60)
        assert (result.verdict, result.proved) == ("unproved", [])
        assert result.reason == f"the theorem does not cover the {lacking}"


def test_a_failed_obligation_about_stores_leaves_the_eight_properties_proved():
    result = cop.prove(variant("linux-7.3", notify_on_write="false"), 60, except_known=True)
    assert (result.verdict, result.proved) == ("unproved", list(DEFAULT_PROPERTIES))


def test_the_truth_in_a_known_issue_is_used_only_where_the_search_reads_it_alike():
    design = variant(
        "linux-7.3", features=["get", "mprotect"], writable_on_mprotect="mapcount == 1", writable_gets=False
    )
    when = rules.parse("!exclusive || gets > 0", [*TRUTHS, "exclusive"])
    design = replace(design, known={"x": Issue("", "writable_on_mprotect", True, when)})
    assert cop.prove(design, 60, except_known=True).obligations["mprotect_only_owned"] is False
