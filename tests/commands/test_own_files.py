"""No command replaces a file that the user wrote or edited. Each replaces its own earlier output."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, SAFE, TIMEOUT, UNSAFE, answer, cowcheck

from cowcheck.core.errors import BadInput
from cowcheck.engines.tla.checkpoint import Checkpoint
from cowcheck.host import outfile

CLAIM = '[[claim]]\nname = "{}"\nprove = "x.toml"\nexpect = "proved"\n'
# A command, and a file that it writes.
WRITERS = {
    "export x.toml --out out": "out/MC_x.tla",
    "suite c.toml --junit out/c.xml": "out/c.xml",
    "report x.toml --out out": "out/report.html",
}


@pytest.fixture(autouse=True)
def inputs(write):
    write("x.toml", SAFE)
    write("c.toml", CLAIM.format("first"))


@pytest.mark.parametrize(("line", "name"), WRITERS.items())
def test_output_is_replaced_until_it_is_edited(write, line, name):
    cowcheck(*line.split())
    first = Path(name).read_text()
    write("x.toml", 'description = "other"\n' + SAFE + '[rules]\nshare_on_fork = "false"\n')
    write("c.toml", CLAIM.format("second"))
    cowcheck(*line.split())
    assert Path(name).read_text() != first

    edited = write(name, Path(name).read_text() + "mine").read_text()
    assert f"{name}: this file is yours" in cowcheck(*line.split(), exits=2).stderr
    assert Path(name).read_text() == edited


@pytest.mark.parametrize("target", ["c.toml", "x.toml", "link.xml"])
def test_an_input_is_kept_and_nothing_is_checked(target):
    Path("link.xml").symlink_to("c.toml")
    assert cowcheck("suite", "c.toml", "--junit", target, exits=2).stdout == ""
    assert (Path("c.toml").read_text(), Path("x.toml").read_text()) == (CLAIM.format("first"), SAFE)


def test_an_export_that_is_refused_writes_nothing(write):
    mine = write("out/MC_x.cfg", "mine")
    cowcheck("export", "x.toml", "--out", "out", exits=2)
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


@pytest.mark.needs("java")
def test_an_edited_scenario_is_kept_and_the_verdict_is_still_given(write):
    question = ("check", write("x.toml", UNSAFE), "--property", "cop")
    first = answer(*question, exits=1)
    assert answer(*question, exits=1)["scenario"] == first["scenario"]
    found = Path(first["scenario"]).read_text()
    mine = write(first["scenario"], found + "parent: read\n")
    assert Path(answer(*question, exits=1)["scenario"]).read_text() == found != mine.read_text()


def test_counts_go_beside_an_edited_table(write):
    mine = write("cowcheck-out/lelantus-writes.csv", "mine")
    assert Path(answer("writes")["table"]).name == "lelantus-writes-2.csv"
    assert mine.read_text() == "mine"


def test_a_file_of_the_user_does_not_become_ours_by_being_the_same(write):
    mine = write("Race.tla", "same")
    outfile.write(mine, "same")
    with pytest.raises(BadInput, match="is yours"):
        outfile.write(mine, "other")


def test_a_copied_folder_is_still_ours_and_a_renamed_file_is_not():
    outfile.write(Path("a/x"), "one")
    shutil.copytree("a", "b")
    assert outfile.write(Path("b/x"), "two").read_text() == "two"
    with pytest.raises(BadInput, match="is yours"):
        outfile.write(Path("a/x").rename("a/kept"), "two")


def test_a_log_that_standard_output_goes_to_is_kept(write):
    log = write("log", "earlier\n")
    with log.open("a") as output:
        command = [*COMMAND, "suite", "c.toml", "--junit", "/dev/stdout"]
        subprocess.run(command, stdout=output, check=True, timeout=TIMEOUT)
    assert log.read_text().startswith("earlier\npassed") and "<testsuites>" in log.read_text()


def test_a_discarded_checkpoint_takes_only_its_own_files(write):
    mine, states = write("saved/notes/mine", "mine"), write("saved/26-01-02-03-04-05.678/0", "states")
    Checkpoint(Path("saved"))
    assert (mine.exists(), states.parent.exists()) == (True, False)
