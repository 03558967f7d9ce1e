"""Fetches herd7, the usual checker of Linux's memory model, from Debian into the cache."""

import tempfile
from pathlib import Path

from cowcheck.host.paths import cache_dir
from cowcheck.linux import memory_model
from cowcheck.linux.boot import apt, tools

# No release of Debian has herd7, so it runs on the C library that it was built for.
_SUITE = "sid"
_PACKAGES = ("herdtools7", "libc6")


def command() -> list[str | Path]:
    """It judges the litmus tests that are added to it. It needs the network only the first time."""
    root, model = _fetch(), memory_model.fetch() / "tools/memory-model"
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [
        *(libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / "usr/bin/herd7"),
        *("-set-libdir", root / "usr/share/herdtools7/herd", "-I", model, "-conf", "linux-kernel.cfg"),
    ]


def _fetch() -> Path:
    root = cache_dir("kernels") / "herd7"
    if not root.exists():
        with apt.archive([_SUITE]) as archive, tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            # The archive is locked, and whoever had it before may have done the work.
            if not root.exists():
                folder = Path(scratch)
                archive.download(_PACKAGES, folder)
                for package in folder.glob("*.deb"):
                    tools.call(["dpkg-deb", "-x", package, folder / "root"], f"cannot unpack {package.name}")
                (folder / "root").rename(root)
    return root
