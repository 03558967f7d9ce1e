"""The kernels that a user can name by their version."""

from collections.abc import Callable

from cowcheck.linux.boot import debian, source

VERSIONS = (*debian.SOURCES, *source.SUITES)


def fetch(
    version: str, newest: bool = False, progress: Callable[[str], None] = lambda _: None
) -> debian.Kernel:
    if version in source.SUITES:
        return source.fetch(version, newest, progress)
    return debian.fetch(version, newest)
