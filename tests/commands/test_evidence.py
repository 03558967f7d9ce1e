"""`diff` and `check` are green only on evidence, wherever the harm of a change hides."""

from dataclasses import replace

import pytest
from support import SAFE, TIMEOUT, answer, check, cowcheck, variant

from cowcheck.core.catalogue import RULES
from cowcheck.core.model import Request
from cowcheck.questions import diff
from cowcheck.smt.cop import losses, pages, premises, steering
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = pytest.mark.needs("java")

LINUX = variant("linux-7.3")
# Each with the obligation that it loses, and a property that it breaks.
HARMFUL = {
    "a large folio, tracking and a reference": (
        {"writable_on_untrack": "!hugetlb && (large ? !maybe_shared : exclusive)"},
        "untrack_only_owned",
        "inv4",
    ),
    "a collapse, swap and a pin": (
        {"collapse_on_request": "!uffd_wp && (!anon || in_swapcache || refcount == folio_mapcount)"},
        "collapse_spares_pinned",
        "inv3",
    ),
    "a huge page, MADV_FREE and a pin": (
        {"free_on_lazyfree": "pmd || (!ksm && !maybe_shared)"},
        "lazyfree_only_own",
        "coherence",
    ),
    "a step that is a known issue too": (
        {"drop_on_reclaim": "refcount == folio_mapcount && (uffd_wp || !page_dirty)"},
        "drop_only_clean",
        "coherence",
    ),
    "the mark that a swap entry remembers": (
        {"batch_on_swapin": "same_exclusive || exclusive"},
        "swapin_batches_exclusive",
        "isolation",
    ),
    "a forced store into a shared file": (
        {"allow_write_fault": "forced || may_write"},
        "force_spares_shared",
        "no_forbidden_store",
    ),
    "an unlisted property, by an option": ({"unmerge_by_write": True}, "remap_unmerges", "no_ignored_advice"),
    "an unlisted property, by a rule": ({"free_on_lazyfree": "false"}, "advice_frees", "no_ignored_advice"),
    "a leak of frames": (
        {"precopy_next": "!exclusive", "precopy_installs": False},
        "precopy_is_mapped",
        "no_leak",
    ),
}


def compared(old, new, **request):
    return diff.compare(old, new, Request(timeout=TIMEOUT, **request), use_cache=False)


@pytest.mark.parametrize("case", HARMFUL)
def test_a_harmful_change_loses_its_obligation_and_no_other(case):
    change, obligation, broken = HARMFUL[case]
    unlisted = ["no_ignored_advice", "no_leak", "no_needless_copy"]
    lost = losses.between(LINUX, variant("linux-7.3", **change), LINUX.properties, unlisted)
    assert list(lost) == [obligation]
    assert broken in lost[obligation].endangered


@pytest.mark.parametrize("case", HARMFUL)
def test_and_gets_a_trace_that_is_harmless_on_the_old_design(case):
    change, _, broken = HARMFUL[case]
    new = variant("linux-7.3", **change)
    found = compared(LINUX, new)
    assert (found.exit_code, broken in found.broken) == (1, True)
    steps = [scenario.parse(found.new.results[broken].trace.scenario, case)]
    assert [broken in play(design, steps)[0].violated for design in (LINUX, new)] == [False, True]


@pytest.mark.parametrize("rule", [name for name, rule in RULES.items() if rule.any_entry])
def test_a_proof_allows_for_that_mark_wherever_a_rule_may_see_it(rule):
    solver = pages.solver()
    solver.add(premises.Terms({}).of("!present && !exclusive"))
    assert solver.allows(premises.seen(rule)["exclusive"])


def test_the_entries_of_a_folio_may_need_two_noises_together():
    jointly = "large && !pmd && !partly_mapped && (tail ? contended : refcount > folio_mapcount + 10)"
    rule = f"!exclusive || !maybe_pinned || (one_mm && {jointly})"
    design = variant(features=["pins", "mprotect", "migration", "thp"], unmap_on_migrate=rule)
    found = check(design, bounds={"procs": 2, "pages": 2, "pins": 1})
    assert found.verdict == "violated"


