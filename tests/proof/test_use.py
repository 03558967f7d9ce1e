"""`diff` and `mutate` take from the proof what it covers, and search for the rest."""

import pytest
from support import TIMEOUT, answer, cowcheck, variant

from cowcheck.core.model import Request
from cowcheck.questions import design as designs
from cowcheck.questions import diff, mutants
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing import endings

pytestmark = pytest.mark.needs("java")

SMALL = 'extends = "linux-7.3"\nfeatures = ["get"]\n'
ISSUE = """[known.fork-shares-writable-get]
says = "As in Linux."
rule = "share_on_fork"
answer = true
when = "write_gets > 0 && pins == 0"
"""


def compared(old, new):
    return diff.compare(old, new, Request(timeout=TIMEOUT), use_cache=False)


def searched(side):
    return {name for name, result in side.results.items() if result.searches}


def test_a_harmless_change_to_linux_needs_no_search():
    found = compared(variant("linux-7.3"), variant("linux-7.3", reuse_on_write="exclusive"))
    assert (found.exit_code, searched(found.old), searched(found.new)) == (0, set(), set())
    assert found.known_fixed == ["hugetlb-reuse-under-get"]
    assert len(found.known_left) == 10


def test_only_the_properties_that_the_proof_leaves_are_searched():
    # The examples of the known issues about tracking need the others.
    features = ["pins", "mprotect", "zero", "discard", "tracking"]
    old = variant("linux-7.3", features=features)
    new = variant("linux-7.3", features=features, notify_on_write="false")
    found = compared(old, new)
    assert found.broken == ["no_unnoticed_store"]
    assert searched(found.new) == {"no_unnoticed_store", "no_lost_record"}
    judged = mutants.judge(new, Request(except_known=True, timeout=TIMEOUT), use_cache=False)
    assert (judged.verdict, judged.properties, len(judged.argued.proved)) == (
        "violated",
        ["no_unnoticed_store", "no_lost_record"],
        8,
    )


@pytest.mark.parametrize(
    "example",
    [
        "",
        "parent: get ro as io; parent: fork child",
        "parent: get rw as io; parent: swapout; parent: fork child",
    ],
    ids=["none", "one that misses the issue", "one with a feature that is off"],
)
def test_without_a_good_example_the_search_says_whether_a_known_issue_is_real(write, example):
    design = designs.load(str(write("a.toml", f'{SMALL}{ISSUE}example = "{example}"')))
    found = compared(design, design)
    assert (searched(found.new), found.known_left) == (set(design.properties), ["fork-shares-writable-get"])


def test_a_bad_example_is_refused_with_its_line(write):
    said = cowcheck("show", write("a.toml", f'{SMALL}{ISSUE}example = "parent: frok child"'), exits=2).stderr
    assert "a.toml:8" in said and "in the example" in said


@pytest.mark.parametrize(
    ("name", "harmless"), [("linux-6.1", {"lazyfree-of-shared-page"}), ("clean-unshare", set())]
)
def test_each_shipped_example_ends_in_the_harm_of_its_issue(name, harmless):
    design = designs.load(name)
    harmful = design.known.keys() - harmless
    examples = {name: scenario.parse(design.known[name].example, name) for name in harmful}
    assert endings.issues_met(design, examples, TIMEOUT) == dict.fromkeys(harmful, True)
    unfinished = {"drop-loses-mark": scenario.parse("parent: track\nparent: dontneed", "x")}
    assert endings.issues_met(design, unfinished, TIMEOUT) == {"drop-loses-mark": False}


def test_a_change_that_makes_a_pin_unshare_for_ever_is_broken(write):
    old = write("old.toml", 'extends = "relcop"\nfeatures = ["pins"]')
    new = write("new.toml", 'extends = "old.toml"\n[rules]\nunshare_on_read_pin = "true"')
    assert answer("diff", old, new, exits=1)["broken"] == ["no_endless_unshare"]


@pytest.mark.parametrize("kind", ["pin", "get"])
def test_its_saved_scenario_shows_that_too(write, kind):
    text = f'extends = "relcop"\nfeatures = ["pins", "get"]\n[rules]\nunshare_on_read_{kind} = "true"'
    design = write("endless.toml", text)
    saved = answer("check", design, "--property", "no_endless_unshare", exits=1)["scenario"]
    assert answer("run", saved, "--design", design, exits=1)["violated"] == ["no_endless_unshare"]
    assert answer("run", saved, "--design", "relcop")["verdict"] == "holds"


def test_so_is_such_a_mutant(write):
    design = write("a.toml", 'extends = "relcop"\nfeatures = ["pins"]')
    found = answer("mutate", design, "--rule", "unshare_on_read_pin", "--procs", "2", "--pages", "1")
    unsafe = {each["change"]: each for each in found["unsafe"]}
    assert unsafe["always yes"]["violated"] == ["no_endless_unshare"]
    assert "always yes" not in [each["change"] for each in found["proved"]]
