"""Builds a base once, and then each patch on it.

One tree serves all the patches to a base, under a lock. Each use starts by putting back the base's own source
and objects, so nothing depends on how the use before it ended.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from cowcheck.core.errors import BadInput, MissingTool, NoAnswer
from cowcheck.host import locks, outfile, seal
from cowcheck.host.paths import KERNEL, cache_dir
from cowcheck.linux.boot import build, hooks, qemu, source, tools
from cowcheck.linux.review import consent, kbuild
from cowcheck.linux.review.bases import Base
from cowcheck.linux.review.patches import Change

# The objects in which gcov counts, besides those that a patch changes.
_COUNTED = (
    "mm/%", "arch/x86/mm/fault.o", "arch/x86/mm/pgtable.o", "arch/x86/mm/hugetlbpage.o", "arch/x86/mm/tlb.o",
    "kernel/fork.o", "fs/proc/task_mmu.o", "fs/userfaultfd.o", "fs/hugetlbfs/%",
)  # fmt: skip
# Before it counts, gcc would else optimise away a fifth of the lines.
_EVERY_LINE = "-O2 -fdisable-tree-early_optimizations"
# Linux leans on the optimiser to drop some code. Where that fails, fewer lines can be seen to run.
_NEEDS_OPTIMISER = re.compile("undefined reference|declared with attribute error|impossible constraint")
_IMAGE = "vmlinux"
_UNIT = r"(?!scripts/|tools/)[\w./-]+\.c"
# With these, a build compiles nothing just to put its date into the kernel.
_UNDATED = ("KBUILD_BUILD_TIMESTAMP=0", "KBUILD_BUILD_VERSION=1")
# The tools and the generated headers, which no ordinary C file bears on.
_PREPARED = ("--no-print-directory", "--assume-old=prepare")
# An earlier kernel stays so long after its last use.
_KEPT_SECONDS = 24 * 3600
_NOT_THE_PATCH = re.compile("No space left|Disk quota|Killed|out of memory|Cannot allocate|File size limit")


@dataclass(frozen=True)
class Build:
    """Its folder has the image, gcov's notes on each object, and the addresses of the counters."""

    folder: Path
    module: Path
    # Where the objects were, which is how the kernel names their counts.
    objects: Path
    version: str

    @property
    def image(self) -> Path:
        return self.folder / _IMAGE

    def in_tree(self, path: str) -> str:
        """The name of a source file, from the path that the compiler had for it."""
        return os.path.relpath(self.objects / path, self.objects.with_name("linux"))

    @property
    def live_lines(self) -> dict[str, list[int]]:
        """Of each file that the patch has changed."""
        lines: dict[str, list[int]] = json.loads((self.folder / "live-lines").read_text())
        return lines

    @property
    def counted(self) -> list[str]:
        """Such as mm/memory."""
        return sorted(
            str(each.relative_to(self.folder).with_suffix("")) for each in self.folder.rglob("*.gcno")
        )


def require_tools() -> None:
    for program in ("git", "rsync", "gcov", "gcov-dump", "nm", "strip", "qemu-system-x86_64"):
        tools.find(program)
    source.require_tools()
    if not (target := tools.call(["gcc", "-dumpmachine"], "gcc does not work").strip()).startswith("x86_64"):
        raise MissingTool(f"a guest needs a compiler for x86-64 as `gcc`, and this one is for {target}")
    qemu.busybox()
    build.runner()


@contextmanager
def opened(base: Base, progress: Callable[[str], None]) -> Iterator["Workshop"]:
    folder = cache_dir("reviews").resolve() / base.name
    folder.mkdir(exist_ok=True)
    progress("waiting for any other review of this base")
    with locks.beside(folder):
        yield Workshop(folder, *base.pristine(folder, progress), progress)


