import os
import re

import click

from cowcheck.commands import common
from cowcheck.core.errors import BadInput
from cowcheck.engines.tla import cluster


@click.command("worker")
@click.argument("server", metavar="HOST:PORT")
@click.option("--workers", type=click.IntRange(1, 1024), metavar="N", help="Threads. By default, every core.")
@common.timeout
def command(server: str, workers: int | None, timeout: float) -> int:
    """Join the search that `check --serve PORT` runs on HOST.

    Unless HOST is this machine, the server must name this one with --allow. Only HOST can reach the worker.
    """
    address = re.fullmatch(r"(\w[\w.-]*):(\d{1,5})", server.strip(), re.ASCII)
    if not address or not 0 < int(address[2]) < 1 << 16:
        raise BadInput(f"expected HOST:PORT, as in build1:10997, not {server[:80]!r}")
    cluster.work(address[1], int(address[2]), workers or os.cpu_count() or 1, timeout)
    return 0
