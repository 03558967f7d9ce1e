"""Fetches kernels and builds for them ahead of time; `make kernels` runs this."""

import sys
from functools import partial

import click

from cowcheck.core.errors import BadInput, NoAnswer
from cowcheck.linux.boot import build, debian, versions


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(versions.VERSIONS))
@click.option("--newest", is_flag=True, help="Ask Debian for a later release than the one in the cache.")
def main(names: tuple[str, ...], newest: bool) -> None:
    """Fetch the named versions of Linux, or those that come ready built, and build the module for each."""
    try:
        build.runner()
        for version in names or debian.SOURCES:
            kernel = versions.fetch(version, newest, partial(print, file=sys.stderr))
            print(f"Linux {version}: {build.module(kernel.tree)}")
    except (BadInput, NoAnswer) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
