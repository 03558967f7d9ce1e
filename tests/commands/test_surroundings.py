"""Closed pipes, full disks, narrow encodings, and folders that cannot be written."""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import COMMAND, SAFE, TIMEOUT, UNSAFE, answer, cowcheck

from cowcheck.host import paths
from cowcheck.questions import design as designs

PROOFS = "".join(f'[[claim]]\nname = "{name}"\nprove = "relcop"\nexpect = "proved"\n' for name in "abc")
SEARCH = '[[claim]]\nname = "a"\ncheck = "x.toml"\nproperties = ["cop"]\nexpect = "holds"\n'


def into_closed_pipe(arguments, *streams):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        redirected = {"stderr": subprocess.PIPE} | dict.fromkeys(streams, pipe)
        return subprocess.run([*COMMAND, *arguments.split()], **redirected, timeout=TIMEOUT)


@pytest.mark.parametrize(
    "arguments", ["prove relcop", "prove relcop --json", "list", "--help", "suite c.toml"]
)
def test_a_closed_pipe_is_no_violation(write, arguments):
    write("c.toml", PROOFS)
    done = into_closed_pipe(arguments, "stdout")
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    "arguments", ["prove relcop", "prove relcop --json", "list", "--help", "suite c.toml"]
)
def test_a_full_output_gets_one_line_and_no_verdict(write, arguments):
    write("c.toml", PROOFS)
    with Path("/dev/full").open("wb") as full:
        command = [*COMMAND, *arguments.split()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=TIMEOUT)
    assert done.returncode == 3
    assert done.stderr == b"error: cannot write to standard output: No space left on device\n"


def test_a_full_stream_for_errors_keeps_the_exit_code():
    with Path("/dev/full").open("wb") as full:
        assert subprocess.run([*COMMAND, "prove", "relcob"], stderr=full, timeout=TIMEOUT).returncode == 2


def test_a_closed_pipe_for_errors_keeps_the_exit_code():
    assert into_closed_pipe("prove relcob", "stdout", "stderr").returncode == 2


def test_junit_is_written_whole_despite_a_closed_pipe(write):
    write("c.toml", PROOFS)
    assert into_closed_pipe("suite c.toml --jobs 1 --junit out.xml", "stdout").returncode == 141
    assert [case.get("name") for case in ElementTree.parse("out.xml").iter("testcase")] == ["a", "b", "c"]


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_show_prints_the_same_design_in_any_encoding(write, encoding):
    design = write("a/é→.toml", 'description = "Goë → \\\\é 🐄"\n' + SAFE)
    env = os.environ | {"PYTHONIOENCODING": encoding}
    shown = subprocess.check_output([*COMMAND, "show", design], env=env, timeout=TIMEOUT)
    assert designs.load(write("b/é→.toml", shown)) == designs.load(design)


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_markdown_prints_in_any_encoding(write, encoding):
    design = write("é→.toml", 'extends = "cowlight"')
    command = [*COMMAND, "diff", "cowlight", design, "--markdown"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding}, timeout=TIMEOUT)
    assert shown.startswith(b"### cowcheck: cowlight")


@pytest.mark.needs("java")
def test_a_verdict_outlives_a_folder_that_cannot_be_written(write):
    out = write("x.toml", UNSAFE) / "out"
    done = cowcheck("check", "x.toml", "--property", "cop", "--out", out, "--json", exits=1)
    assert (json.loads(done.stdout)["verdict"], json.loads(done.stdout)["trace"]) == ("violated", None)
    assert f"warning: {out}: the trace was not saved" in done.stderr
    done = cowcheck("suite", write("c.toml", SEARCH), "--out", out, exits=1)
    assert "1 failed" in done.stdout
    assert "the trace was not saved" in done.stderr


@pytest.mark.needs("java")
def test_a_home_that_cannot_be_written_gets_advice(write):
    unset = dict.fromkeys(("COWCHECK_CACHE", "COWCHECK_NO_CACHE", "XDG_CACHE_HOME", "TLA2TOOLS_JAR"), "")
    env = unset | {"HOME": str(write("x.toml", SAFE) / "home")}
    write("x.cow", "parent: read")
    write("c.toml", SEARCH)
    assert answer("prove", "relcop", **env)["verdict"] == "proved"
    for command in ("check relcop", "run x.cow --design relcop", "suite c.toml", "doctor"):
        assert "set COWCHECK_CACHE" in answer(*command.split(), exits=3, **env)["error"]


def test_only_an_error_in_the_cache_gets_that_advice():
    inside = PermissionError(13, "Permission denied", str(paths.cache_dir("kernels") / "6.1.lock"))
    assert "set COWCHECK_CACHE" in paths.explain(inside)
    outside = PermissionError(13, "Permission denied", "elsewhere")
    assert paths.explain(outside) == str(outside)
