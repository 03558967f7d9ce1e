"""A verdict is about the changed design: each link holds, and fails by name when one side changes alone."""

from dataclasses import replace
from functools import partial
from textwrap import dedent

import pytest
import support
from support import TIMEOUT, check

from cowcheck import api
from cowcheck.core.model import Request
from cowcheck.engines.z3.solver import Deadline
from cowcheck.questions import verify
from cowcheck.systems import registry

load_design = partial(api.load_design, run_extensions=True)
answer, cowcheck = map(support.with_extensions, (support.answer, support.cowcheck))

SMALL = {"procs": 2, "pages": 2, "lines": 1, "steps": 3}


@pytest.fixture
def idea(write):
    def design(base, *classes, properties=(), options=""):
        write("idea.py", "from cowcheck.hardware import *\n" + "".join(map(dedent, classes)))
        listed = f"properties = {list(properties)}\n" if properties else ""
        return write(
            "idea.toml", f'extends = "{base}"\nextension = "idea.py"\n{listed}[options]\n{options}\n'
        )

    return design


def links(path):
    """Each link that the design's properties rest on, and whether it is proved."""
    design, request = load_design(path), Request()
    model = registry.model_of(design)
    needed = model.reliances(design, request, model.parts(design, request))
    return {each.link.name: each.plain_part.prove(Deadline(TIMEOUT)).succeeded for each in needed}


# Dropping a line's own data, so that it is read from the source again, takes its minor counter back to 0.
REVERT_IN_CHAINS = """
    class Reverting(Chains):
        def revert(self, page, line):
            self.require(self.linked[page])
            self.copied[page, line] = False

        @action(p=Proc, line=Line)
        def discard(self, p, line):
            page = self.frame[p]
            self.say("{}: discards its changes to {}", p, line)
            self.require(self.writable[p])
            self.revert(page, line)
            self.eager[p, line] = self.before.fetch(self.source[page], line)
            self.content[page, line] = self.eager[p, line]
"""
REVERT_IN_PAGE = """
    class RevertingPage(OnePage):
        @action(line=Line)
        def revert(self, line):
            self.say("controller: reverts {}", line)
            self.require(self.linked)
            self.copied[line] = False
"""
REVERT_IN_COUNTERS = """
    class RevertingCounters(Counters):
        @action(line=Line)
        def revert(self, line):
            self.say("controller: reverts {}", line)
            self.require(self.linked)
            self.minor[line] = 0
            self.copied[line] = False
            self.eager[line] = self.source[line]
"""
NEW_PADS = """\
            self.bump()
            with self.when(self.minor[L] != 0):
                self.encrypt_once(L, self.before.plaintext[L], 1)
"""


def test_a_property_of_the_counters_is_not_proved_for_chains_that_reuse_pads(idea):
    result = answer("prove", idea("lelantus", REVERT_IN_CHAINS), exits=3)
    assert result["proved"] == ["acyclic", "live_sources"]
    assert [name for name, met in result["obligations"].items() if not met] == [
        "chains-to-page: discard respects the link"
    ]
    assert "needed for reads, fresh_pads, layout" in result["reason"]
    assert "`copied`" in result["failed_step"]["broken"]


def test_nor_does_it_hold_for_check_diff_or_a_claim(idea, write):
    design = idea("lelantus", REVERT_IN_CHAINS, properties=["fresh_pads"])
    bounds = [word for name, size in SMALL.items() for word in (f"--{name}", size)]
    result = answer("check", design, *bounds, exits=3)
    assert result["verdict"] == "inconclusive" and "discards its changes" in result["reason"]

    plain = write("plain.toml", 'extends = "lelantus"\nproperties = ["fresh_pads"]\n')
    assert "chains-to-page" in cowcheck("diff", plain, design, *bounds, exits=3).stdout

    claim = '[[claim]]\nname = "pads"\nprove = "idea.toml"\nexpect = "proved"\n'
    (judged,) = answer("suite", "--claims", write("claims.toml", claim), exits=1)["claims"]
    assert "chains-to-page" in judged["message"]


def test_a_broken_link_leaves_the_other_properties_their_verdict(idea):
    design = load_design(idea("lelantus", REVERT_IN_CHAINS))
    results = verify.check_each(design, Request(("acyclic", "fresh_pads"), SMALL))
    assert [(each.verdict, each.properties) for each in results] == [
        ("inconclusive", ["fresh_pads"]),
        ("holds", ["acyclic"]),
    ]


def test_once_every_side_follows_the_idea_gets_its_own_verdict(idea):
    sides = REVERT_IN_CHAINS, REVERT_IN_PAGE
    reusing = idea("lelantus", *sides, REVERT_IN_COUNTERS, properties=["fresh_pads"])
    assert links(reusing) == {"chains-to-page": True, "counters-to-page": True}
    assert check(load_design(reusing), bounds={}).violated == ["fresh_pads"]

    repaired = idea("lelantus", *sides, REVERT_IN_COUNTERS + NEW_PADS, properties=["fresh_pads"])
    assert verify.prove(load_design(repaired), TIMEOUT).verdict == "proved"


