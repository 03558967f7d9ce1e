"""A known issue excuses only the properties that it breaks, and only the answers of its own design."""

from dataclasses import replace

import pytest
from support import SAFE, SMALLEST, TIMEOUT, answer, check, cowcheck, variant

from cowcheck.core.model import Request
from cowcheck.questions import design as designs
from cowcheck.questions import known, verify
from cowcheck.smt import cop
from cowcheck.smt.cop import excuses

pytestmark = pytest.mark.needs("java")

# As the last release stored one: it does not say what it breaks.
UNMARKED = """extends = "relcop"
features = ["tracking"]
[rules]
mark_on_track = "false"
[known.unmarked]
says = "Tracking leaves no mark."
rule = "mark_on_track"
answer = false
when = true
"""


def heir(write, base, rule):
    write("base.toml", base)
    return write("heir.toml", f'extends = "base.toml"\n[rules]\n{rule}')


def test_a_run_is_judged_past_an_issue_for_all_that_it_does_not_break(write):
    new = heir(write, UNMARKED, 'writable_on_untrack = "true"')
    assert excuses.of(designs.load(new)) == {"unmarked": ("no_unnoticed_store",)}
    assert answer("check", "base.toml", "--except-known", "--procs", "2")["verdict"] == "holds"
    for bounds in (["--procs", "2"], []):
        found = answer("check", new, "--except-known", *bounds, exits=1)
        assert "inv1" in found["violated"] and "no_unnoticed_store" not in found["violated"]
    mutants = answer("mutate", "base.toml", "--except-known", "--rule", "writable_on_untrack")
    assert [each["change"] for each in mutants["unsafe"]] == ["always yes"]


def test_an_issue_that_breaks_nothing_excuses_nothing(write):
    base = SAFE + '[known.forks]\nsays = "It forks."\nrule = "share_on_fork"\nanswer = true\nwhen = true'
    new = heir(write, base, 'protect_on_fork = "false"')
    assert "inv1" in answer("check", new, "--except-known", "--procs", "2", exits=1)["violated"]


def test_an_heir_s_own_answers_are_not_excused_and_show_keeps_that(write):
    new = heir(write, UNMARKED.replace('"false"', '"exclusive"'), 'mark_on_track = "false"')
    shown = write("shown.toml", cowcheck("show", new).stdout)
    assert answer("prove", "base.toml", "--except-known")["verdict"] == "proved"
    for design in (new, shown):
        assert answer("prove", design, "--except-known", exits=3)["obligations"]["track_marks"] is False
    assert answer("check", shown, "--except-known", "--procs", "1", exits=1)["violated"] == [
        "no_unnoticed_store"
    ]


def test_an_issue_that_lists_too_little_is_left_out_of_no_proof(write):
    text = SAFE + '[rules]\nreuse_on_write = "true"\n[known.x]\nsays = "So."\nrule = "reuse_on_write"\n'
    text += 'answer = true\nwhen = "!exclusive"\n'
    assert answer("prove", write("all.toml", text), "--except-known")["verdict"] == "proved"
    little = write("little.toml", text + 'breaks = ["isolation"]')
    assert "known issue x" in answer("prove", little, "--except-known", exits=3)["reason"]
    assert answer("check", little, "--except-known", "--procs", "2", exits=1)["violated"] == ["cop"]


@pytest.mark.parametrize("also", ["!soft_dirty", "contended"])
def test_the_issue_of_a_pinned_page_covers_no_other(also):
    features = ["mprotect", "tracking"]
    design = variant(
        "linux-7.3", features=features, clear_soft_dirty=f"!(pte_writable && (maybe_pinned || {also}))"
    )
    assert cop.prove(design, 60, except_known=True).obligations["soft_dirty_closes"] is False
    found = [
        check(each, "no_unnoticed_store", bounds={"procs": 1, "pins": 0}, except_known=True).verdict
        for each in (design, variant("linux-7.3", features=features))
    ]
    assert found == ["violated", "holds"]


def test_nor_does_that_of_a_pinned_hugetlb_page():
    design = variant("linux-6.12", features=["hugetlb", "permissions"], share_on_fork="false")
    assert cop.prove(design, 60, except_known=True).obligations["fork_copy_only_permitted"] is False
    assert check(design, except_known=True).violated == ["no_forbidden_store"]


def test_what_linux_lists_is_what_its_steps_endanger():
    design = variant("linux-6.1", unshare_dirties=False)
    unlisted = replace(
        design, known={name: replace(issue, breaks=None) for name, issue in design.known.items()}
    )
    assert excuses.of(unlisted) == excuses.of(design)


