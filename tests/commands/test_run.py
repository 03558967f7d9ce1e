"""`run` and run claims: nothing that a scenario says is dropped in silence."""

import json
from dataclasses import fields
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from support import SAFE, answer, answers, cowcheck

from cowcheck.commands import group, run
from cowcheck.linux.conform.replay import Replay
from cowcheck.linux.conform.transcript import Observation, Page, Transcript
from cowcheck.questions import design as designs
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.quick, pytest.mark.needs("java")]

SHARED_PIN = "check cop\nparent: write 1\nparent: fork child\nparent: pin ro as p\np: read\nexpect reads 1\n"
LEAK = "parent: fork child\nchild: get ro as p\nchild: unmap\nparent: write 2\np: read\nexpect reads 2\n"


def run_claim(file, design):
    return f'[[claim]]\nname = "{design}"\nrun = "{file}"\ndesign = "{design}"\nexpect = "holds"\n'


def test_expect_reads_foresees_a_wrong_value_and_no_broken_check(write):
    texts = [SHARED_PIN, SHARED_PIN + "expect violated\n", LEAK, "check isolation\n" + LEAK]
    files = [write(f"{number}.cow", text) for number, text in enumerate(texts)]
    found = answers("run", *files, "--design", "linux-5.7", exits=1)
    assert [each["violated"] for each in found] == [["cop"], ["cop"], ["isolation"], ["isolation"]]
    assert [each["passed"] for each in found] == [False, True, True, False]


def test_a_run_claim_sees_a_broken_check(write):
    write("x.cow", SHARED_PIN)
    [claim] = answer("suite", write("c.toml", run_claim("x.cow", "precop")), exits=1)["claims"]
    assert claim["message"] == "expected holds, got violated cop"


def test_an_expectation_for_an_unknown_design_is_warned_of(write):
    names = ["relcpo", "relcop.toml", "beside.toml", "nocop", "beside", "played"]
    write("s/x.cow", "parent: read\n" + "".join(f"expect on {name} reads 0\n" for name in names))
    write("s/Beside.toml", SAFE)
    write("Played.toml", SAFE)
    write("c.toml", run_claim("s/x.cow", "Played.toml") + run_claim("s/x.cow", "relcop"))
    for command in ("run s/x.cow --design Played.toml", "suite c.toml"):
        lines = cowcheck(*command.split()).stderr.splitlines()
        warnings = [line for line in lines if line.startswith("warning: ")]
        assert [line.split()[1] for line in warnings] == ["s/x.cow:2:", "s/x.cow:3:", "s/x.cow:4:"]
        assert [line.split()[-1] for line in warnings] == ["'relcop'?", "'relcop'?", "'beside'?"]


# The last step of each does nothing, and no other. A step with no actor is the parent's.
IDLE = {
    "memory shared; wrprotect": "the mapping is shared",
    "memory shared; mprotect": "the mapping is shared",
    "wrprotect; wrprotect": "read-only already",
    "touch": "writable already",
    "fault read": "present already",
    "fault write": "writable already",
    "unshare": "the entry is writable",
    "memory zero; fault unshare": "no pin of this design",
    "split": "not part of a large folio",
    "memory thp; get ro as g; split": "a reference keeps the large folio",
    "memory thp; get ro as g; swapout": "a reference keeps the large folio",
    "memory thp; swapout with false_pin": "unmap_on_swap says no, though the large folio is split first",
    "protect ro; write 1": "the mapping is read-only",
    "supply 1": "no empty entry",
    "memory file; lazyfree": "not of anonymous memory",
    "fork c; numa": "hint_on_numa says no",
    "memory hugetlb; swapout": "a hugetlb page",
    "memory file; migrate": "a file page",
    "memory zero; merge": "the zero page",
    "merge; merge": "a KSM page already",
    "swapout; swapout": "swapped out",
    "migrate start; merge": "being migrated",
    "migrate finish": "no migration",
    "pin rw as p; swapout": "unmap_on_swap says no",
    "get ro as g; migrate": "a reference stops the migration",
    "evict": "not swapped out",
    "swapout; evict": "only on disk already",
    "fork c; swapout; evict": "another mapping",
    "uncache": "not in the swap cache",
    "fork c; c: swapout; uncache": "another entry",
    "unmap; exit": "maps nothing",
}


def test_each_step_that_does_nothing_is_named_with_the_reason(write):
    files = []
    for number, text in enumerate(IDLE):
        lines = [line if ":" in line or "memory" in line else f"parent: {line}" for line in text.split("; ")]
        files.append(write(f"{number}.cow", "\n".join(lines)))
    for (text, reason), found in zip(
        IDLE.items(), answers("run", *files, "--design", "linux-6.1"), strict=True
    ):
        *earlier, last = text.split("; ")
        [told] = found["ignored"]
        assert told.startswith(f"line {len(earlier) + 1}: parent: {last} does nothing: ")
        assert reason in told


def test_a_step_that_does_nothing_keeps_its_place_in_the_trace(write):
    write("x.cow", "parent: write 1\nparent: split\nparent: swapout\nparent: read\n")
    shown = cowcheck("run", "x.cow", "--design", "relcop", "--trace").stdout
    order = [
        "line 2: parent: split does nothing",
        "writes 1",
        "does nothing with `split` on line 2",
        "swapped out",
    ]
    assert sorted(order, key=shown.index) == order
    assert shown.count("does nothing") == 2


def test_a_kernel_run_says_whose_rules_it_ran(write, monkeypatch):
    def replay(_machine, scenarios, design, *_):
        design = design or designs.load("linux-6.12")
        pages = {("parent", 0): Page(*[0] * len(fields(Page)))}
        transcript = Transcript(scenarios[0], [Observation(pages), Observation(pages, read=0)])
        played = Replay(scenarios[0], design, transcript, play(design, scenarios)[0], "")
        played.disagreement = None
        return SimpleNamespace(release="6.12.0", platform="qemu", emulated=True, label="6.12.0"), [played]

    def output(*flags):
        arguments = ["run", "x.cow", "--kernel", "6.12", *flags]
        return CliRunner().invoke(group.cowcheck, arguments, catch_exceptions=False).stdout

    write("x.cow", "parent: read")
    monkeypatch.setattr(run, "replay", replay)
    monkeypatch.setattr(run.kernels, "machine", lambda *_: None)
    note = "the kernel ran its own rules, not those of the design"
    assert f"Note: {note} linux-6.12" in output()
    assert json.loads(output("--design", "relcop", "--json"))["notes"] == [f"{note} relcop"]


def test_a_step_is_idle_for_the_page_that_its_split_has_left(write):
    found = answer("run", write("x.cow", "memory thp\nparent: merge"), "--design", "linux-7.3")
    assert "it is the zero page" in found["ignored"][0]
