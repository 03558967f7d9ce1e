"""One search spread over machines, by TLC's distributed mode."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cowcheck.core.errors import NoAnswer, warn
from cowcheck.engines.tla import gate, tlc
from cowcheck.engines.tla.messages import Outcome, Reader
from cowcheck.host import process

_PACKAGE = "tlc2.tool.distributed"


def _command(folder: Path, port: int, *rest: str) -> list[str]:
    return [*tlc.java_command(folder), f"-D{_PACKAGE}.TLCServer.port={port}", *rest]


def serve(
    files: Mapping[str, str],
    module: str,
    port: int,
    *,
    timeout: float,
    progress: Callable[[str], None],
    allow: Sequence[str] = (),
) -> Outcome:
    """For workers on this machine, and at the addresses `allow`.

    On a violation the server exits 0, names no invariant and cuts the trace: confirm it locally.
    """
    reader, start = Reader(progress), time.monotonic()

    def follow(line: str) -> None:
        if line.startswith(gate.REFUSED):
            warn(f"{line.removeprefix(gate.REFUSED)} was turned away, since --allow does not name it")
        else:
            reader.feed(line)

    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        folder = Path(scratch)
        tlc.populate(folder, files)
        server = gate.start(f"{_PACKAGE}.TLCServer", [gate.LOOPBACK, *allow])
        command = _command(folder, port, *server, "-tool", "-fp", "0", "-checkpoint", "0", module)
        try:
            finished = process.run(command, timeout=timeout, cwd=folder, on_line=follow)
            outcome = reader.end(finished.code)
            if outcome.trace:
                outcome = Outcome(violated="an invariant", states=outcome.states)
        except process.TimedOut:
            outcome = reader.fail(
                "the distributed search ran out of time; did any `cowcheck worker` join it? "
                "One on another machine needs --allow"
            )
    outcome.seconds = time.monotonic() - start
    return outcome


def work(host: str, port: int, threads: int, timeout: float) -> None:
    """Waits for the server, which sends the spec, and explores states for it until it ends."""
    worker = gate.start(f"{_PACKAGE}.TLCWorker", gate.addresses(host))
    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        folder = Path(scratch)
        tlc.populate(folder, {})
        command = _command(folder, port, f"-D{_PACKAGE}.TLCWorker.threadCount={threads}", *worker, host)
        finished = process.run(command, timeout=timeout, cwd=folder)
    if "work completed" not in finished.output:
        raise NoAnswer(
            "the worker ended before the search did; does the server's --allow name this machine?\n"
            + finished.output.strip()[-1000:]
        )
