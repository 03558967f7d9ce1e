"""Keeps a copy of a kernel's source up to date, touching only what changed, so that make does little."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from cowcheck.host import outfile, seal

# What an earlier build or version control has left in the user's tree.
_LEFT_OUT = re.compile(
    r"(.*/)?(\.git|.*\.(o|a|ko|cmd))|\.config.*|\.tmp_.*|vmlinux.*|System\.map|Module\.symvers"
    r"|(arch/\w+/)?include/(generated|config)"
)


def write(tree: Path, files: Mapping[str, bytes]) -> None:
    for name, contents in files.items():
        file = tree / name
        if not file.exists() or file.read_bytes() != contents:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(contents)


def update(source: Path, copy: Path, replaced: Mapping[str, bytes]) -> str:
    """The copy gets `replaced` in place of those files. Returns a text that changes with the source."""
    record = copy.with_suffix(".json")
    before, now = json.loads(record.read_text()) if seal.intact(record) else {}, dict(_stamps(source))
    for name in (before.keys() | now.keys()) - replaced.keys():
        if before.get(name) != now.get(name):
            (copy / name).unlink(missing_ok=True)
            if name in now:
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source / name, copy / name, follow_symlinks=False)
    write(copy, replaced)
    stamp = json.dumps(now, sort_keys=True)
    outfile.replace(record, stamp)
    seal.put(record)
    return stamp


def _stamps(source: Path, folder: str = "") -> Iterator[tuple[str, str]]:
    for entry in os.scandir(source / folder):
        name = folder + entry.name
        if _LEFT_OUT.fullmatch(name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _stamps(source, f"{name}/")
        else:
            status = entry.stat(follow_symlinks=False)
            yield name, f"{status.st_size} {status.st_ctime_ns}"
