"""Downloads Debian's cloud kernels and unpacks them into the cache. Nothing is installed."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cowcheck.core.errors import MissingTool
from cowcheck.host import outfile, seal
from cowcheck.host.paths import cache_dir
from cowcheck.linux.boot import apt, tools


@dataclass(frozen=True)
class Source:
    suites: tuple[str, ...]
    # Exact versions come and go; this package always depends on the current one.
    package: str


# Headers come with programs, so the oldest suite that has a version serves the most hosts.
_BOOKWORM = ("bookworm", "bookworm-updates", "bookworm-security")
SOURCES = {
    "5.10": Source(("bullseye",), "linux-image-cloud-amd64"),
    "6.1": Source(_BOOKWORM, "linux-image-cloud-amd64"),
    "6.12": Source(_BOOKWORM, "linux-image-6.12-cloud-amd64"),
}
FLAVOURS = {version: source.package.removeprefix("linux-image-") for version, source in SOURCES.items()}


@dataclass(frozen=True)
class Kernel:
    image: Path
    # What `make -C` takes to build a module.
    tree: Path


def fetch(version: str, newest: bool = False) -> Kernel:
    """A kernel that is in the cache needs neither apt nor the network, unless `newest` is set."""
    current = cache_dir("kernels") / f"current-{version}"
    if newest or not (current.exists() and cached(current.read_text()).image.exists()):
        with apt.archive(SOURCES[version].suites) as archive:
            release = _release(archive, version)
            if not cached(release).image.exists():
                _unpack(archive, release)
            outfile.replace(current, release)
    return cached(current.read_text())


def cached(release: str) -> Kernel:
    """Its image exists only if it is whole."""
    folder = cache_dir("kernels") / release
    image = folder / "boot" / f"vmlinuz-{release}"
    if not seal.intact(image):
        seal.discard(image)
    return Kernel(image, folder / "usr/src" / f"linux-headers-{release}")


def _release(archive: apt.Archive, version: str) -> str:
    source = SOURCES[version]
    for package in archive.dependencies(source.package):
        if package.startswith(f"linux-image-{version}."):
            return package.removeprefix("linux-image-")
    raise MissingTool(f"Debian's {source.suites[0]} no longer has Linux {version}; {tools.OWN_KERNEL}")


def _unpack(archive: apt.Archive, release: str) -> None:
    folder, headers = cache_dir("kernels") / release, f"linux-headers-{release}"
    support = [name for name in archive.dependencies(headers) if re.search("-common$|-kbuild-", name)]
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root = Path(scratch) / "root"
        archive.download([f"linux-image-{release}", headers, *support], Path(scratch))
        for package in Path(scratch).glob("*.deb"):
            tools.call(["dpkg-deb", "-x", package, root], f"cannot unpack {package.name}")
        for unused in ("lib/modules", "usr/lib/modules", "usr/share"):
            shutil.rmtree(root / unused, ignore_errors=True)
        makefile, variables = (root / "usr/src" / headers / name for name in ("Makefile", ".kernelvariables"))
        makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {folder}/usr/src/"))
        # The headers name their own suite's compiler, which the host need not have.
        variables.write_text(re.sub(r"\bgcc-\d+", "gcc", variables.read_text()))
        shutil.rmtree(folder, ignore_errors=True)
        root.rename(folder)