# The features with which each issue of Linux 6.1.195, and so each of 6.12 and 7.3, breaks all that it lists.
SHOWN_WITH = {
    "fork-shares-writable-get": "pins get",
    "hugetlb-reuse-under-get": "pins get hugetlb",
    "fork-opens-hugetlb-copy": "pins hugetlb permissions",
    "lazyfree-of-shared-page": "pins lazyfree",
    "drop-loses-mark": "discard tracking",
    "pinned-page-stays-soft-clean": "pins mprotect tracking",
    "migration-opens-soft-clean-page": "migration lazyfree tracking",
    "untrack-opens-soft-clean-page": "file tracking",
    "absent-page-is-not-marked": "discard tracking",
    "longterm-pin-of-zero-or-file-page": "pins zero file",
}
# A proof leaves an issue out only if it excuses all that its obligation puts at stake.
FOR_THE_PROOF = {
    "fork-shares-writable-get": {"inv5"},
    "longterm-pin-of-zero-or-file-page": {"inv4", "isolation"},
}


@pytest.mark.parametrize("name", designs.load("linux-6.1").known)
def test_an_issue_lists_what_it_breaks_and_besides_only_what_a_proof_needs(name):
    design = variant("linux-6.1", features=SHOWN_WITH[name].split(), unshare_dirties=False)
    bounds = SMALLEST | {"pins": 2 if "inv4" in design.known[name].breaks else 1}
    request = Request(bounds=bounds, except_known=True, focus=True, timeout=TIMEOUT)
    results = verify.check_each(known.only(design, name), request, use_cache=False)
    broken, issue = {each for result in results for each in result.violated}, design.known[name]
    assert broken == set(issue.breaks) - FOR_THE_PROOF.get(name, set())
    for each in FOR_THE_PROOF.get(name, ()):
        narrower = replace(issue, breaks=tuple(set(issue.breaks) - {each}))
        assert name in excuses.for_proof(design, [each])
        assert name not in excuses.for_proof(replace(design, known=design.known | {name: narrower}), [each])


def test_no_proof_of_sharing_rests_on_what_an_issue_about_stores_makes_false():
    """After pinned-page-stays-soft-clean, an entry can be both writable and soft-clean."""
    features, careless = ["mprotect", "tracking"], "!shared && !soft_clean"
    design = variant("linux-7.3", features=features, protect_on_fork=careless)
    proof = cop.prove(design, 60, except_known=True)
    assert (proof.obligations["fork_protects"], proof.proved) == (False, [])
    assert "inv1" in check(design, except_known=True, focus=True).violated
    mending = dict.fromkeys(
        ("clear_soft_dirty", "keep_soft_dirty_on_fork", "keep_soft_dirty_on_mprotect"), "true"
    )
    mended = variant("linux-7.3", features=features, protect_on_fork=careless, **mending)
    assert cop.prove(mended, 60, except_known=True).verdict == "proved"


def declaring(rule, says_yes, when):
    return f'[known.{rule}]\nsays = "So."\nrule = "{rule}"\nanswer = {says_yes}\nwhen = "{when}"\n'


def test_nor_one_of_stores_on_what_an_issue_about_sharing_makes_false(write):
    text = 'extends = "relcop"\nfeatures = ["permissions"]\n[rules]\nreuse_on_write = "true"\n'
    issue = declaring("reuse_on_write", "true", "!exclusive")
    assert answer("prove", write("a.toml", text + issue), "--except-known")["verdict"] == "proved"
    denying = write(
        "b.toml", text + 'writable_on_fault = "may_write && !(exclusive && mapcount > 1)"\n' + issue
    )
    assert (
        answer("prove", denying, "--except-known", exits=3)["obligations"]["fault_follows_permission"]
        is False
    )
    assert answer("check", denying, "--except-known", "--procs", "2", exits=1)["violated"] == [
        "no_denied_store"
    ]


def test_two_issues_that_fail_one_obligation_together_both_answer_for_it(write):
    refusing = ("allow_write_fault", "writable_on_fault")
    text = 'extends = "relcop"\nfeatures = ["ksm", "permissions"]\n[rules]\n'
    text += "".join(f'{rule} = "may_write && !ksm"\n' for rule in refusing)
    issues = [declaring(rule, "false", "ksm && may_write") for rule in refusing]
    both = designs.load(write("a.toml", text + "".join(issues)))
    assert excuses.of(both) == dict.fromkeys(refusing, ("no_denied_store",))
    answer(
        "prove",
        write("b.toml", text + 'breaks = ["no_leak"]\n'.join([*issues, ""])),
        "--except-known",
        exits=3,
    )


def test_an_edited_copy_of_a_design_gets_no_excuse_for_the_edit(write):
    shown = cowcheck("show", "linux-7.3").stdout
    edited = shown.replace('\nclear_soft_dirty = "pmd || shared || ', '\nclear_soft_dirty = "pmd || ')
    assert answer("prove", write("same.toml", shown), "--except-known")["verdict"] == "proved"
    assert answer("prove", write("edited.toml", edited), "--except-known", exits=3)["verdict"] == "unproved"


def test_an_issue_that_does_no_harm_in_the_old_design_excuses_none_in_the_new(write):
    new = write("new.toml", 'extends = "clean-unshare"\nfeatures = ["pins", "lazyfree"]')
    old = write("old.toml", 'extends = "new.toml"\n[rules]\ndrop_on_reclaim = "false"')
    assert answer("diff", old, new, "--procs", "2", "--property", "coherence", exits=1)["broken"] == [
        "coherence"
    ]