def method(system, signature, *body, marked=""):
    lines = [f"class Mine{system}({system}):", f"    {marked}", f"    def {signature}:"]
    return "\n".join([*lines, *(f"        {line}" for line in body), ""])


# The design, the property that is asked, the link that must fail, and the extension.
ONE_SIDED = {
    "a live page becomes a copy": (
        "lelantus",
        "fresh_pads",
        "chains-to-page",
        method(
            "Chains",
            "again(self, x, y)",
            "self.say('kernel: dedups')",
            "self.require(self.live[x])",
            "self.page_copy(y, x)",
            marked="@action(x=Page, y=Page)",
        ),
    ),
    "a copy keeps the frame's old lines": (
        "lelantus",
        "fresh_pads",
        "chains-to-page",
        method(
            "Chains",
            "page_copy(self, src, dst)",
            "super().page_copy(src, dst)",
            "self.copied[dst, L] = self.data[dst, L] == self.before.fetch(src, L)",
        ),
    ),
    "a regular page has uncopied lines": (
        "lelantus",
        "fresh_pads",
        "chains-to-page",
        method(
            "Chains",
            "put(self, page, line, value)",
            "super().put(page, line, value)",
            "self.copied[page, line] = self.linked[page] | (value != Value.first)",
        ),
    ),
    "page_phyc writes nothing": (
        "lelantus",
        "fresh_pads",
        "chains-to-page",
        method(
            "Chains",
            "page_phyc(self, src, dst, through_chain=True)",
            "equal = Line.every(lambda line: self.data[dst, line] == self.before.fetch(src, line))",
            "with self.when(self.linked[dst], self.source[dst] == src, equal):",
            "    self.copied[dst, L] = True",
            "    self.linked[dst] = False",
        ),
    ),
    "chains read otherwise": (
        "lelantus",
        "fresh_pads",
        "chains-to-page",
        method("Chains", "inherits(self, page, line)", "return self.linked[page]"),
    ),
    "chains lack the page's step": (
        "lelantus",
        "acyclic",
        "chains-to-page",
        REVERT_IN_PAGE + REVERT_IN_COUNTERS,
    ),
    "counters lack the page's step": (
        "lelantus",
        "fresh_pads",
        "counters-to-page",
        REVERT_IN_PAGE + REVERT_IN_CHAINS,
    ),
    "only the counters have a step": ("lelantus", "acyclic", "counters-to-page", REVERT_IN_COUNTERS),
    "page_phyc keeps the link": (
        "lelantus",
        "live_sources",
        "counters-to-page",
        method("Counters", "page_phyc(self)", "super().page_phyc()", "self.linked = True"),
    ),
    "counters refuse a write": (
        "lelantus",
        "acyclic",
        "counters-to-page",
        method(
            "Counters",
            "overflow(self, line, value)",
            "self.require(~self.linked)",
            "super().overflow(line, value)",
        ),
    ),
    "a copy's counters grow": (
        "lelantus",
        "layout",
        "counters-to-block",
        method("Counters", "limit(self)", "return ite(self.linked, 127, 127, bits(7))"),
    ),
    "the minor fields shrink": (
        "lelantus",
        "fresh_pads",
        "counters-to-block",
        method("CounterBlock", "minor_bits(self)", "return super().minor_bits() - 1"),
    ),
    "the major field shrinks": (
        "lelantus",
        "fresh_pads",
        "counters-to-block",
        method("CounterBlock", "header_bits(self)", "return super().header_bits() - 32"),
    ),
    "an eviction uncopies": (
        "lelantus",
        "fresh_pads",
        "caches-unchanged",
        method("Caches", "drop(self, line)", "super().drop(line)", "self.uncopied[line] = True"),
    ),
    "a new step of page_phyc": (
        "lelantus",
        "fresh_pads",
        "reclamation-unchanged",
        method(
            "Reclamation",
            "undo(self)",
            "self.say('controller: undoes')",
            "self.uncopied[L] = True",
            marked="@action()",
        ),
    ),
    "another first state": (
        "lelantus",
        "layout",
        "writes-unchanged",
        method("Writes", "start(self)", "super().start()", "self.linked = False"),
    ),
    "counters that write more": (
        "lelantus",
        "write_bound",
        "counters-unchanged",
        method("Counters", "page_phyc(self)", "self.bump()", "super().page_phyc()"),
    ),
    "chains that copy more": (
        "lelantus",
        "write_bound",
        "chains-unchanged",
        method("Chains", "page_copy(self, src, dst)", "self.put(dst, L, self.before.fetch(src, L))"),
    ),
    "a new way to trap": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method(
            "Replication",
            "give_up(self, core, p)",
            "self.say('walker: gives up')",
            "self.faults(core, p)",
            "self.require(self.others_count(p))",
            "self.trapped[p] = True",
            marked="@action(core=Core, p=Proc)",
        ),
    ),
    "a fault that spares zero lines": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method(
            "Replication",
            "issue(self, page, line)",
            "super().issue(page, line)",
            "self.require(self.data[self.source[page], line, W] != Value.first)",
        ),
    ),
    "a walker for some pages only": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method(
            "Replication",
            "take_page(self, p, new)",
            "self.require(~self.others_count(p))",
            "super().take_page(p, new)",
        ),
    ),
    "a freed page joins the list": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method(
            "Replication",
            "drop(self, p, page)",
            "super().drop(p, page)",
            "self.listed[page] = self.listed[page] | self.free[page]",
            "self.free[page] = False",
        ),
    ),
    "only Timing protects what it scans": (
        "cowlight",
        "reads",
        "replication-to-timing",
        method(
            "Timing",
            "scan(self, p, q)",
            "super().scan(p, q)",
            "self.cow_bit[R, p] = True",
            "self.cow_bit[R, q] = True",
        ),
    ),
    "only Timing never traps": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method("Timing", "traps(self, run, p)", "return ~all_of()"),
    ),
    "only Timing has a step": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method(
            "Timing",
            "unmerge(self, p)",
            "self.say('kernel: unmerges')",
            "self.cow_bit[R, p] = False",
            marked="@action(p=Proc)",
        ),
    ),
}