class Workshop:
    def __init__(self, folder: Path, pristine: Path, stamp: str, progress: Callable[[str], None]) -> None:
        self.pristine, self.tree, self.objects = pristine, folder / "linux", folder / "objects"
        self._folder, self._progress = folder, progress
        # The files that may differ from the base's. It is written before they are.
        self._written = folder / "written"
        self._config = "".join(file.read_text() for file in (source.CONFIG, KERNEL / "review.config"))
        compiler, fix = tools.call(["gcc", "-v"], "gcc does not work"), hooks.places()[hooks.TEST_DEVICE]
        self._stamp = _digest(stamp, self._config, _COUNTED, _EVERY_LINE, compiler, fix)
        self._version = source.version_of(pristine)

    def base(self) -> Build:
        kept, saved, record = (self._folder / name for name in (self._stamp, "base-objects", "base.stamp"))
        is_current = record.exists() and record.read_text() == self._stamp
        if is_current and self._written.exists():
            for name in self._written.read_text().split():
                self._restore(name)
        else:
            # Until it is back, any file may differ.
            self._written.unlink(missing_ok=True)
            _mirror(self.pristine, self.tree, f"--link-dest={self.pristine}")
        self._restore(hooks.TEST_DEVICE)
        outfile.replace(self._written, "")
        # A patch is built only while there is a record, so without one the objects are some base's.
        if record.exists():
            _mirror(saved, self.objects)
        if not (is_current and seal.intact(kept / _IMAGE)):
            record.unlink(missing_ok=True)
            self._progress(f"building Linux {self._version}, once")
            self.objects.mkdir(exist_ok=True)
            (self.objects / hooks.TEST_DEVICE).with_suffix(".o").unlink(missing_ok=True)
            source.configure(self.tree, self.objects, self._config)
            self._make([_IMAGE, "modules"])
            self._keep(kept, "*.gcno")
            _mirror(self.objects, saved)
            outfile.replace(record, self._stamp)
        return Build(kept, build.module(self.objects, self._stamp), self.objects, self._version)

    def options(self) -> set[str]:
        """Those that are on in the base's configuration. Call this after `base`."""
        return set(re.findall(r"^(\w+)=", (self.objects / ".config").read_text(), re.M))

    def patched(self, base: Build, change: Change) -> Build:
        """Call this once, after `base`. It has the notes on just those objects that may have changed."""
        written = {name: edit for name, edit in change.items() if consent.is_read(name)}
        stamp = _digest(self._stamp, written)
        kept = self._folder / f"patched-{stamp}"
        if not (seal.intact(kept / _IMAGE) and (kept / base.module.parent.name).is_dir()):
            self._write(written)
            self._build(written, base, kept, stamp)
        kept.touch()
        base.folder.touch()
        for earlier in [each.parent for each in self._folder.glob("*/counters")]:
            if earlier.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(earlier)
        return replace(base, folder=kept, module=kept / base.module.parent.name / base.module.name)

    def _restore(self, name: str) -> None:
        file, original = self.tree / name, self.pristine / name
        file.unlink(missing_ok=True)
        if original.is_file():
            file.write_bytes(hooks.mended(name, original.read_bytes()))
            shutil.copystat(original, file)

    def _write(self, change: Change) -> None:
        outfile.replace(self._written, "\n".join(change))
        for name, edit in change.items():
            file, original = self.tree / name, self.pristine / name
            if (original.read_bytes() if original.is_file() else None) != edit.old or file.resolve() != file:
                raise NoAnswer(f"{name} is not as it was when the patch was applied; try again")
            # It is a link to the base's file.
            file.unlink(missing_ok=True)
            if edit.new is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(hooks.mended(name, edit.new))

    def _build(self, change: Change, base: Build, kept: Path, stamp: str) -> None:
        units = [name.removesuffix(".c") for name in change if re.fullmatch(_UNIT, name)]
        only_units = len(units) == len(change) and all(
            (self.objects / f"{each}.o").exists() for each in units
        )
        self._progress("building the patched kernel")
        try:
            if not all(map(consent.is_compiled, change)):
                self._make(["olddefconfig"])
            goals = [*_PREPARED, _IMAGE] if only_units else [_IMAGE, "modules"]
            self._make(goals, [f"{each}.o" for each in units])
        except NoAnswer as failure:
            if _NOT_THE_PATCH.search(str(failure)) or type(failure) is not NoAnswer:
                raise
            raise BadInput(f"the patched kernel does not build:\n{self._messages(str(failure))}") from None
        module = base.module if only_units else build.module(self.objects, stamp)
        self._keep(kept, *([f"{each}.gcno" for each in units] if only_units else ["*.gcno"]))
        live = {
            name: kbuild.live_lines(self.tree / name, self.objects)
            for name in change
            if consent.is_compiled(name)
        }
        (kept / "live-lines").write_text(json.dumps(live))
        shutil.copytree(module.parent, kept / "partial")
        (kept / "partial").rename(kept / base.module.parent.name)

    def _make(self, targets: Sequence[str], counted: Sequence[str] = ()) -> None:
        def with_flags(flags: str) -> None:
            # Kbuild expands these for each object, and still leaves out those that must not be counted.
            values, objects = (
                {"CONFIG_GCOV_PROFILE_ALL": "y", "CFLAGS_KERNEL": flags},
                " ".join([*_COUNTED, *counted]),
            )
            settings = [f"{name}=$(if $(filter {objects},$@),{value})" for name, value in values.items()]
            source.make(
                self.tree, self.objects, self._version, [*settings, *_UNDATED, *targets], self._progress
            )

        try:
            with_flags(_EVERY_LINE)
        except NoAnswer as failure:
            if not _NEEDS_OPTIMISER.search(str(failure)):
                raise
            with_flags("")

    def _messages(self, failure: str) -> str:
        lines = failure.replace(f"{self.tree}/", "").splitlines()[1:]
        return "\n".join(
            line for line in lines if not re.match(r"  [A-Z]{2,}\w* +\S|make(\[\d+\])?: |cc1: note", line)
        )

    def _keep(self, kept: Path, *notes: str) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            (new := Path(scratch, "kept")).mkdir()
            for file in (
                file.relative_to(self.objects) for each in notes for file in self.objects.rglob(each)
            ):
                (new / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.objects / file, new / file)
            symbols = tools.call(["nm", "--print-size", "--numeric-sort", self.objects / _IMAGE], "nm failed")
            (new / "counters").write_text(
                "".join(f"{row}\n" for row in symbols.splitlines() if " __gcov0." in row)
            )
            shutil.copy(self.objects / _IMAGE, new)
            seal.put(new / _IMAGE)
            shutil.rmtree(kept, ignore_errors=True)
            new.rename(kept)


def _mirror(original: Path, copy: Path, *flags: str) -> None:
    exact = ["--archive", "--delete", "--modify-window=-1", *flags]
    tools.call(["rsync", *exact, f"{original}/", copy], f"cannot copy {original}")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
