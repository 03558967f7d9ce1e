"""Boots a kernel in QEMU, with no network, to run one shell script."""

import os
import platform
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cowcheck.core.errors import MissingTool
from cowcheck.host import process
from cowcheck.host.paths import KERNEL, cache_dir
from cowcheck.linux.boot import tools

_QEMU = "qemu-system-x86_64"
_BARE = "-nic none -nodefaults -no-user-config -display none -no-reboot -serial stdio"
# After an interrupt, QEMU 7.2's cmpxchg16b can leave an operand in the flags register, which now and then
# crashes the kernel's slab allocator. Linux does without the instruction if the processor lacks it.
# Without rdrand, each boot waits for entropy.
_EMULATED = "-cpu qemu64,-cx16,+rdrand"
# Migration needs two nodes. Swap is the first disk; the second is slow, so that direct I/O stays in flight.
_HARDWARE = """
    -m {twice}M -smp 2,sockets=2 -serial file:output -initrd initramfs
    -object memory-backend-ram,id=m0,size={node}M -numa node,memdev=m0,cpus=0
    -object memory-backend-ram,id=m1,size={node}M -numa node,memdev=m1,cpus=1
    -drive if=none,id=swap,file=swap,format=raw,cache=unsafe
    -drive if=none,id=slow,file=slow,format=raw,cache=unsafe,throttling.iops-total=10
    -device nvme,serial=cowcheck -device nvme-ns,drive=swap,nsid=1 -device nvme-ns,drive=slow,nsid=2
"""
_COMMAND_LINE = (
    "console=ttyS0 loglevel=5 panic=-1 oops=panic mitigations=off nokaslr no_timer_check tsc=reliable "
    "cryptomgr.notests init_on_alloc=0 transparent_hugepage=madvise proc_mem.force_override=always"
)
# One processor takes half the time to emulate. The page table check would crash where values say more.
# ACPI's routing of interrupts takes a sixth of a boot.
_QUICKLY = " maxcpus=1 page_table_check=off acpi=noirq"
_PROBE_SECONDS = 15
# In the header of an ELF file.
_MACHINE_FIELD, _X86_64 = slice(18, 20), b"\x3e\0"
SWAP_MEGABYTES = 64


@dataclass(frozen=True)
class Boot:
    output: str
    console: str
    timed_out: bool
    kvm: bool

    @property
    def has_started(self) -> bool:
        """Whether the kernel came as far as init.sh."""
        return bool(self.output) or "init has started" in self.console


def boot(
    image: Path,
    script: str,
    files: Mapping[str, bytes],
    timeout: float,
    megabytes: int = 1024,
    quick: bool = False,
    watch: Callable[[str], None] = lambda _: None,
) -> Boot:
    """`files` appear in the guest's root folder. No guest outlives the call.

    `watch` gets the output as it comes, or nothing if none has, and can end the guest by an exception.
    """
    kvm = _kvm_offered() and _kvm_works(image)
    contents = {"init": (KERNEL / "init.sh").read_bytes(), "bin/busybox": busybox(), "job": script.encode()}
    with tempfile.TemporaryDirectory(prefix="cowcheck-guest-") as scratch:
        folder = Path(scratch)
        (folder / "initramfs").write_bytes(_cpio(contents | dict(files)))
        for name, size in {"swap": SWAP_MEGABYTES << 20, "slow": 1 << 20, "output": 0}.items():
            (folder / name).touch()
            os.truncate(folder / name, size)
        hardware = _HARDWARE.format(node=megabytes // 2, twice=megabytes // 2 * 2).split()
        command = [*_command(image, kvm, quick), *hardware]
        with (folder / "output").open(errors="replace") as output:
            try:
                done = process.run(
                    command, timeout=timeout, cwd=folder, meanwhile=lambda: watch(output.read())
                )
                console, timed_out = done.output, False
            except process.TimedOut as late:
                console, timed_out = late.output, True
        return Boot(
            (folder / "output").read_text(errors="replace"), console.replace("\r", ""), timed_out, kvm
        )


def _command(image: Path, kvm: bool, quick: bool = False) -> list[str | Path]:
    processor = "-accel kvm -cpu host" if kvm else f"-accel tcg{',thread=single' * quick} {_EMULATED}"
    return [
        tools.find(_QEMU),
        *f"{_BARE} {processor}".split(),
        "-kernel",
        image.absolute(),
        "-append",
        _COMMAND_LINE + _QUICKLY * quick,
    ]


def _kvm_offered() -> bool:
    if platform.machine() != "x86_64" or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return not {"vmx", "svm"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())


def _kvm_works(image: Path) -> bool:
    """Nested KVM can open and then hang. With no root to mount, a kernel that runs at all soon panics."""
    this_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    answer = cache_dir("kernels") / f"kvm-{this_boot}"
    if not (answer.exists() and answer.read_text() in ("True", "False")):
        try:
            works = (
                "Kernel panic"
                in process.run([*_command(image, True), "-m", "512M"], timeout=_PROBE_SECONDS).output
            )
        except process.TimedOut:
            works = False
        answer.write_text(str(works))
    return answer.read_text() == "True"


def busybox() -> bytes:
    program = Path(tools.find("busybox")).read_bytes()
    if b"/ld-" in program[:4096] or program[_MACHINE_FIELD] != _X86_64:
        raise MissingTool("the guest needs a static busybox for x86-64; on Debian, install busybox-static")
    return program


def _cpio(files: Mapping[str, bytes]) -> bytes:
    """The "newc" format that the kernel unpacks. Every file is executable."""
    folders = sorted({str(parent) for name in files for parent in Path(name).parents} - {"."})
    entries = [(name, 0o40755, b"") for name in folders] + [(name, 0o100755, files[name]) for name in files]
    archive = bytearray()
    for inode, (name, mode, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
        path = name.encode() + b"\0"
        fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
        for part in (b"070701" + b"%08x" * len(fields) % fields + path, data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)
