"""Keeps a copy of a kernel's source up to date, touching only what changed, so that make does little."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from cowcheck.linux.boot import tools

# What an earlier build or version control has left in the user's tree.
_LEFT_OUT = (
    ".git", "*.o", "*.a", "*.ko", "*.cmd", "/.config*", "/.tmp_*", "/vmlinux*", "/System.map",
    "/Module.symvers", "/include/generated", "/include/config", "/arch/*/include/generated",
)  # fmt: skip


def write(tree: Path, files: Mapping[str, bytes]) -> bool:
    """Whether any file changed."""
    stale = [
        name for name in files if not (tree / name).exists() or (tree / name).read_bytes() != files[name]
    ]
    for name in stale:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(files[name])
    return bool(stale)


def update(source: Path, copy: Path, replaced: Mapping[str, bytes]) -> str:
    """The copy gets `replaced` in place of those files. Returns a text that changes with the source."""
    record = copy.with_suffix(".stamp")
    stamp = record.read_text() if record.exists() else ""
    # An interrupted copy must not pass for the old source.
    record.unlink(missing_ok=True)
    copy.mkdir(parents=True, exist_ok=True)
    # By contents and with new times, since a file that was restored may be older than its object.
    flags = ["--recursive", "--links", "--executability", "--checksum", "--delete", "--out-format=%n"]
    kept = {*replaced, *(str(folder) for name in replaced for folder in Path(name).parents[:-1])}
    flags += [f"--exclude={pattern}" for pattern in (*_LEFT_OUT, *(f"/{name}" for name in replaced))]
    flags += [f"--filter=protect /{name}" for name in sorted(kept)]
    said = tools.call(["rsync", *flags, f"{source.absolute()}/", copy], f"cannot copy {source}")
    changed = write(copy, replaced) or any(not line.endswith("/") for line in said.splitlines())
    record.write_text(stamp := stamp if stamp and not changed else uuid.uuid4().hex)
    return stamp