def test_a_sum_beyond_32_bits_does_not_wrap(write):
    rule = f"exclusive || (refcount > {'+'.join(['1000000'] * 230)} && {'+'.join(['refcount'] * 10)} > 0)"
    design = write("sum.toml", f'extends = "relcop"\n[rules]\nreuse_on_write = "{rule}"')
    found = answer("check", design, "--procs", "2", "--pins", "1", exits=1)
    assert answer("run", found["scenario"], "--design", design, exits=1)["verdict"] == "violated"


THIRD = {"features": ["pins", "tracking"], "writable_on_untrack": "!hugetlb && (exclusive || mapcount >= 3)"}


def test_a_further_feature_meets_a_third_process():
    found = compared(variant("linux-7.3", features=THIRD["features"]), variant("linux-7.3", **THIRD))
    assert "isolation" in found.broken
    assert found.old.only_with == ("pins", "tracking")


@pytest.mark.parametrize("bounds", [{"procs": 2, "pins": 0}, {}], ids=["the user's bounds", "no steering"])
def test_a_lost_obligation_is_no_pass_though_no_search_finds_the_harm(bounds, monkeypatch):
    monkeypatch.setattr(steering, "_LARGER", [])
    old = variant("linux-7.3", features=["numa"])
    found = compared(
        old, variant("linux-7.3", features=["numa"], writable_on_numa="mapcount == 9"), bounds=bounds
    )
    assert (found.exit_code, found.broken, list(found.lost)) == (3, [], ["numa_only_owned"])
    assert "numa_only_owned fails" in found.reasons[-1] and "with 9 mappings" in found.reasons[-1]


def test_it_is_lost_on_new_pages_though_the_old_design_fails_it_on_others():
    old, same, worse = (
        variant(features=[], reuse_on_write=f"exclusive || {rule}")
        for rule in ("mapcount == 40", "mapcount - 1 == 39", "mapcount >= 40")
    )
    assert losses.between(old, same, old.properties, []) == {}
    assert (
        "with 41 mappings" in losses.between(old, worse, old.properties, [])["reuse_only_unshared"].sentence
    )


def test_an_option_that_the_theorem_lacks_is_no_pass():
    old = variant("linux-7.3", features=["swap", "permissions"])
    new = replace(old, options={**old.options, "force_trusts_swapin": True})
    found = compared(old, new, bounds={"procs": 1, "pins": 0})
    assert found.exit_code == 3
    assert "force_trusts_swapin" in found.reasons[-1]


def test_a_list_of_properties_hides_nothing_of_linux(write):
    old = write("old.toml", 'extends = "linux-7.3"\nfeatures = ["pins"]\nproperties = ["inv1"]')
    new = write("new.toml", 'extends = "old.toml"\n[rules]\nshare_on_fork = "true"')
    assert "coherence" in answer("diff", old, new, exits=1)["broken"]


def test_leaving_out_what_went_wrong_fixes_nothing(write):
    old = write("old.toml", SAFE + '[rules]\nshare_on_fork = "true"')
    new = write("new.toml", 'extends = "old.toml"\nfeatures = []')
    assert answer("diff", old, new, "--procs", "2", exits=3)["fixed"] == []


def test_what_holds_without_a_proof_says_so_first_and_gives_its_features(write):
    old, new = (
        write("old.toml", SAFE),
        write("new.toml", SAFE + '[rules]\nreuse_on_write = "exclusive || mapcount == 40"'),
    )
    first_lines = [cowcheck("check", each, "--procs", "2").stdout.splitlines()[0] for each in (old, new)]
    assert ["unproved" in line for line in first_lines] == [False, True]
    notes = answer("diff", old, new, "--procs", "2", exits=3)["notes"]
    assert any("2 processes, 1 page, 1 pin (with pins)" in note for note in notes)
