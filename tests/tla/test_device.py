"""Mirrors, and the steps that a search takes only with an option."""

import pytest
from support import TIMEOUT, answer, check, variant

from cowcheck.core import usage
from cowcheck.core.vocabulary import RULES
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.full, pytest.mark.needs("java")]

# For each rule that tells a mirror, a step that takes something from a writable one.
TAKING = {
    "fork": "parent: fork child",
    "unmap": "parent: dontneed",
    "swap": "parent: swapout",
    "migrate": "parent: migrate",
    "device": "parent: to_device",
    "ksm": "parent: merge",
    "collapse": "parent: write 1 at 1; parent: collapse",
    "mprotect": "parent: protect ro",
    "clear_refs": "parent: track soft",
    "lazyfree": "parent: lazyfree",
    "remap": "parent: unmap at 1; parent: remap to 1",
}
SCENARIOS = {place: f"parent: write 1; parent: mirror rw as guest; {step}" for place, step in TAKING.items()}
SCENARIOS["fault"] = "parent: write 1; parent: fork child; parent: mirror ro as guest; parent: write 2"


def is_coherent(design, text):
    [played] = play(design, [scenario.parse(f"check coherence; {text}".replace("; ", "\n"), "")], TIMEOUT)
    return "coherence" not in played.violated


def test_every_rule_that_tells_a_mirror_has_a_scenario():
    assert {f"invalidate_on_{place}" for place in SCENARIOS} == {n for n in RULES if RULES[n].invalidates}


@pytest.mark.parametrize("place", SCENARIOS)
def test_a_mirror_that_is_not_told_breaks_coherence(place):
    assert is_coherent(variant("linux-7.3"), SCENARIOS[place])
    assert not is_coherent(variant("linux-7.3", **{f"invalidate_on_{place}": "false"}), SCENARIOS[place])


# For each option: its features, a property, and a rule that breaks that only by the option's step.
FURTHER = {
    "droppable_mappings": (
        "pins lazyfree",
        "coherence",
        {"free_on_lazyfree": "false", "drop_on_reclaim": "!page_dirty"},
    ),
    "ksm_zero_pages": ("pins ksm zero", "coherence", {"merge_on_ksm": "true", "protect_on_ksm": "false"}),
    "truncation": ("discard file device", "coherence", {"invalidate_on_unmap": "false"}),
    "asynchronous_tracking": ("tracking mprotect", "no_unnoticed_store", {"keep_mark_on_mprotect": "false"}),
}


@pytest.mark.parametrize("option", FURTHER)
def test_a_search_with_the_option_holds_for_linux_and_not_with_a_wrong_rule(option):
    features, broken, wrong = FURTHER[option]
    linux = {"features": features.split(), option: True}
    assert check(variant("linux-7.3", **linux), broken, except_known=True).verdict == "holds"
    assert check(variant("linux-7.3", **linux, **wrong), broken, except_known=True).verdict == "violated"


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [("!(on_device && pte_writable) || pmd", False), ("!on_device && pmd", True), ("on_device", True)],
)
def test_a_search_without_a_device_skips_only_a_rule_that_is_usual_there(text, is_asked):
    design = variant("linux-7.3", keep_soft_dirty_on_fork=text)
    assert usage.is_asked(design, "keep_soft_dirty_on_fork", ["tracking"]) == is_asked
    assert usage.is_asked(design, "keep_soft_dirty_on_fork", ["tracking", "device"])


def test_a_device_meets_the_zero_page_that_a_split_leaves(write):
    linux = 'extends = "linux-7.3"\nfeatures = ["device", "thp", "permissions"]\n'
    wrong = write("wrong.toml", f'{linux}[rules]\nwritable_on_insert = "true"')
    assert answer("prove", write("right.toml", linux), "--except-known")["verdict"] == "proved"
    assert answer("prove", wrong, "--except-known", exits=3)["verdict"] == "unproved"
    assert "no_forbidden_store" in answer("check", wrong, "--except-known", exits=1)["violated"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"invalidate_on_swap": "!(lazyfree && pte_dirty)"},
        {"drop_on_reclaim": "!contended && !page_dirty && (pte_dirty || refcount == folio_mapcount)"},
    ],
)
def test_a_failed_obligation_is_followed_into_droppable_memory(wrong):
    found = check(variant("linux-7.3", features=["pins", "lazyfree", "device"], **wrong), except_known=True)
    assert ("coherence" in found.violated, found.searches[-1].further) == (True, True)
    assert "droppable" in found.trace.scenario


def test_a_design_without_a_device_gets_no_step_that_it_has_not_asked_for():
    wrong = "!contended && !page_dirty && (pte_dirty || refcount == folio_mapcount)"
    found = check(
        variant("linux-7.3", features=["pins", "lazyfree"], drop_on_reclaim=wrong), except_known=True
    )
    assert (found.verdict, any(each.further for each in found.searches)) == ("holds", False)


def test_a_search_names_the_option_whose_step_it_lacks(write):
    lazy = write("lazy.toml", 'extends = "linux-7.3"\nfeatures = ["lazyfree"]')
    assert "the option droppable_mappings" in str(answer("check", lazy, "--except-known")["caveats"])
