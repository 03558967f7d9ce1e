"""Where the runner runs: in a guest, or on this machine."""

import hashlib
import os
import platform
import re
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cowcheck.core.errors import BadInput, MissingTool, NoAnswer
from cowcheck.host import process
from cowcheck.host.paths import cache_dir
from cowcheck.linux.boot import build, qemu
from cowcheck.linux.boot.debian import Kernel

# How the kernel starts a report of its own failure.
_COMPLAINT = re.compile(
    r"(?:WARNING: |BUG: |kernel BUG at|Oops|Kernel panic|general protection fault"
    r"|INFO: task .* blocked|rcu: INFO: .* stall).*"
)
WARNING = "WARNING: "
# Linux 7.3 takes a device entry's soft-dirty bit for its write bit there. The module sees the true case.
_FALSE_ALARM = " at remove_migration_pmd+"
_TAIL = 25


def complaint(log: str, but_warnings: bool = False) -> str:
    """The first. A design's rules may make the kernel warn and go on."""
    found = (match[0].strip() for match in _COMPLAINT.finditer(log) if _FALSE_ALARM not in match[0])
    return next((each for each in found if not (but_warnings and each.startswith(WARNING))), "")


@dataclass(frozen=True)
class Session:
    """One start of the runner."""

    lines: list[str]
    release: str
    # emulated, virtualised or hardware
    platform: str
    # Why the run cannot be trusted to its end; empty if it can.
    trouble: str = ""
    # The kernel's log, kept if there was trouble.
    console: Path | None = None
    # Whether a design took the kernel's decisions.
    has_rules: bool = False

    @property
    def emulated(self) -> bool:
        return self.platform == "emulated"

    @property
    def label(self) -> str:
        return f"Linux {self.release} ({self.platform})"

    @property
    def report(self) -> str:
        """The trouble, with the log from the kernel's first complaint or else its end."""
        if not self.console:
            return self.trouble
        log = self.console.read_text().strip().splitlines()
        start = next((number for number, line in enumerate(log) if complaint(line)), max(0, len(log) - _TAIL))
        return "\n".join([f"{self.trouble}; the console log is {self.console}", *log[start : start + _TAIL]])

    def words(self, kind: str) -> list[str]:
        """The rest of each line that starts with the word."""
        return [line.partition(" ")[2] for line in self.lines if line.partition(" ")[0] == kind]

    def require_sound(self) -> None:
        if self.trouble:
            raise NoAnswer(f"{self.label}: {self.report}")


def keep(console: str) -> Path:
    saved = cache_dir("consoles") / f"{hashlib.sha256(console.encode()).hexdigest()[:16]}.log"
    saved.write_text(console)
    return saved


def session(
    output: str, console: str, timed_out: bool, known_emulated: bool = False, has_rules: bool = False
) -> Session:
    """Raises NoAnswer if the runner never started."""
    # A guest that dies can leave half a line.
    lines = output.split("\n")[:-1]
    reasons = [line.removeprefix("error ") for line in lines if line.startswith("error ")]
    if found := complaint(console, has_rules):
        reasons.append(f"the kernel reported: {found}")
    if timed_out:
        reasons.append("the run hung or ran out of time")
    elif not reasons and "finished" not in lines:
        reasons.append("the run stopped early")
    saved = keep(console) if reasons and console.strip() else None
    banner = re.search(r"^kernel (\S+) (\w+)$", output, re.MULTILINE)
    release, where = banner.groups() if banner else ("", "")
    ran = Session(
        lines, release, "emulated" if known_emulated else where, "; ".join(reasons), saved, has_rules
    )
    if not banner:
        raise NoAnswer(f"the runner did not start: {ran.report}\n{output.strip()[-2000:]}".strip())
    return ran


class Machine(ABC):
    @abstractmethod
    def run(self, command: str, argument: str, timeout: float) -> Session:
        """Start the runner once."""

    @abstractmethod
    def play(self, program: str, timeout: float) -> Session:
        """Start it once on a program of scenarios."""

    @abstractmethod
    def direct_io(self, timeout: float) -> Session:
        """Start it on a scratch file or disk."""

    def release(self, timeout: float) -> str:
        return self.play("", timeout).release


