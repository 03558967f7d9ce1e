"""A design's Python file runs only if the user says so."""

from pathlib import Path

import pytest
from support import answer, cowcheck

import cowcheck as api
from cowcheck.questions import design as designs
from cowcheck.questions import verify

TELLTALE = """from cowcheck.hardware import *
open("ran", "w").close()
PROPERTIES = {"calm": "all is well"}
class Calm(CounterBlock):
    alarm = Scalar(BOOL)
    def properties(self):
        self.ensure("calm", ~self.alarm, "it rings")
    def invariant(self):
        return {"quiet": ~self.alarm}
"""
CLAIM = '[[claim]]\nname = "{}"\nprove = "{}"\nexpect = "proved"\n'


@pytest.fixture(autouse=True)
def files(write):
    write("ideas/idea.py", TELLTALE)
    write("ideas/base.toml", 'extends = "lelantus"\nproperties = ["layout"]\n')
    write("ideas/idea.toml", 'extends = "base.toml"\nextension = "idea.py"\n')
    write("heir.toml", 'extends = "ideas/idea.toml"\n')
    write("claims/c.toml", CLAIM.format("a", "relcop") + CLAIM.format("b", "../heir.toml") + "deep = true\n")
    write("x.cow", "parent: read\n")


@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} heir.toml" for command in ("check", "prove", "mutate", "report", "export", "writes")),
        "diff lelantus heir.toml",
        "diff heir.toml lelantus",
        "suite claims",
        "suite b --deep --claims claims/c.toml",
        "run x.cow --design heir.toml",
        "run x.cow --kernel 7.3 --rules heir.toml",
        "conform --kernel 6.12 --design heir.toml",
        "conform --kernel 7.3 --rules heir.toml",
        "measure --kernel 7.3 --rules heir.toml",
    ],
)
def test_a_command_names_the_file_and_the_flag(line):
    error = answer(*line.split(), exits=2)["error"]
    assert all(part in error for part in ("idea.toml:2: ", "ideas/idea.py", "--run-extensions"))
    assert not Path("ran").exists()
    assert "--run-extensions" in cowcheck(line.split()[0], "--help").stdout


@pytest.mark.parametrize("line", ["prove heir.toml", "show heir.toml", "suite b --deep --claims claims"])
def test_with_the_flag_it_runs(line):
    cowcheck(*line.split(), "--run-extensions")
    assert Path("ran").exists()


@pytest.mark.parametrize(
    "call",
    [
        api.load_design,
        api.check,
        api.prove,
        lambda design: api.diff("lelantus", design),
        lambda design: api.run("x.cow", design),
        lambda design: verify.prove(designs.read(design), 60),
    ],
)
def test_python_needs_consent_too(call):
    with pytest.raises(api.BadInput, match=r"idea\.py.*run_extensions=True"):
        call("heir.toml")
    assert not Path("ran").exists()


def test_consent_stays_with_the_design_and_goes_no_further():
    assert api.prove(api.load_design("heir.toml", run_extensions=True)).properties == ["layout", "calm"]
    with pytest.raises(api.BadInput, match="run_extensions"):
        api.prove("heir.toml")


def test_show_prints_the_same_design_without_running_it(write):
    shown, as_json = cowcheck("show", "heir.toml").stdout, answer("show", "heir.toml")
    assert not Path("ran").exists()
    assert as_json == answer("show", "heir.toml", "--run-extensions")
    assert api.load_design(write("shown.toml", shown), run_extensions=True).properties == ("layout", "calm")


@pytest.mark.parametrize("source", ["PROPERTIES = dict(calm='well')", "not Python at all"])
def test_show_keeps_a_listed_property_that_it_cannot_find(write, source):
    write("ideas/idea.py", source)
    write("heir.toml", 'extends = "ideas/idea.toml"\nproperties = ["calm"]\n')
    assert answer("show", "heir.toml")["properties"] == ["calm"]


def test_a_shipped_design_needs_no_consent(monkeypatch):
    ours = designs.shipped() | {"idea": Path("ideas/idea.toml").absolute()}
    monkeypatch.setattr(designs, "shipped", lambda: ours)
    assert "calm" in api.load_design("idea").properties
