"""Builds a program once, into the cache."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from cowcheck.core.errors import MissingTool, NoAnswer
from cowcheck.engines.compiled.target import Target
from cowcheck.engines.tla import tlc
from cowcheck.host import locks, process, seal
from cowcheck.host.paths import cache_dir

RUNTIME = Path(__file__).with_name("runtime")
# Wide loads of a record that has just been changed byte by byte would stall the processor.
_TUNING = (
    "-O2",
    "-fno-tree-vectorize",
    "-fno-pie",
    "-no-pie",
    *(["-mpopcnt"] * (os.uname().machine == "x86_64")),
)
# A specification is many small operators in one unit, so gcc's budget for inlining would soon be spent.
_INLINING = ("--param=inline-unit-growth=300", "--param=max-inline-insns-auto=60")
FLAGS = ("-std=c++17", "-pthread", "-fno-rtti", *_TUNING, *_INLINING)


def compiler() -> str:
    if found := shutil.which(os.environ.get("CXX") or "c++"):
        return found
    raise MissingTool("there is no C++ compiler; on Debian or Ubuntu, install one with: sudo apt install g++")


@cache
def own_code() -> str:
    files = [*RUNTIME.parent.glob("*.py"), *RUNTIME.iterdir()]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def executable(
    program: Target,
    timeout: float,
    progress: Callable[[str], None] = lambda _: None,
    flags: Sequence[str] = FLAGS,
) -> Path:
    """Its name has a hash of all that it is made from."""
    deadline, made_from = time.monotonic() + timeout, repr((own_code(), program, flags, os.uname().machine))
    target = cache_dir("compiled") / f"{program.module}-{hashlib.sha256(made_from.encode()).hexdigest()[:24]}"
    if seal.intact(target):
        return target
    cxx = compiler()
    try:
        with locks.beside(target, timeout=max(timeout, 0)):
            if not seal.intact(target):
                progress(f"compiling {program.module}.tla, once; that takes about half a minute")
                _build(program, target, [cxx, *flags], deadline)
    except (TimeoutError, process.TimedOut):
        raise process.TimedOut("the one-time build of the engine", "") from None
    return target


def exported(program: Target, folder: Path, timeout: float) -> str:
    """SANY's XML."""
    tlc.populate(folder, program.files)
    command = [
        *tlc.java_command(folder, brief=True),
        "tla2sany.xml.XMLExporter",
        "-o",
        f"{program.module}.tla",
    ]
    done = process.run(command, timeout=timeout, cwd=folder)
    said, start, xml = done.output.partition("<?xml")
    if done.code or not xml or "error" in said.lower():
        raise NoAnswer(f"SANY could not read {program.module}.tla:\n{said[-2000:]}")
    return start + xml


def options(program: Target, folder: Path) -> list[str]:
    """For a compiler of RUNTIME's main.cpp, with the generated code in the folder."""
    return [f"-I{folder}", f"-I{RUNTIME}", f"-DWIDE={program.is_wide:d}"]


def _linking(cxx: str, timeout: float) -> list[str]:
    """A diff starts a hundred small searches, and each would have to load these libraries."""
    found = process.run([cxx, "-print-file-name=libstdc++.a"], timeout=timeout).output
    return ["-static-libstdc++", "-static-libgcc"] if Path(found.strip()).is_absolute() else []


def _build(program: Target, target: Path, compiling: Sequence[str], deadline: float) -> None:
    # Only here, since every command would else pay for loading the compiler.
    from cowcheck.engines.compiled.program import translate

    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".build-") as scratch:
        folder = Path(scratch)
        xml = exported(program, folder, deadline - time.monotonic())
        (folder / "model.hpp").write_text(translate(program, xml), encoding="utf-8")
        command = [*compiling, *options(program, folder), str(RUNTIME / "main.cpp"), "-o", "program"]
        command += _linking(compiling[0], deadline - time.monotonic())
        built = process.run(command, timeout=deadline - time.monotonic(), cwd=folder, env={"TMPDIR": scratch})
        if built.code:
            raise NoAnswer(f"{compiling[0]} could not compile {program.module}.tla:\n{built.output[:2000]}")
        seal.discard(target)
        (folder / "program").replace(target)
        seal.put(target)
