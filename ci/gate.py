"""Builds gate.jar from Gate.java, for Java 11 and later. The jar carries its source."""

import subprocess
import tempfile
import zipfile
from pathlib import Path

from cowcheck.engines.tla import gate

SOURCE = gate.JAR.with_name("Gate.java")


def contents() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["javac", "--release", "11", "-d", scratch, SOURCE], check=True, timeout=300)
        return {file.name: file.read_bytes() for file in (SOURCE, *sorted(Path(scratch).iterdir()))}


if __name__ == "__main__":
    built = contents()
    with zipfile.ZipFile(gate.JAR, "w") as jar:
        for name, data in built.items():
            jar.writestr(zipfile.ZipInfo(name), data)
