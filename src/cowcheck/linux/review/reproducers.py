"""The C program for a harm, tried on the kernel that has it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from cowcheck.core.errors import BadInput
from cowcheck.linux.boot import machine, qemu, tools
from cowcheck.linux.reproducer import writer
from cowcheck.linux.review.playing import HANG
from cowcheck.linux.review.witnesses import PLAYS, Witness
from cowcheck.linux.review.workshop import Build

_SECONDS = 45
_SCRIPT = f"""
echo 8 >/proc/sys/vm/nr_hugepages
echo 0 >/sys/kernel/mm/ksm/sleep_millisecs
echo madvise >/sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled
for play in $(seq {PLAYS}); do /reproducer; [ $? = 1 ] && echo failed && break; done
"""


@dataclass(frozen=True)
class Reproducer:
    # Empty if system calls cannot take the steps.
    text: str
    # Why there is none, or why it may not help.
    remark: str = ""


def of(witness: Witness, having: Build, timeout: float) -> Reproducer:
    scenario = witness.scenario
    try:
        [(_, text)] = writer.write([scenario], timeout)
    except BadInput as refusal:
        return Reproducer("", refusal.cause)
    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        Path(scratch, "reproducer.c").write_text(text)
        command = ["gcc", "-O1", "-static", "-s", "-o", "reproducer", "reproducer.c"]
        tools.call(command, "the reproducer does not compile", cwd=Path(scratch))
        files = {"reproducer": Path(scratch, "reproducer").read_bytes()}
    boot = qemu.boot(having.image, "\n".join([*writer.setup(scenario), _SCRIPT]), files, _SECONDS, quick=True)
    has_hung = boot.timed_out and witness.harm.property == HANG
    if "failed" in boot.output.split() or has_hung or machine.complaint(boot.console):
        return Reproducer(text)
    return Reproducer(text, "the reproducer takes the same steps by system calls, but did not show the harm")
