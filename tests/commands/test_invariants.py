"""A design's own [invariants], through each command that reads them."""

import pytest
from support import SAFE, UNSAFE, answer, cowcheck

from cowcheck.core.errors import BadInput
from cowcheck.questions import design as designs

pytestmark = pytest.mark.needs("java")

SMALL = ("--procs", "2", "--pins", "1")
KEPT = '[invariants]\nPinned-Is-Exclusive = "pins == 0 || exclusive"\n'
LONELY = '[invariants]\nlonely = "mapcount == 1"\n'
UNTRUE_AT_ONCE = '[invariants]\nnever = "!exclusive"\n'


def test_an_invariant_holds_until_a_rule_breaks_it(write):
    kept = answer("check", write("kept.toml", SAFE + KEPT), *SMALL)
    assert kept["properties"][-1] == "pinned-is-exclusive"
    broken = write("broken.toml", UNSAFE + KEPT)
    found = answer("check", broken, "--property", "pinned-is-exclusive", exits=1)
    assert found["violated"] == ["pinned-is-exclusive"]
    assert answer("run", found["scenario"], "--design", broken, exits=1)["violated"] == found["violated"]
    assert answer("run", found["scenario"], "--design", "kept.toml")["verdict"] == "holds"


def test_one_that_fails_from_the_start_has_a_scenario_too(write):
    design = write("x.toml", SAFE + UNTRUE_AT_ONCE)
    found = answer("check", design, exits=1)
    assert answer("run", found["scenario"], "--design", design, exits=1)["violated"] == ["never"]


@pytest.mark.parametrize(
    ("features", "invariant"),
    [
        ('["thp"]', "!large || pmd"),
        ('["zero"]', "anon || !one_mm || mapcount == 1"),
        ('["pins"]', "pte_dirty"),
        ('["file", "remap"]', "mapcount <= 3"),
        ('["discard"]', "mapcount <= 3"),
    ],
)
def test_the_default_search_reaches_what_an_invariant_reads(write, features, invariant):
    design = write("x.toml", f'extends = "relcop"\nfeatures = {features}\n[invariants]\nmine = "{invariant}"')
    assert answer("check", design, exits=1)["violated"] == ["mine"]


def test_no_proof_and_no_other_engine_passes_over_one(write):
    design = write("x.toml", SAFE + LONELY)
    assert "lonely" in answer("prove", design, exits=3)["reason"]
    assert (
        "Apalache cannot check the invariant"
        in cowcheck("check", design, "--engine", "apalache", exits=2).stderr
    )


@pytest.mark.parametrize(
    ("old", "new", "exits", "says"),
    [
        (SAFE, SAFE + KEPT, 0, "nothing broken"),
        (SAFE + KEPT, UNSAFE, 1, "broken: inv3, inv4, cop, isolation, coherence, pinned-is-exclusive"),
        (SAFE + UNTRUE_AT_ONCE, UNSAFE + UNTRUE_AT_ONCE, 1, "broken: inv3"),
        (SAFE + KEPT, SAFE, 3, "drops the property pinned-is-exclusive"),
        (SAFE + KEPT, SAFE + KEPT.replace("== 0", ">= 0"), 3, "rewords the invariant"),
        (SAFE, SAFE + LONELY, 3, "adds lonely, which both designs violate"),
    ],
    ids=["added", "broken", "no cover for a fault", "dropped", "reworded", "never true"],
)
def test_diff_holds_both_designs_to_them(write, old, new, exits, says):
    done = cowcheck("diff", write("old.toml", old), write("new.toml", new), *SMALL, exits=exits)
    assert says in " ".join(done.stdout.split())


def test_they_are_inherited_shown_and_dropped(write):
    write("base.toml", SAFE + KEPT + 'lonely = "mapcount == 1"')
    heir = write("heir.toml", 'extends = "base.toml"\nproperties = ["cop"]\n[invariants]\nlonely = false')
    assert designs.load(heir).properties == ("cop", "pinned-is-exclusive")
    shown = designs.load(write("shown.toml", cowcheck("show", heir).stdout))
    assert shown.invariants == designs.load(heir).invariants


def test_a_claim_and_a_report_can_name_one(write):
    write("x.toml", SAFE + LONELY)
    claim = 'name = "c"\nsays = "Fork shares."\ncheck = "x.toml"\nexpect = "violated"\nviolated = ["lonely"]'
    assert "1 passed" in cowcheck("suite", write("claims.toml", f"[[claim]]\n{claim}")).stdout
    page = write("page.html", "")
    cowcheck("report", "x.toml", write("safe.toml", SAFE), "--out", page)
    assert "of every mapped page: mapcount == 1" in page.read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('cop = "true"', "uses the name 'cop' itself"),
        ('share_on_fork = "true"', "belongs under the line .rules."),
        ('Share-On-Fork = "true"', "belongs under the line .rules."),
        ("false_pins = false", "belongs under the line .options."),
        ('description = "anon"', "belongs above the first"),
        ('"a b" = "true"', "an invariant's name"),
        ('mine = "contended"', "unknown field 'contended'"),
        ("mine = 1", "'mine' must be"),
        ("mine = false", "unknown inherited invariant"),
    ],
)
def test_a_bad_one_is_refused_with_its_line(write, line, cause):
    with pytest.raises(BadInput, match=cause) as refused:
        designs.load(write("x.toml", f"{SAFE}[invariants]\n{line}"))
    assert refused.value.where.line == 4


@pytest.mark.parametrize("further", ["", ', "numa"'], ids=["basic features", "a further one"])
def test_a_known_issue_does_not_hide_one_from_diff(write, further):
    mine = "!(in_swapcache && mapcount == 1 && write_gets > 0 && foreign_gets > 0)"
    text = (
        f'extends = "linux-7.3"\nfeatures = ["pins", "get", "swap"{further}]\n[invariants]\nmine = "{mine}"\n'
    )
    old = write("old.toml", text + '[rules]\nunmap_on_swap = "false"')
    assert answer("diff", old, write("new.toml", text), exits=1)["broken"] == ["mine"]


def test_nor_from_a_later_search_of_check(write):
    """Only the known issue of fork shares a page that a reference can write."""
    text = 'extends = "linux-7.3"\nfeatures = ["get", "thp", "numa"]\n[invariants]\n'
    design = write("x.toml", text + 'mine = "!(large && write_gets > 0 && mapcount > 1)"')
    found = answer("check", design, "--except-known", "--property", "mine", exits=1)
    assert found["searches"][-1]["bounds"]["pages"] == 2


def test_the_focus_keeps_a_page_that_a_process_maps_twice(write):
    text = 'extends = "linux-7.3"\nfeatures = ["ksm", "thp"]\n[invariants]\nfew = "!ksm || mapcount <= 3"'
    assert answer("check", write("x.toml", text), "--except-known", exits=1)["violated"] == ["few"]
