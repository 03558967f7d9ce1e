"""check, show, export, list and doctor, as a user runs them."""

import json
import subprocess
from pathlib import Path

import pytest
from support import ROOT, SAFE, UNSAFE, answer, answers, cowcheck

from cowcheck.engines.tla import install
from cowcheck.questions import design as designs

pytestmark = [pytest.mark.quick, pytest.mark.needs("java")]


def test_a_violation_is_told_in_kernel_words_and_saved(write):
    write("mine.toml", UNSAFE)
    shown = cowcheck("check", "mine.toml", exits=1).stdout
    for words in (
        "forks child",
        "share_on_fork says yes",
        "cop is broken",
        "wrong COW-sharing",
        "way to harm",
    ):
        assert words in shown
    [trace], [script] = (list(Path("cowcheck-out").glob(pattern)) for pattern in ("*.itf.json", "*.cow"))
    assert json.loads(trace.read_text())["#meta"]["format"] == "ITF"
    assert cowcheck("show", trace).stdout.partition("\n")[2] in shown
    assert answers("run", script, "--design", "mine.toml", exits=1)[0]["verdict"] == "violated"
    assert answers("run", script, "--design", "relcop")[0]["verdict"] == "holds"


def test_holds_comes_with_what_it_rests_on(write):
    result = answer("check", write("mine.toml", SAFE), "--procs", "2")
    assert (result["verdict"], result["violated"], result["trace"]) == ("holds", [], None)
    assert result["bounds"] == {"procs": 2, "pages": 1, "pins": 1}
    assert result["states"] > 10
    assert result["proof"] == "proved"
    assert result["witnesses"]["pinned"] and not result["witnesses"]["merged"]
    assert all(word in " ".join(result["caveats"]) for word in ("may_go_stale", "atomic", "not explored"))


def test_a_design_that_never_shares_is_told_so(write):
    shown = cowcheck("check", write("x.toml", SAFE + "[rules]\nshare_on_fork = false"), "--procs", "2").stdout
    assert "never shares" in shown


def test_a_search_that_runs_out_of_frames_has_no_answer(write):
    design = write("x.toml", 'extends = "precopy-listing"\nfeatures = []')
    result = answer("check", design, "--pages", "2", "--property", "inv1", exits=3)
    assert result["verdict"] == "inconclusive"
    assert "out of frames" in result["reason"]


def test_names_and_descriptions_stay_text(write):
    design = write('[red]x" ==== $(y).toml', 'description = "*) ==== \\u001b[2J"\n' + UNSAFE)
    assert '[red]x" ==== $(y): violated' in cowcheck("check", design, "--property", "cop", exits=1).stdout
    assert "\x1b" not in cowcheck("show", design).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check relcob", "did you mean 'relcop'"),
        ("chek relcop", "did you mean 'check'"),
        ("check relcop --property isolaton", "did you mean 'isolation'"),
        ("check relcop --procs 1000", "procs must be from 1 to 8"),
        ("check relcop --timeout nan", "more than 0"),
        ("check relcop --engine apalach", "did you mean 'apalache'"),
        ("show broken.json", "broken.json:1"),
        ("run x.cow", "say where to play"),
        ("run x.cow --kernel 6.2", "unknown kernel"),
        ("run x.cow --kernel 6.1 --configure", "go with --kernel host"),
        ("run x.cow --design lelantus", "kernel designs"),
        ("diff relcop lelantus", "cannot compare"),
        ("report --runs broken.json", "broken.json:1"),
        ("check relcop --procs x", "not a valid integer"),
        ("prove", "Missing argument"),
        ("prove relcop --nonsense", "No such option"),
        ("suite --shard 3/2", "--shard must be"),
    ],
)
def test_bad_input_exits_2(write, arguments, cause):
    write("broken.json", '{"states": 1}')
    write("x.cow", "parent: read")
    done = cowcheck(*arguments.split(), "--json", exits=2)
    assert cause in done.stderr
    assert cause in json.loads(done.stdout)["error"]


@pytest.mark.parametrize("name", ["linux-6.12", "cowlight"])
def test_what_show_prints_is_the_same_design(write, name):
    assert designs.load(write(f"{name}.toml", cowcheck("show", name).stdout)) == designs.load(name)


def test_the_committed_export_is_current(write):
    for file in map(Path, answer("export", "relcop")["files"]):
        assert file.read_text() == (ROOT / "specs/tla" / file.name).read_text(), "run `make export`"


@pytest.mark.parametrize(("text", "code"), [(SAFE, 0), (UNSAFE, 12)], ids=["safe", "unsafe"])
def test_plain_tlc_runs_an_export(write, tmp_path, text, code):
    cowcheck("export", write("mine.toml", text), "--out", "tla")
    command = ["java", f"-Duser.home={tmp_path}", "-cp", install.jar(), "tlc2.TLC", "MC_mine"]
    assert subprocess.run(command, cwd="tla", capture_output=True, timeout=300).returncode == code


def test_list_has_what_ships():
    assert {"relcop", "linux-6.12", "lelantus"} <= {row["name"] for row in answer("list")["designs"]}


def test_missing_tools_say_how_to_install_them(tmp_path):
    bare = {"PATH": str(tmp_path), "JAVA_HOME": "", "COWCHECK_APALACHE": ""}
    tools = answer("doctor", exits=3, **bare)["tools"]
    assert "apt install default-jre-headless" in tools["java"]["detail"]
    assert "apalache/releases" in tools["apalache"]["detail"]
    unbuilt = bare | {"COWCHECK_CACHE": str(tmp_path / "cache")}
    assert answer("check", "relcop", exits=3, **unbuilt)["verdict"] == "inconclusive"
    assert answer("prove", "relcop", **bare)["verdict"] == "proved"
    assert answer("doctor")["tools"]["tlc"]["found"]
