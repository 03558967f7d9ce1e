"""The source that a patch is for: Debian's, the user's own tree, or a commit of that."""

import hashlib
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.linux.boot import hooks, tools, workcopy
from cowcheck.linux.review import patches
from cowcheck.linux.review.patches import Change, Edit

_PLAIN_FILES = ("000000", "100644", "100755")


class Base(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """Of its folder in the cache."""

    @abstractmethod
    def pristine(self, folder: Path, progress: Callable[[str], None]) -> tuple[Path, str]:
        """A tree that only this changes, perhaps in the folder, and a text that changes with it."""


@dataclass(frozen=True)
class Debian(Base):
    tree: Path

    @property
    def name(self) -> str:
        return "debian"

    def pristine(self, folder: Path, progress: Callable[[str], None]) -> tuple[Path, str]:
        return self.tree, self.tree.name


@dataclass(frozen=True)
class Own(Base):
    tree: Path

    def __post_init__(self) -> None:
        hooks.require_linux(self.tree)

    @property
    def name(self) -> str:
        return f"own-{hashlib.sha256(bytes(self.tree.resolve())).hexdigest()[:12]}"

    def pristine(self, folder: Path, progress: Callable[[str], None]) -> tuple[Path, str]:
        progress(f"copying {self.tree}")
        return folder / "pristine", workcopy.update(self.tree, folder / "pristine", {})


@dataclass(frozen=True)
class Commit(Own):
    """Whatever is checked out."""

    commit: str

    def pristine(self, folder: Path, progress: Callable[[str], None]) -> tuple[Path, str]:
        progress(f"copying {self.commit[:12]} of {self.tree}")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            (files := Path(scratch, "files")).mkdir()
            # With an index of its own, git writes nothing into the user's repository.
            own = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", f"--work-tree={files}"]
            _git(self.tree, *own, "read-tree", "--reset", "-u", self.commit, index=Path(scratch, "index"))
            return folder / "pristine", workcopy.update(files, folder / "pristine", {})


def of_range(tree: Path, commits: str) -> tuple[Commit, Change]:
    """As in `git log`, A..B is what B has added since the two parted, and an end that is left out is HEAD."""
    start, dots, end = commits.strip().partition("..")
    if not dots or end.startswith("."):
        raise BadInput(f"--range takes A..B, such as HEAD~3..HEAD, and not {commits[:80]!r}")
    hooks.require_linux(tree)
    first, last = (_commit(tree, name or "HEAD") for name in (start, end))
    first = _git(tree, "merge-base", first, last).decode().strip()
    fields = (
        _git(tree, "diff-tree", "-r", "-z", "--no-renames", first, last).decode(errors="replace").split("\0")
    )
    change = {}
    for facts, name in zip(fields[::2], fields[1::2], strict=False):
        patches.require_plain(name, Location(tree))
        old_mode, new_mode, *blobs, _ = facts.removeprefix(":").split()
        if old_mode not in _PLAIN_FILES or new_mode not in _PLAIN_FILES:
            raise BadInput(f"{name} is a link; only changes to plain files can be reviewed", Location(tree))
        change[name] = Edit(
            *(_git(tree, "cat-file", "blob", blob) if int(blob, 16) else None for blob in blobs)
        )
    return Commit(tree, first), {name: edit for name, edit in change.items() if edit.old != edit.new}


def _commit(tree: Path, name: str) -> str:
    verifying = ["rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"]
    return _git(tree, *verifying, failure=f"{name[:80]!r} is no commit").decode().strip()


def _git(tree: Path, *arguments: str, index: Path | None = None, failure: str = "git failed") -> bytes:
    own_index = [f"GIT_INDEX_FILE={index}"] if index else []
    # A tree that is no repository must not be taken for a part of one around it.
    ceiling = f"GIT_CEILING_DIRECTORIES={tree.resolve().parent}"
    quiet = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]
    command = ["env", ceiling, *own_index, tools.find("git"), "-C", str(tree), *quiet, *arguments]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise BadInput(f"{failure}: {done.stderr.decode(errors='replace').strip()}", Location(tree))
    return done.stdout
