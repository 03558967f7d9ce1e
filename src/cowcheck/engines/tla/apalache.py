"""One run of Apalache, in a folder of its own. Only its own word that it found no error counts as that."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cowcheck.core import itf
from cowcheck.core.errors import MissingTool
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.messages import Outcome
from cowcheck.host import process

_VIOLATION = 12
# These settings of Z3 about halve the time for the kernel specs.
_TUNING = "--tuning-options=z3.smt.relevancy=0:z3.smt.arith.solver=2"
_TRACE = Path("run") / "violation.itf.json"


def program() -> str:
    named = os.environ.get("COWCHECK_APALACHE")
    if found := shutil.which(named or "apalache-mc"):
        return str(Path(found).absolute())
    missing = (
        f"COWCHECK_APALACHE names {named}, which is no program" if named else "apalache-mc is not on PATH"
    )
    raise MissingTool(
        f"{missing}; unpack a release from https://github.com/apalache-mc/apalache/releases "
        "(0.62 needs Java 21), and put its bin folder on PATH or name bin/apalache-mc in COWCHECK_APALACHE"
    )


def call(
    files: Mapping[str, str],
    arguments: Sequence[str],
    timeout: float,
    on_line: Callable[[str], None] = lambda _: None,
) -> tuple[process.Finished, str]:
    """What Apalache printed, and the counterexample that it wrote, if any."""
    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        folder = Path(scratch)
        tlc.populate(folder, files)
        env = {
            "JVM_ARGS": f"-Xmx{tlc.heap_mib()}m -Xss16m -XX:-UsePerfData -Duser.home={folder}",
            "TMPDIR": scratch,
        }
        finished = process.run([program(), *arguments], timeout=timeout, cwd=folder, env=env, on_line=on_line)
        trace = folder / _TRACE
        return finished, trace.read_text(encoding="utf-8") if trace.is_file() else ""


def version() -> str:
    return call({}, ["version"], timeout=120)[0].output.strip().splitlines()[-1]


def check(
    files: Mapping[str, str],
    module: str,
    length: int,
    *,
    timeout: float,
    flags: Sequence[str] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Search runs of up to `length` steps, as the module's cfg says."""
    reached = ""

    def follow(line: str) -> None:
        nonlocal reached
        if (step := re.match(r"Step (\d+):", line)) and step[1] != reached:
            reached = step[1]
            progress(f"step {reached} of {length}")

    start = time.monotonic()
    arguments = ["check", f"--run-dir={_TRACE.parent}", f"--config={module}.cfg", f"--length={length}"]
    # The default encoding copies a record at each application of a function, and is many times slower.
    arguments += ["--smt-encoding=funArrays", _TUNING, "--no-deadlock", *flags, f"{module}.tla"]
    try:
        finished, trace = call(files, arguments, timeout, follow)
        outcome = read(finished.code, finished.output, trace, length)
    except process.TimedOut:
        outcome = Outcome(failure="Apalache ran out of time; allow more with --timeout, or fewer --steps")
    outcome.seconds = time.monotonic() - start
    return outcome


def read(code: int, output: str, trace: str, length: int) -> Outcome:
    # After a solver timeout, Apalache assumes that the invariant holds and goes on.
    complete = "TIMEOUT" not in output and "The outcome is: NoError" in output
    if code == 0 and complete and f"Checker reports no error up to computation length {length} " in output:
        return Outcome(finished=True)
    if code == _VIOLATION and (broken := re.search(r"state invariant (\d+).* violated", output)):
        try:
            document = json.loads(trace)
            states = [
                {name: itf.decode(state[name]) for name in document["vars"]} for state in document["states"]
            ]
            return Outcome(violated=f"invariant {broken[1]}", trace=states)
        except (ValueError, KeyError, TypeError):
            return Outcome(failure="Apalache reported a violation, and its trace cannot be read")
    said = "\n".join(output.strip().splitlines()[-8:])[:3000]
    return Outcome(failure=f"Apalache ended with code {code} before it finished:\n{said}")
