"""Whom TLC may talk to, and what it accepts from them. Gate.java enforces the first, and Java the second."""

import ipaddress
import socket
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from cowcheck.core.errors import BadInput, MissingTool
from cowcheck.engines.tla import install
from cowcheck.host import process, seal
from cowcheck.host.paths import cache_dir

SOURCE = Path(__file__).with_name("Gate.java")
_COMPILER = ("-m", "jdk.compiler/com.sun.tools.javac.Main", "-source", "11", "-target", "11")
_SECONDS = 120
LOOPBACK = "127.0.0.1"
REFUSED = "Gate refused "

# TLC's classes, those of Java that they hold, a reference to a remote object, and exceptions.
_ACCEPTED = (
    "tlc2.**",
    "tla2sany.**",
    "util.*",
    "java.lang.*",
    "java.io.IOException",
    "java.io.FileNotFoundException",
    "java.net.URI",
    "java.lang.reflect.Proxy",
    "com.sun.proxy.*",
    "jdk.proxy*",
    "java.rmi.*",
    "java.rmi.dgc.*",
    "java.rmi.server.*",
    "java.util.Collections$EmptyList",
)


def jar() -> Path | None:
    """Gate.java, compiled once by the Java that runs it. None if that has no compiler."""
    built = cache_dir("tlc") / f"gate-{install.digest(SOURCE)[:8]}.jar"
    if seal.intact(built):
        return built
    with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        process.run([install.java(), *_COMPILER, "-d", scratch, SOURCE], timeout=_SECONDS)
        if not (classes := sorted(Path(scratch).glob("*.class"))):
            return None
        with zipfile.ZipFile(packed := Path(scratch, built.name), "w") as archive:
            for file in classes:
                archive.writestr(zipfile.ZipInfo(file.name), file.read_bytes())
        packed.replace(built)
    seal.put(built)
    return built


def start(main: str, peers: Sequence[str] = ()) -> list[str]:
    """Java's last arguments, before those of the class `main`. With no peers, it opens no port."""
    if not jar():
        if peers:
            raise MissingTool("a distributed search needs a Java with the module jdk.compiler, as a JDK has")
        # TLC's port stays open then, but takes nothing in.
        return ["-Djdk.serialFilter=!*", main]
    own = _own_address(peers[0]) if peers else LOOPBACK
    return [
        f"-Djdk.serialFilter={';'.join(_ACCEPTED)};!*",
        f"-Djava.rmi.server.hostname={own}",
        "Gate",
        ",".join(peers),
        main,
    ]


def addresses(host: str) -> list[str]:
    """Those of the named machine to which there is a route. This machine has only LOOPBACK."""
    try:
        found = socket.getaddrinfo(host.strip(), None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise BadInput(f"cannot find the machine {host[:80]!r}; give its name or address") from None
    reached = []
    for address in (str(entry[4][0]) for entry in found):
        parsed = ipaddress.ip_address(address)
        if parsed.is_unspecified or parsed.is_multicast:
            raise BadInput(f"{host!r} is not one machine; name each")
        if parsed.is_loopback or (own := _own_address(address)) == address:
            return [LOOPBACK]
        if own:
            reached.append(address)
    if not reached:
        raise BadInput(f"there is no route to the machine {host!r}")
    return reached


def _own_address(peer: str) -> str:
    """This machine's, as the peer sees it; empty if there is no route. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in peer else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((peer, 1))
            return str(probe.getsockname()[0])
    except OSError:
        return ""
