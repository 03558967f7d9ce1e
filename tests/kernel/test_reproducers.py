"""Scenarios as stand-alone C programs. They are only compiled here, and run in a guest."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
from support import TIMEOUT, answer, cowcheck

from cowcheck.core.errors import BadInput
from cowcheck.host.paths import MODELS
from cowcheck.linux.conform.replay import replay
from cowcheck.linux.reproducer import writer
from cowcheck.systems.cow import scenario

pytestmark = [
    pytest.mark.needs("gcc", "java"),
    pytest.mark.xdist_group("qemu"),
    pytest.mark.usefixtures("write"),
]
in_guest = pytest.mark.needs("qemu-system-x86_64", "busybox")
# The steps that no shipped scenario has.
FURTHER = Path(__file__).with_name("further")


def compiled(name, text):
    Path(name).write_text(text)
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-static", "-s"]
    subprocess.run(["gcc", *flags, "-o", "program", name], check=True)
    return Path("program").read_bytes()


@cache
def exported(folder):
    scenarios = [each for each in scenario.load_all([folder]) if not writer.obstacle(each)]
    return scenarios, [compiled(*file) for file in writer.write(scenarios, TIMEOUT)]


def run(guest, programs, setting="echo 8 >/proc/sys/vm/nr_hugepages"):
    """The lines of TAP and the exit code of each."""
    files = {f"program{number}": program for number, program in enumerate(programs)}
    script = "; ".join([setting, *(f"/{name}; echo exit $?" for name in files)])
    outputs = re.findall(r"(.*?)^exit (\d+)\n", guest.shell(script, TIMEOUT, files).output, re.M | re.S)
    return [(output.splitlines(), int(code)) for output, code in outputs]


@in_guest
@pytest.mark.parametrize("folder", [MODELS / "scenarios", FURTHER], ids=["shipped", "further"])
@pytest.mark.parametrize("version", ["7.3", pytest.param("6.12", marks=pytest.mark.deep)])
def test_a_reproducer_reads_what_the_runner_reads(guest, version, folder):
    scenarios, programs = exported(folder)
    replays = replay(guest, scenarios, None, TIMEOUT)[1]
    assert len(scenarios) >= (20 if folder != FURTHER else len(list(FURTHER.iterdir())))
    for played, (lines, code) in zip(replays, run(guest, programs), strict=True):
        if "no test device" in str(played.transcript.observations):
            assert (code, version) == (4, "6.12")
            continue
        tests = [line for line in lines if re.match(r"(not )?ok \d+ ", line)]
        reads = [int(value) for line in tests for value in re.findall(r": read.* -> (\d+)", line)]
        assert (reads, code) == (played.reads, int(bool(played.violated))), (played.scenario.name, lines)
        assert lines[:2] == ["TAP version 13", f"1..{len(tests)}"]


@in_guest
@pytest.mark.parametrize("version", ["6.12"])
def test_it_skips_what_the_machine_lacks_and_fails_on_a_finding(guest, write):
    files = (
        write("huge.cow", "memory hugetlb\nparent: read"),
        MODELS / "scenarios/findings/dropped-mark.cow",
    )
    written = [Path(answer("export", file, "--format", "c")["files"][0]) for file in files]
    (skipped, skip), (failed, failure) = run(
        guest, [compiled("a.c", each.read_text()) for each in written], "true"
    )
    assert (skip, failure) == (4, 1)
    assert skipped[-1].startswith("ok 1 # SKIP memory hugetlb: map(0, HUGE, PRIVATE_ANON | MAP_HUGETLB")
    assert "not ok 2 line 6: parent: write 2 -> stored, and nobody noticed" in failed


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ("parent: wrprotect", "no system call does just that"),
        ("parent: mirror ro as guest", "no system call does just that"),
        ("parent: write 1 with contended", "no system call makes the noise"),
        ("parent: pin ro longterm as r", "long-term pin"),
        ("parent: get rw as r\nr: write 1", "later writes through it"),
        ("parent: migrate start\nparent: read", "cannot be paused"),
        ("parent: swapout", "has another mapping"),
    ],
)
def test_a_step_that_no_system_call_takes_is_refused_by_its_line(write, steps, why):
    said = cowcheck(
        "export", write("a.cow", f"parent: fork child\n\n{steps}"), "--format", "c", exits=2
    ).stderr
    assert "a.cow:3: " in said
    assert why in " ".join(said.split())
    assert not Path("cowcheck-out").exists()


@pytest.mark.parametrize(
    "arguments", [["relcop", "--format", "c"], ["a.cow"], ["a.cow", "--format", "c", "--procs", "2"]]
)
def test_flags_that_do_not_go_together_are_refused(write, arguments):
    write("a.cow", "parent: read")
    assert "--format c" in cowcheck("export", *arguments, exits=2).stderr


def test_names_stay_text():
    steps = "parent: fork a-b\nparent: fork a.b\nparent: fork é\né: get ro as a_b\na.b: read\na_b: read"
    [(name, text)] = writer.write([scenario.parse(steps, 'x*/ "\n#error.cow')], TIMEOUT)
    assert re.fullmatch(r"\w+\.c", name)
    assert compiled(name, text)


def test_a_reference_cannot_be_read_past_its_page():
    steps = "parent: get ro as r\n" + "r: read\n" * 251
    with pytest.raises(BadInput, match=r"x:252: .* 250 times"):
        writer.write([scenario.parse(steps, "x")], TIMEOUT)
