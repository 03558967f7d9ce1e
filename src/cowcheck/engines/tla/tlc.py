"""One run of TLC, in a folder of its own."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cowcheck.core.errors import BadInput
from cowcheck.engines.tla import gate, install
from cowcheck.engines.tla.checkpoint import JAVA_FLAG, Checkpoint
from cowcheck.engines.tla.messages import Outcome, Reader
from cowcheck.host import process

# The least that TLC can be asked.
ONE_STATE = {
    "One.tla": "---- MODULE One ----\nVARIABLE x\nInit == x = 0\nNext == x' = x\n====\n",
    "One.cfg": "INIT Init\nNEXT Next\n",
}
# The optimising compiler and parallel collector pay off only after some seconds.
_BRIEF = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
# TLC's interpreter is deeply recursive, so the usual inlining keeps a core compiling for half a minute.
_LONG = ("-XX:+UseParallelGC", "-XX:MaxInlineLevel=3", "-XX:FreqInlineSize=60", "-XX:InlineSmallCode=500")


def heap_mib() -> int:
    """The most memory that one TLC may use: 4 GiB, or COWCHECK_HEAP."""
    setting = os.environ.get("COWCHECK_HEAP", "4g")
    if not (size := re.fullmatch(r"([1-9]\d{0,6})\s*([mg])i?b?", setting.strip().lower())):
        raise BadInput(f"COWCHECK_HEAP must look like 512m or 16g, not {setting!r}")
    return int(size[1]) * (1024 if size[2] == "g" else 1)


def populate(folder: Path, files: Mapping[str, str]) -> None:
    """With the folder as their home, TLC and Apalache send no usage statistics."""
    (folder / ".tlaplus").mkdir(exist_ok=True)
    for name, text in {**files, ".tlaplus/esc.txt": "NO_STATISTICS\n"}.items():
        (folder / name).write_text(text, encoding="utf-8")


def java_command(folder: Path, brief: bool = False) -> list[str]:
    """Java with TLC on its class path, keeping every file in `folder`."""
    return [
        install.java(),
        f"-Xmx{heap_mib()}m",
        "-Xss16m",
        *(_BRIEF if brief else _LONG),
        # Nearly all garbage dies at once, and a small nursery stays in the processor's caches.
        f"-XX:MaxNewSize={min(64, heap_mib() // 3 + 1)}m",
        "-XX:-UsePerfData",
        "-XX:+ExitOnOutOfMemoryError",
        "-Duser.language=en",
        "-Duser.country=US",
        f"-Duser.home={folder}",
        f"-Djava.io.tmpdir={folder}",
        "-cp",
        os.pathsep.join(str(jar) for jar in (install.jar(), gate.jar()) if jar),
    ]


def run(
    files: Mapping[str, str],
    module: str,
    *,
    timeout: float,
    workers: int | None = 1,
    brief: bool = False,
    flags: Sequence[str] = (),
    progress: Callable[[str], None] = lambda _: None,
    saved: Checkpoint | None = None,
) -> Outcome:
    """Check `module` with its cfg. Only one worker is sure to find a shortest trace; None is every core."""
    reader = Reader(progress, going_on="-continue" in flags)
    start = time.monotonic()

    def follow(line: str) -> None:
        reader.feed(line)
        if saved:
            saved.follow(line)

    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        folder = Path(scratch)
        populate(folder, files)
        command = [
            *java_command(folder, brief),
            *([JAVA_FLAG] if saved else []),
            *gate.start("tlc2.TLC"),
            "-tool",
            "-fp",
            "0",
        ]
        command += [*(saved.flags if saved else ["-checkpoint", "0"]), "-workers", str(workers or "auto")]
        try:
            finished = process.run([*command, *flags, module], timeout=timeout, cwd=folder, on_line=follow)
            outcome = reader.end(finished.code)
            # Keep a search that was killed or ran out of memory, unless TLC could not resume it.
            if saved and (not outcome.failure or (saved.resumed and not outcome.states)):
                saved.discard()
        except process.TimedOut:
            outcome = reader.fail("TLC ran out of time; allow more with --timeout")
    outcome.seconds = time.monotonic() - start
    return outcome
