"""The compiler and its runtime by themselves: what they refuse, and that no limit ends as a pass."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from engine.comparing import SEARCHES, by_program
from support import ROOT, TIMEOUT, variant

from cowcheck.core.rules import parse
from cowcheck.engines.compiled import build, run
from cowcheck.engines.compiled.program import translate
from cowcheck.engines.compiled.target import Target
from cowcheck.engines.compiled.tree import Refused
from cowcheck.host.paths import MODELS
from cowcheck.systems.cow import programs, scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.needs("java", "c++"), pytest.mark.xdist_group("compiler")]

TEXT = Path(__file__).with_name("Small.tla").read_text()
SMALL = Target("Small", {"Small.tla": TEXT})


@pytest.fixture(scope="module")
def xml(tmp_path_factory):
    return build.exported(SMALL, tmp_path_factory.mktemp("small"), TIMEOUT)


@pytest.mark.parametrize(
    ("step", "at", "cause"),
    [
        ("Recursion", "Sum(n)", "the recursive definition of Sum"),
        ("Enabling", "Enabling", "the operator ENABLED"),
        ("Joining", "Joining", "the operator \\o"),
        ("Mixing", "Mixing", "values of two types"),
        ("Guessing", "Guessing", "Untyped without an annotation"),
        ("Priming", "Priming", "under a prime"),
        ("Unbounded", "Unbounded", "without a set"),
    ],
)
def test_what_is_outside_the_subset_is_refused_by_name_and_line(xml, step, at, cause):
    line = next(number for number, text in enumerate(TEXT.splitlines(), 1) if text.startswith(at))
    with pytest.raises(Refused) as refusal:
        translate(replace(SMALL, replaced={"Following": step}), xml)
    assert str(refusal.value).startswith(f"Small.tla:{line}: ") and cause in str(refusal.value)


def count(limit, mischief="none", allows="true", timeout=TIMEOUT, **settings):
    given = {"Limit": limit, "Mischief": mischief, "Allows": {"step": parse(allows, ["size"])}}
    inputs = {name: run.encoded(value) for name, value in given.items()}
    return run.run(build.executable(SMALL, TIMEOUT), inputs, run.Settings(**settings), timeout=timeout)


def test_it_counts_states_and_finds_a_shortest_run():
    assert (count(100).finished, count(100).states) == (True, 102)
    assert count(100, allows="size - 1 < +9 ? 1 : -0").states == 12
    [found] = (ending := count(8)).findings
    assert (ending.finished, found.names, found.details, len(found.trace)) == (False, ["seven"], -7, 5)
    assert count(8, most_steps=3).findings == []


@pytest.mark.parametrize(
    ("mischief", "why"),
    [
        ("index", "outside its domain at Small.tla:"),
        ("member", "outside 0 to 63"),
        ("choice", "nothing to choose at Small.tla:"),
        ("open", "no value yet at notes"),
        ("other", "no case applies"),
    ],
)
def test_an_error_or_a_full_set_is_no_answer(mischief, why):
    ending = count(100, mischief)
    assert not ending.finished and why in ending.failure


@pytest.mark.parametrize("program", ["true", "echo"])
def test_so_is_a_program_that_does_not_say_that_it_finished(program):
    ending = run.run(Path(shutil.which(program)), {}, run.Settings(), timeout=TIMEOUT)
    assert not ending.finished and "before it finished" in ending.failure


def test_so_is_the_end_of_memory_or_time(monkeypatch):
    late = count(2_000_000_000, timeout=0.3)
    assert not late.finished and "out of time" in late.failure
    monkeypatch.setenv("COWCHECK_HEAP", "2m")
    full = count(2_000_000_000)
    assert not full.finished and "out of memory" in full.failure and full.states > 10_000


@pytest.mark.parametrize(
    "script",
    ["exit 0", "kill -9 $$", """echo '{"finished":{"states":1,"depth":1}}'; exit 1""", "echo '{\"finis'"],
    ids=["silent", "killed", "failed at the end", "cut off"],
)
def test_so_is_a_program_that_does_not_end_well(write, script):
    (program := write("program", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    ending = run.run(program, {}, run.Settings(), timeout=TIMEOUT)
    assert not ending.finished and ending.failure


def sanitized(program, kinds):
    flags = [*build.FLAGS, "-O0", f"-fsanitize={kinds}", "-fno-sanitize-recover=all"]
    return build.executable(program, TIMEOUT, flags=flags)


@pytest.mark.full
@pytest.mark.parametrize("kinds", ["address,undefined", "thread"])
def test_the_sanitizers_find_nothing_in_the_search(engine, kinds):
    checked = sanitized(programs.search(), kinds)
    for name in SEARCHES if "address" in kinds else ["lazy freeing"]:
        assert by_program(checked, name, workers=2) == by_program(engine, name)


@pytest.mark.full
def test_nor_in_the_scenarios(monkeypatch):
    scenarios, design = scenario.load_all([MODELS / "scenarios"]), variant("linux-7.3")
    usual = [each.reads for each in play(design, scenarios)]
    monkeypatch.setattr(programs, "find", lambda program, *_: sanitized(program, "address,undefined"))
    assert [each.reads for each in play(design, scenarios)] == usual


@pytest.mark.full
@pytest.mark.needs("clang-tidy")
def test_the_linter_finds_nothing_in_the_runtime(xml, tmp_path):
    (tmp_path / "model.hpp").write_text(translate(SMALL, xml))
    options = ["-std=c++17", "-Wall", *build.options(SMALL, tmp_path)]
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", build.RUNTIME / "main.cpp"]
    done = subprocess.run([*command, "--", *options], capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stdout
