"""Which designs the hooked kernel can run, and what the commands say of the others. No kernel is needed."""

import re
import shlex

import pytest
from kernel.changes import CHANGES
from support import UNSAFE, cowcheck, variant

from cowcheck.core.errors import BadInput
from cowcheck.core.vocabulary import RULES
from cowcheck.linux import measurements, rules
from cowcheck.linux.boot import hooks
from cowcheck.questions import design as designs
from cowcheck.systems.cow import scenario


def test_the_kernel_has_each_hooked_rule_and_all_that_it_may_read():
    header = (hooks.HOOKS / "include/linux/cowcheck_design.h").read_text()
    page, _, design = header.partition("struct cow_design {")
    design = design.partition("};")[0]
    assert set(re.findall(r"\*(\w+)[,;]", design)) == set(rules.HOOKED) == set(CHANGES)
    assert {field for name in rules.HOOKED for field in RULES[name].fields} <= set(re.findall(r"\w+", page))
    code = "".join(file.read_text() for file in hooks.sources())
    asked = set(re.findall(r"(?:cow_design->|COW_FOLIO_OR\(folio, )(\w+)", code))
    assert asked >= {*rules.HOOKED, *rules.HOOKED_OPTIONS}


@pytest.mark.parametrize("name", ["relcop", "precop", "nocop", "precopy", "folio-accounting", "linux-7.3"])
def test_the_papers_designs_and_linux_itself_can_be_run(name):
    design = designs.load(name)
    run = rules.load(design, [design.features, *measurements.FEATURES]).as_run
    guarded = {rule for rule in RULES if run.rules[rule] != design.rules[rule]}
    assert guarded <= {"merge_on_ksm", "unmap_on_swap", "copy_on_swapin", "split_on_request"}
    assert bool(guarded) == (name not in ("linux-7.3", "folio-accounting"))


@pytest.mark.parametrize(
    ("base", "change", "said"),
    [
        ("linux-7.3", '[rules]\nmove_on_request = "true"', "move_on_request: a second guard"),
        ("linux-7.3", '[rules]\ncopy_on_swapin = "false"', "copy_on_swapin: a second guard"),
        ("linux-7.3", '[rules]\nallow_write_fault = "true"', "allow_write_fault: a second guard"),
        ("linux-7.3", '[rules]\nprecopy_next = "true"', "precopy_next: a second guard"),
        ("linux-7.3", "[options]\nhint_saves_write = true", "hint_saves_write: it has no hook"),
        ("linux-7.3", '[rules]\nkeep_mark_on_split = "false"', "keep_mark_on_split: it has no hook"),
        ("precopy-listing", "", "precopy_installs: it has no hook"),
        ("lelantus", "", "takes a kernel design"),
    ],
)
def test_what_the_kernel_cannot_honour_is_refused_before_any_kernel_is_built(write, base, change, said):
    files = write("a.cow", "parent: read"), "--rules", write("mine.toml", f'extends = "{base}"\n{change}')
    assert said in cowcheck("run", *files, "--kernel", "7.3", exits=2, PATH="").stderr


def test_an_inherited_option_is_refused_only_if_the_scenario_can_ask_it():
    def features(steps):
        return scenario.parse(steps, "x").features

    rules.load(variant(), [features("memory thp\nparent: mprotect")])
    with pytest.raises(BadInput, match="gup_follows_hints"):
        rules.load(variant(), [features("memory thp\nparent: numa")])


def test_a_rule_in_other_words_is_the_same_rule():
    reworded = variant("linux-7.3", split_on_reclaim="!(in_swapcache || !partly_mapped)")
    assert rules.load(reworded, [reworded.features]).as_run == reworded


@pytest.mark.parametrize("flags", [["--kernel", "6.12"], ["--kernel", "host"], []])
def test_rules_need_the_kernel_with_the_hooks(write, flags):
    said = cowcheck("run", write("a.cow", "parent: read"), "--rules", "relcop", *flags, exits=2).stderr
    assert ("--kernel 7.3" if flags else "choose a kernel") in said


@pytest.mark.needs("java")
@pytest.mark.parametrize(
    ("design", "flags"),
    [
        (UNSAFE, ["--kernel", "7.3", "--rules"]),
        ('extends = "precopy-listing"\nfeatures = []', ["--design"]),
    ],
    ids=["on a kernel", "on the design"],
)
def test_a_counterexample_ends_with_the_command_that_replays_it(write, design, flags):
    write("my design.toml", design)
    last = cowcheck("check", "my design.toml", exits=1).stdout.splitlines()[-1]
    program, command, path, *rest = shlex.split(last.partition(": ")[2])
    assert (program, command, rest) == ("cowcheck", "run", [*flags, "my design.toml"])
    cowcheck("run", path, "--design", "my design.toml", exits=1)
