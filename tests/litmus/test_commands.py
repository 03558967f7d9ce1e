"""Litmus tests in the commands, as their user sees them."""

import re
from pathlib import Path

import pytest
from litmus.samples import MESSAGE, SEQUENTIAL, UNORDERED, checked, litmus
from support import TIMEOUT, answer, check, cowcheck

from cowcheck.engines.tla import tlc
from cowcheck.questions import claims, suite
from cowcheck.questions import design as designs

pytestmark = pytest.mark.needs("java")


def test_a_trace_has_the_user_s_lines_in_a_column_for_each_cpu(write):
    shown = cowcheck("check", write("mp.litmus", UNORDERED), exits=1).stdout
    heading = next(line for line in shown.splitlines() if line.split() == ["P0", "P1", "state"])
    columns = {
        quote: shown[: shown.index(quote)].rpartition("\n")[2]
        for quote in ("9: WRITE_ONCE(*data, 1);", "20: r1 =")
    }
    assert [len(before) for before in columns.values()] == [heading.index("P0"), heading.index("P1")]
    assert "reads data = 0 (stale)" in shown
    assert "Line 3 expects `Sometimes`, and this agrees." in shown
    assert "20: r1 = READ_ONCE(*data);" in cowcheck("show", *Path("cowcheck-out").glob("*.json")).stdout


def test_a_result_that_is_not_met_fails_though_the_test_holds(write):
    found = answer("check", write("mp.litmus", MESSAGE.replace("Never", "Sometimes")), exits=1)
    assert (found["verdict"], found["expected"], found["as_expected"]) == ("holds", "Sometimes", False)


def test_mutate_tells_the_needed_barriers_from_one_that_is_too_strong(write):
    found = answer("mutate", write("mp.litmus", MESSAGE), "--jobs", 1)
    unsafe, bounded = (
        {(each["rule"], each["mutant"]) for each in found[sort]} for sort in ("unsafe", "bounded")
    )
    assert unsafe == {("line 10", "(void)0"), ("line 19", "(void)0"), ("line 19", "smp_wmb()")}
    assert bounded == {("line 19", "smp_rmb()")}


def test_mutate_takes_out_a_recheck_and_a_lock(write):
    recheck = answer("mutate", "race-move-swap", "--rule", 54, "--rule", 53, "--jobs", 1)
    changes = [each["change"] for each in recheck["unsafe"]]
    assert changes == ["`ptep_get(src_pte) != entry`: take it as false", "`spin_lock(ptl)`: remove it"]


def test_a_folder_s_results_and_claims_are_a_suite(write):
    write("races/wrong.litmus", UNORDERED.replace("Sometimes", "Never"))
    write(
        "races/switch.litmus",
        MESSAGE.replace("{}", "#define FIX true\n{}").replace("smp_mb", "if (FIX) smp_mb"),
    )
    claim = 'name = "unfixed"\ncheck = "switch.litmus"\noptions = { fix = false }\nexpect = "violated"'
    write("races/claims.toml", f'[[claim]]\n{claim}\nviolated = ["exists"]\nlength = 5\n')
    judged = answer("suite", "races", "--jobs", 1, exits=1)["claims"]
    statuses = {each["name"]: each["status"] for each in judged}
    assert statuses == {"unfixed": "passed", "switch": "passed", "wrong": "changed verdict"}


READ = "r0 = READ_ONCE(*x);"
# It fails only long after the `exists` clause is first met.
LATE = f"{READ} if (!r0) {{ smp_mb(); smp_mb(); smp_mb(); BUG_ON(READ_ONCE(*x)); }}"
HANG = f"{READ} while (!r0 && !READ_ONCE(*y));"


@pytest.mark.parametrize(
    ("said", "second", "end", "found"),
    [
        ("Always", READ, "exists (x=1)", "Always"),
        ("Always", READ, "exists (1:r0=1)", "Sometimes"),
        ("Sometimes", READ, "exists (x=1)", "Always"),
        ("Never", READ, "forall (1:r0=1)", "Sometimes"),
        ("Never", LATE, "exists (x=2)", "a failed assertion"),
        ("Sometimes", LATE, "exists (1:r0=1)", "a failed assertion"),
        ("Sometimes", HANG, "exists (1:r0=1)", "DEADLOCK"),
        ("Sometimes", HANG, f"exists (1:r0=1) {SEQUENTIAL}", "DEADLOCK"),
        ("DEADLOCK", HANG, f"exists (x=2) {SEQUENTIAL}", "DEADLOCK"),
        ("Sometimes", "r0 = *x;", "exists (1:r0=1)", "DATARACE"),
        ("Sometimes DATARACE", "r0 = *x;", "exists (1:r0=1)", "DATARACE"),
    ],
)
def test_a_result_is_judged_word_for_word_on_every_property(write, said, second, end, found):
    file = write("t.litmus", litmus("WRITE_ONCE(*x, 1);", second, top=f"(* Result: {said} *)", end=end))
    [claim] = claims.load([file])
    judgement, met = suite.judge(claim, TIMEOUT, 1, use_cache=False), said.endswith(found)
    assert judgement.result.observed[0] == found
    assert judgement.status == ("passed" if met else "changed verdict")
    # This is what `check` says of the same search.
    assert (claim.properties, claim.said.met_by(judgement.result)) == ((), met)