@dataclass(frozen=True)
class Guest(Machine):
    kernel: Kernel
    megabytes: int = 1024
    # A design in C, by which the kernel is to decide.
    rules: str = ""

    def shell(self, script: str, timeout: float, files: dict[str, bytes] | None = None) -> qemu.Boot:
        """Run a script that has /runner and /cowcheck.ko at hand."""
        built = [build.runner(), build.module(self.kernel.tree)]
        if self.rules:
            built.append(build.rules_module(self.kernel.tree, self.rules))
            # The runner reads the warnings, and the console is slow.
            script = f"dmesg -n 4; insmod /cowcheck_rules.ko || exit\n{script}"
        contents = {path.name: path.read_bytes() for path in built} | (files or {})
        start = partial(qemu.boot, self.kernel.image, script, contents, timeout, self.megabytes)
        boot = start()
        # Now and then an emulated kernel crashes as it starts, which says nothing of the script.
        return start() if complaint(boot.console) and not boot.has_started else boot

    def run(
        self, command: str, argument: str, timeout: float, files: dict[str, bytes] | None = None
    ) -> Session:
        # The blocked tasks show where a hang is.
        script = (
            f"/runner --load /cowcheck.ko --configure {command} {argument} ||"
            " { dmesg -n 7; echo w >/proc/sysrq-trigger; }"
        )
        boot = self.shell(script, timeout, files)
        return session(
            boot.output, boot.console, boot.timed_out, known_emulated=not boot.kvm, has_rules=bool(self.rules)
        )

    def play(self, program: str, timeout: float) -> Session:
        return self.run("play", "/program", timeout, {"program": program.encode()})

    def direct_io(self, timeout: float) -> Session:
        return self.run("direct-io", "/dev/slow", timeout)

    def release(self, timeout: float) -> str:
        """An image with the usual name saves a boot."""
        named = re.fullmatch(r"vmlinuz-(\d+\.\d+.*)", self.kernel.image.name)
        return named[1] if named else super().release(timeout)


@dataclass(frozen=True)
class Host(Machine):
    """Changes nothing unless told to. The runner undoes what it was allowed to change."""

    load_module: bool = False
    configure: bool = False
    # A build tree, or a module that is already built. By default, the running kernel's own tree.
    tree: Path | None = None
    module: Path | None = None

    def _flags(self) -> list[str | Path]:
        if platform.system() != "Linux" or platform.machine() != "x86_64":
            raise MissingTool("--kernel host needs Linux on x86-64")
        if os.geteuid():
            raise BadInput("--kernel host needs root")
        if not self.load_module and not Path("/dev/cowcheck").exists():
            raise MissingTool("the cowcheck module is not loaded; --load-module loads it for this run only")
        flags: list[str | Path] = ["--configure"] if self.configure else []
        if self.load_module:
            tree = self.tree or Path("/lib/modules", platform.release(), "build")
            if not (self.tree or self.module or tree.exists()):
                raise MissingTool(f"{tree} is missing; install this kernel's headers, or give --build-tree")
            flags += ["--load", self.module or build.module(tree)]
        return flags

    def run(self, command: str, argument: str, timeout: float) -> Session:
        flags = self._flags()
        log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.lseek(log, 0, os.SEEK_END)
            try:
                output, timed_out = (
                    process.run([build.runner(), *flags, command, argument], timeout=timeout).output,
                    False,
                )
            except process.TimedOut as late:
                output, timed_out = late.output, True
            return session(output, _drain(log), timed_out)
        finally:
            os.close(log)

    def play(self, program: str, timeout: float) -> Session:
        with tempfile.NamedTemporaryFile("w", prefix="cowcheck-") as file:
            file.write(program)
            file.flush()
            return self.run("play", file.name, timeout)

    def direct_io(self, timeout: float) -> Session:
        # Not in /tmp, which may be in memory.
        with tempfile.NamedTemporaryFile(dir=cache_dir("kernels")) as file:
            return self.run("direct-io", file.name, timeout)


def _drain(log: int) -> str:
    records = []
    while True:
        try:
            records.append(os.read(log, 8192).decode(errors="replace").partition(";")[2])
        except BrokenPipeError:
            records.append("(older messages were overwritten)\n")
        except BlockingIOError:
            return "".join(records)
