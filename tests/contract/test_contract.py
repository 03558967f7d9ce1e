"""What the manual of release 65ad2bc documents still works, and so do the files of each release.

The folders hold files that those releases wrote, shipped or had in their manuals. Never edit them.
"""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import support
from click.testing import CliRunner
from support import ROOT, SAFE, SMALLEST, TIMEOUT, UNSAFE, replace_once

import cowcheck
from cowcheck.commands import group
from cowcheck.core.catalogue.options import FORMER

pytestmark = pytest.mark.quick

HERE = Path(__file__).parent
releases = pytest.mark.parametrize("stored", [HERE / "adf6910", HERE / "65ad2bc"], ids=lambda path: path.name)

# A flag that ends in = takes a value.
_SEARCH = "property= procs= pages= pins= lines= steps= turns="
_KERNEL = "kernel= image= build-tree= source= load-module module= configure timeout= json"
_ENDS = "timeout= out= no-cache json"
FLAGS = {
    "check": f"{_SEARCH} engine= except-known workers= no-reduction focus checkpoint= serve= {_ENDS}",
    "prove": "property= except-known timeout= no-cache json",
    "run": f"{_KERNEL} design= rules= trace",
    "suite": f"claims= deep shard= junit= jobs= {_ENDS}",
    "diff": f"{_SEARCH} scenarios= markdown {_ENDS}",
    "mutate": f"{_SEARCH} rule= except-known jobs= {_ENDS}",
    "report": f"{_SEARCH} runs= suite= theorems jobs= {_ENDS}",
    "writes": "out= json",
    "conform": f"{_KERNEL} rules= design= count= seed= out=",
    "measure": f"{_KERNEL} rules= megabytes= out=",
    "selftest": _KERNEL,
    "show": "svg json",
    "list": "json",
    "export": f"{_SEARCH} format= engine= except-known no-reduction out= json",
    "doctor": "json",
    "worker": "workers= timeout=",
}
# Each command line, with its exit code and its keys. Those of a real kernel are in tests/kernel/.
_SMALL = "--procs 2 --pages 1 --pins 1"
ANSWERS = {
    f"check unsafe.toml {_SMALL} --property coherence": (
        1,
        "verdict violated states bounds searches trace scenario proof cached unexercised not_covered doubts",
    ),
    f"check known.toml {_SMALL} --property cop": (1, "known known_violations other"),
    "check expecting.litmus": (1, "expected as_expected"),
    "prove unsafe.toml": (3, "verdict reason obligations proved known unexercised unanswered failed_step"),
    f"diff safe.toml unsafe.toml {_SMALL} --property cop": (
        1,
        "broken fixed known_fixed still_violated unsettled reasons changes proof costs traces",
    ),
    f"mutate safe.toml --rule unshare_on_read_pin {_SMALL} --jobs 1": (
        0,
        "unsafe proved bounded inconclusive known",
    ),
    "run saved.cow --design unsafe.toml": (1, "verdict reads eager copies reuses passed ignored"),
    "suite relcop --claims claims.toml": (0, "passed failed skipped claims"),
    "writes": (0, "curves table plot"),
    "report kernel.itf.json": (0, "report"),
    "export relcop": (0, "files"),
    "export saved.cow --format c": (0, "files"),
    "doctor": (0, "tools"),
    **{f"list {what}": (0, what) for what in ("designs", "properties", "claims", "scenarios")},
}


@pytest.fixture
def folder(write, tmp_path):
    shutil.copytree(HERE / "65ad2bc", tmp_path, dirs_exist_ok=True)
    write("safe.toml", SAFE)
    issue = '[known.x]\nsays = "So it is."\nrule = "share_on_fork"\nanswer = true\nwhen = "pins > 0"'
    write("known.toml", UNSAFE + issue)
    litmus = (tmp_path / "split.litmus").read_text()
    write("expecting.litmus", litmus.replace("C split\n", "C split\n(* Result: Sometimes *)\n"))


def answer(*arguments, exits=0):
    """In this process, since starting another takes longer than most of these commands."""
    done = CliRunner().invoke(group.cowcheck, [*map(str, arguments), "--json"], standalone_mode=False)
    assert done.return_value == exits, done.exception or done.output
    return json.loads(done.stdout)


def is_accepted(name, flag):
    # The whole line is parsed before --help ends the command, and nothing runs.
    written = f"--{flag}1" if flag.endswith("=") else f"--{flag}"
    return CliRunner().invoke(group.cowcheck, [name, "--help", written]).exit_code == 0


def test_every_command_takes_its_flags():
    assert [
        (name, flag) for name in FLAGS for flag in FLAGS[name].split() if not is_accepted(name, flag)
    ] == []
    assert not any(is_accepted("check", flag) for flag in ("no-such-flag", "json=", "procs"))