@pytest.mark.parametrize(("comment", "code"), [("Expected result: Never", 3), ("No claim yet", 0)])
def test_a_suite_names_a_file_that_it_does_not_judge(write, comment, code):
    write("races/good.litmus", MESSAGE)
    write("races/other.litmus", UNORDERED.replace("Result: Sometimes", comment))
    shown = cowcheck("suite", "races", "--jobs", 1, exits=code).stdout
    assert "other.litmus was not checked" in shown
    assert "1 passed, 0 failed, 1 skipped" in shown


@pytest.mark.parametrize("top", ["", SEQUENTIAL])
def test_a_store_through_a_stale_tlb_entry_is_marked(write, top):
    unmap = "ptep_get_and_clear(x); local_flush_tlb_page(x); smp_mb(); r0 = READ_ONCE(*y);"
    start, end = "x = y | PTE_PRESENT | PTE_WRITE | PTE_DIRTY;", "exists (0:r0=0 /\\ y=1)"
    steps = checked(write, litmus(unmap, "user_write(x, 1);", start=start, end=end, top=top)).trace.steps
    marked = [step.changes for step in steps if "  through a stale TLB entry, x = &y | 7" in step.decisions]
    assert marked == [["y = 1"]]


def test_a_store_is_shown_before_the_flush_that_waits_for_it(write):
    unmap = "ptep_get_and_clear(x);\nflush_tlb_page(x);"
    start = "x = y | PTE_PRESENT | PTE_WRITE | PTE_DIRTY;"
    steps = checked(write, litmus(unmap, "user_write(x, 1);", start=start, end="exists (y=1)")).trace.steps
    assert [step.changes for step in steps].index(["y = 1"]) < len(steps) - 1
    assert "flush_tlb_page" in steps[-1].text


def test_a_race_in_tla_marks_a_stale_store_too():
    steps = check(designs.load("uffd-tlb"), bounds={}).trace.steps
    assert "stores through its TLB (stale)" in [step.text for step in steps]


def test_a_user_s_text_stays_text_in_a_report_and_in_tla(write):
    text = UNORDERED.replace(" * Result", " * <script>alert(1)</script> ====\n * Result")
    text = text.replace("r1 = READ_ONCE(*data);", "r1 = READ_ONCE(*data); r0 = r0 <r1>r0 || (*flag, r0);")
    file = write("odd name <b> *) ====.litmus", text.replace("(*flag, r0)", "r0"))
    page = Path(answer("report", file)["report"]).read_text()
    assert "&lt;r1&gt;" in page
    assert not re.search("<script>alert|<r1>|name <b>", page)
    assert "violated" in page


def test_an_export_quotes_the_lines_and_runs_on_plain_tlc(write):
    files = {
        Path(name).name: Path(name).read_text()
        for name in answer("export", write("mp.litmus", UNORDERED))["files"]
    }
    assert re.search(r'\\\* 9: WRITE_ONCE\(\*data, 1\);\n.*Store\(v_data, 1, "once"\)', files["MC_mp.tla"])
    assert tlc.run(files, "MC_mp", timeout=TIMEOUT, brief=True).violated == "Exists"


def test_an_unsupported_primitive_is_bad_input(write):
    file = write("mp.litmus", MESSAGE.replace("smp_mb()", "synchronize_srcu(flag)"))
    assert (
        "mp.litmus:19: the primitive 'synchronize_srcu' is not supported"
        in cowcheck("check", file, exits=2).stderr
    )


def test_an_edit_is_not_answered_from_the_cache(write, own_cache):
    assert answer("check", write("mp.litmus", MESSAGE))["verdict"] == "holds"
    assert answer("check", "mp.litmus")["cached"]
    assert answer("check", write("mp.litmus", UNORDERED), exits=1)["verdict"] == "violated"
