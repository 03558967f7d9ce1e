"""Runs jobs in processes of their own, as many at once as the machine has cores and memory for."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeVar

import psutil

from cowcheck.core.errors import BadInput, NoAnswer
from cowcheck.engines.tla import tlc
from cowcheck.host import interrupts, process

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_OVERHEAD_MIB = 512
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_mib() -> int:
    limits = [Path(file).read_text().strip() for file in _CONTAINER_LIMITS if os.access(file, os.R_OK)]
    return (
        min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())]) >> 20
    )


def capacity() -> int:
    return max(1, min(process.cores(), available_mib() // (tlc.heap_mib() + _OVERHEAD_MIB)))


def _start(child: BaseProcess) -> None:
    """SIGINT is held back until the child is ready for it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        child.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(work: Callable[[Job], Answer], job: Job, pipe: Connection) -> None:
    # Ctrl-C reaches the whole group. Leave it to the parent, so that clean-up is interrupted only once.
    os.setpgid(0, 0)
    process.die_with_parent(signal.SIGINT)

    def answer() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        try:
            pipe.send(work(job))
        except (BadInput, NoAnswer) as error:
            pipe.send(NoAnswer(str(error)))

    interrupts.guard(answer)


def each(
    work: Callable[[Job], Answer],
    jobs: Sequence[Job],
    at_once: int | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Generator[tuple[Job, Answer | NoAnswer], None, None]:
    """Each job with its answer, as it ends. A job that fails or is killed takes no other with it.

    This process does `meanwhile` before each wait.
    """
    context = multiprocessing.get_context("fork")
    limit, waiting = at_once or capacity(), list(reversed(jobs))
    running: dict[Connection, tuple[Job, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < limit:
                job, (receiver, sender) = waiting.pop(), context.Pipe(duplex=False)
                running[receiver] = (job, context.Process(target=_work, args=(work, job, sender)))
                _start(running[receiver][1])
                sender.close()
            meanwhile()
            ready = wait(list(running))
            for pipe in [pipe for pipe in running if pipe in ready]:
                try:
                    answer = pipe.recv()
                except (EOFError, OSError):
                    answer = NoAnswer("the job crashed or was killed")
                job, child = running.pop(pipe)
                child.join()
                pipe.close()
                yield job, answer
    finally:
        children = {child: child.pid for _, child in running.values() if child.pid}
        for pid in children.values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)
        for child in children:
            child.join(5)
            child.kill()