@pytest.mark.needs("java")
@pytest.mark.parametrize("line", ANSWERS)
def test_an_answer_has_its_exit_code_and_its_keys(folder, line):
    code, keys = ANSWERS[line]
    assert set(keys.split()) <= set(answer(*line.split(), exits=code))


def test_bad_input_has_its_exit_code_and_its_key():
    assert "error" in support.answer("check", "no-such-design", exits=2)


@pytest.mark.needs("java")
def test_the_python_functions_return_what_they_did(folder):
    small = {"properties": ["cop"], "bounds": SMALLEST, "timeout": TIMEOUT, "cache": False}
    found = cowcheck.check("unsafe.toml", except_known=False, **small)
    for returned, names in [
        (cowcheck.load_design("relcop"), "name rules options features properties known"),
        (cowcheck.load_scenario("saved.cow"), "name memory steps"),
        (found, "verdict violated trace reason searches unexercised"),
        (found.trace.steps[0], "actor text"),
        (cowcheck.prove("relcop", properties=["cop"], except_known=True), "verdict reason obligations"),
        (
            cowcheck.diff("safe.toml", "safe.toml", scenarios=[], **small),
            "exit_code broken fixed known_fixed reasons costs",
        ),
        (cowcheck.run("saved.cow", "safe.toml", kernel=None), "verdict violated reads copies reuses passed"),
    ]:
        assert [name for name in names.split() if not hasattr(returned, name)] == []
    with pytest.raises(cowcheck.BadInput) as refused:
        cowcheck.load_design("saved.cow")
    assert refused.value.where.line and refused.value.cause
    assert issubclass(cowcheck.MissingTool, cowcheck.NoAnswer)


def gcc(*arguments, headers=ROOT / "kernel"):
    line = ["gcc", "-Wall", "-Werror", "-I", headers, *arguments]
    return subprocess.run(line, capture_output=True, text=True, timeout=TIMEOUT).stderr


@pytest.mark.needs("gcc")
def test_the_module_s_header_has_the_same_numbers(tmp_path):
    assert gcc("-fsyntax-only", HERE / "module.c") == ""
    replace_once(Path(shutil.copy(ROOT / "kernel/cowcheck.h", tmp_path)), "4096", "4095")
    assert "MAX_HOLDS has changed" in gcc("-fsyntax-only", HERE / "module.c", headers=tmp_path)


@pytest.mark.needs("gcc")
def test_a_user_of_the_aggregators_prints_the_same(tmp_path):
    assert gcc("-o", tmp_path / "user", HERE / "aggregator.c") == ""
    printed = subprocess.check_output(tmp_path / "user", text=True, timeout=TIMEOUT)
    assert printed == (HERE / "aggregator.out").read_text()


@releases
@pytest.mark.parametrize("name", ["unsafe.toml", "shown.toml", "hardware.toml"])
def test_a_stored_design_has_all_that_it_says(stored, name):
    written, design = tomllib.loads((stored / name).read_text()), cowcheck.load_design(stored / name)
    assert (
        written.get("rules", {}).items() <= {name: str(rule) for name, rule in design.rules.items()}.items()
    )
    for option, value in written.get("options", {}).items():
        if option in FORMER:
            rule, *texts = FORMER[option]
            assert str(design.rules[rule]) == texts[value]
        else:
            assert design.options[option] == value
    assert (written.get("features", []), list(written.get("known", {}))) == (
        list(design.features),
        list(design.known),
    )


@releases
@pytest.mark.needs("java")
def test_a_stored_scenario_still_loses_its_write(stored):
    assert cowcheck.run(stored / "saved.cow", stored / "unsafe.toml").violated == ["coherence"]


@releases
def test_stored_claims_are_judged(write, stored):
    assert answer("suite", "relcop", "--claims", stored / "claims.toml")["passed"] == 1


@releases
@pytest.mark.parametrize("kind", ["kernel", "race", "hardware"])
def test_a_stored_trace_opens_whole(stored, kind):
    file = stored / f"{kind}.itf.json"
    saved, shown = json.loads(file.read_text()), answer("show", file)
    assert shown["states"] == saved["states"]
    assert saved["#meta"]["cowcheck"].items() <= shown["#meta"]["cowcheck"].items()


@pytest.mark.needs("java")
def test_a_stored_litmus_test_race_and_extension_open(folder):
    assert answer("check", "split.litmus", exits=1)["violated"] == ["exists"]
    assert answer("check", "Mine.tla")["verdict"] == "holds"
    assert "shallow" in cowcheck.load_design("capped.toml", run_extensions=True).properties