@pytest.mark.parametrize("case", ONE_SIDED)
def test_a_change_on_one_side_fails_its_link(idea, case):
    base, asked, link, code = ONE_SIDED[case]
    assert [name for name, proved in links(idea(base, code, properties=[asked])).items() if not proved] == [
        link
    ]


HARMLESS = {
    "a full copy": ("lelantus", "fresh_pads", "chains-to-page", ONE_SIDED["chains that copy more"][3]),
    "a bump at page_free": (
        "lelantus",
        "acyclic",
        "counters-to-page",
        method("Counters", "page_free(self)", "super().page_free()", "self.bump()"),
    ),
    "a count in the chains": (
        "lelantus",
        "write_bound",
        "chains-unchanged",
        method("Chains", "page_copy(self, src, dst)", "super().page_copy(src, dst)", "self.copies += 1")
        + "    copies = Scalar(INT)\n",
    ),
    "a wait in the caches": (
        "lelantus",
        "fresh_pads",
        "caches-unchanged",
        method("Caches", "submit_copy(self)", "self.require(~self.dirty[L])", "super().submit_copy()"),
    ),
    "a pin that waits longer": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method("Replication", "pin(self, p)", "self.require(~self.awaits_handler(p))", "super().pin(p)"),
    ),
    "a step that both have": (
        "cowlight",
        "timing",
        "replication-to-timing",
        method("Timing", "guard(self, p)", "self.set_cow_bit(p)", marked="@action(p=Proc)")
        + method(
            "Replication",
            "guard(self, p)",
            "self.say('kernel: guards')",
            "self.edits_pte(p)",
            "self.require(self.mapped[p], ~self.pinned[p])",
            "self.writable[p] = False",
            marked="@action(p=Proc)",
        ),
    ),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_change_within_the_link_keeps_it(idea, case):
    base, asked, link, code = HARMLESS[case]
    found = links(idea(base, code, properties=[asked]))
    assert link in found and all(found.values())


def test_diff_cannot_tell_if_a_link_breaks_only_beyond_the_search(idea, write):
    design = idea("lelantus", ONE_SIDED["the major field shrinks"][3], properties=["fresh_pads"])
    plain = write("plain.toml", 'extends = "lelantus"\nproperties = ["fresh_pads"]\n')
    reasons = answer("diff", plain, design, exits=3)["reasons"]
    assert any("counters-to-block is unproved" in reason for reason in reasons)


def test_a_summary_that_hides_the_channel_proves_nothing(idea):
    design = load_design(idea("cowlight-timing", ONE_SIDED["only Timing never traps"][3]))
    assert verify.prove(design, TIMEOUT).verdict == "unproved"
    result = check(design, bounds={"procs": 2, "pages": 2, "lines": 1, "steps": 2})
    assert result.verdict == "inconclusive" and "has another class in Timing" in result.reason


def test_a_link_that_cannot_be_stated_is_no_proof_and_no_bad_input(idea):
    code = method(
        "Counters",
        "write_line(self, line, value, times, port)",
        "super().write_line(line, value, times)",
        marked="@action(line=Line, value=Value, times=bits(7), port=BOOL)",
    )
    design = load_design(idea("lelantus", code, properties=["acyclic"]))
    for result in verify.prove(design, TIMEOUT), check(design, bounds=SMALL):
        assert result.verdict.exit_code == 3 and "cannot be stated" in result.reason


def test_the_shipped_proofs_have_their_links():
    assert links("lelantus") == dict.fromkeys(
        ["chains-to-page", "counters-to-page", "counters-to-block"], True
    )
    design = replace(load_design("cowlight"), properties=("timing",))
    assert "replication-to-timing-twins.smt2" in verify.export(design, Request(bounds={"steps": 1}))
