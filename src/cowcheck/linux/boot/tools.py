"""The external programs that a kernel run needs."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from cowcheck.core.errors import MissingTool, NoAnswer
from cowcheck.host import process

OWN_KERNEL = "name a kernel with --image and --build-tree"
PACKAGES = {
    "qemu-system-x86_64": "qemu-system-x86",
    "busybox": "busybox-static",
    "gcc": "gcc and libc6-dev",
    "make": "make",
    "sparse": "sparse",
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "xz": "xz-utils",
    "rsync": "rsync",
    "git": "git",
    "gcov": "gcc",
    "gcov-dump": "gcc",
    "nm": "binutils",
    "strip": "binutils",
}


def find(name: str) -> str:
    if path := shutil.which(name):
        return path
    if name in PACKAGES:
        raise MissingTool(f"{name} is not installed; on Debian, install {PACKAGES[name]}")
    raise MissingTool(f"{name} is missing; outside Debian, {OWN_KERNEL}")


def call(
    command: Sequence[str | Path],
    failure: str,
    cwd: Path | None = None,
    timeout: float = 900,
    on_line: Callable[[str], None] = lambda _: None,
) -> str:
    """The command's output. If it fails, `failure` leads the message."""
    found = [find(str(command[0])), *command[1:]]
    # The flags of a `make` that started cowcheck are not meant for the kernel's build.
    env = {"LC_ALL": "C", "MAKEFLAGS": ""}
    done = process.run(found, timeout=timeout, cwd=cwd, env=env, on_line=on_line)
    if done.code:
        raise NoAnswer(f"{failure}:\n{done.output.strip()[-4000:]}")
    return done.output
