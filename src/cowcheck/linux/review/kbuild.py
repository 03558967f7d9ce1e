"""Reads Kbuild's records of how it made each file."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cowcheck.linux.boot import tools


def host_sources(tree: Path, objects: Path) -> set[str]:
    """All that went into the programs which a build has made for this machine."""
    found = set()
    for record in objects.rglob(".*.cmd"):
        with record.open(errors="replace") as file:
            if "-nostdinc" not in (command := file.readline()) and re.search(r":= *\S*(cc|\+\+) ", command):
                found |= set(re.findall(r"\S+\.[ch]\b", command + file.read()))
    paths = ((objects / name).resolve() for name in found)
    return {str(path.relative_to(tree)) for path in paths if path.is_relative_to(tree)}


def live_lines(file: Path, objects: Path) -> list[int]:
    """Those that the preprocessor keeps, for the first object with counters that has the file in it."""
    for command in _commands_with(file, objects):
        words = shlex.split(command.partition(":= ")[2].partition(";")[0])
        output = words.index("-o")
        kept = [word for word in (*words[:output], *words[output + 2 :]) if not word.startswith("-Wp,-M")]
        said = tools.call([*kept, "-E", "-dD"], f"cannot preprocess {file.name}", cwd=objects)
        return [*_lines_of(file, said, objects)]
    return []


def _commands_with(file: Path, objects: Path) -> Iterator[str]:
    for notes in sorted(objects.rglob("*.gcno")):
        record = notes.with_name(f".{notes.stem}.o.cmd").read_text(errors="replace")
        if any(
            (objects / path).resolve() == file
            for path in re.findall(rf"\s(\S+/{re.escape(file.name)})\s", record)
        ):
            yield record.partition("\n")[0]


def _lines_of(file: Path, preprocessed: str, objects: Path) -> Iterator[int]:
    number, is_inside = 0, False
    for line in preprocessed.split("\n"):
        if marker := re.match(r'# (\d+) "(.*)"', line):
            number = int(marker[1])
            is_inside = marker[2].endswith(f"/{file.name}") and (objects / marker[2]).resolve() == file
            continue
        if is_inside and line.strip():
            yield number
        number += 1
