"""Reads diffs and mail, and works out what they make of each file. Their tree is only read."""

import email
import email.policy
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.host import process, textfile
from cowcheck.linux.boot import tools

MAX_BYTES = 16 << 20
# Names end up in the files that make reads.
_PLAIN_PATH = re.compile(r"[\w.+,@/-]+", re.ASCII)
_NAMING = re.compile(r'(?:--- |\+\+\+ |(?:rename|copy) (?:from|to) |diff --git (?:"?a/\S+ )?)"?([^\s"]+)')
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_OTHER_FORMS = re.compile(
    r"diff --(cc|combined) |\*{15}$|\d+(,\d+)?[acd]\d+(,\d+)?$|Only in \S+: |Binary files .* differ$"
)
_COLOURED = re.compile(r"\x1b\[[\d;]*m(diff |--- |\+\+\+ |@@ )")
_ENCODED = re.compile(r"Content-Transfer-Encoding: *(base64|quoted-printable)", re.I)
_PADDED_HEADER = re.compile(r"^((?:---|\+\+\+|diff --git \S+) \S+/\S+)[ \t]+$", re.M)
_SPECIAL_FILE = re.compile(r"(new file mode|new mode) 1[26]0000")
_SECONDS = 300


@dataclass(frozen=True)
class Edit:
    """Of one file. None means that there is no such file."""

    old: bytes | None
    new: bytes | None


# By their paths in the tree.
Change = dict[str, Edit]


@dataclass(frozen=True)
class Patch:
    text: str
    where: Location


def read(path: Path, name: str) -> list[Patch]:
    """Each mail that has a diff, or else the whole file."""
    text = textfile.read(path, MAX_BYTES).lstrip("\n")
    # Without its last line end, a diff is corrupt to git.
    parts = [Patch(f"{body}\n", Location(name, line)) for line, body in _bodies(text, name)]
    if not (diffs := [diff for diff in parts if _has_changes(diff)]):
        raise BadInput(
            "this has no unified diff; write one with `git diff` or `git format-patch`", Location(name)
        )
    return diffs


def _bodies(text: str, name: str) -> Iterator[tuple[int, str]]:
    """With the line on which each starts."""
    line = 1
    for part in re.split(r"^(?=From \S+ +\w{3} \w{3} +\d+ [\d:]+ .*\n[\w-]+: )", text, flags=re.M):
        head = part.partition("\n\n")[0]
        if re.match(r"From |[\w-]+: ", head) and re.search(
            "^Content-T(ype|ransfer-Encoding):", head, re.M | re.I
        ):
            mail = email.message_from_bytes(part.encode(), policy=email.policy.default)
            if re.search("^Content-Transfer-Encoding: *base64", head, re.M | re.I) and _HUNK.search(part):
                cause = "a diff follows this encoded mail; give each as a file, or put a 'From ' line between"
                raise BadInput(cause, Location(name, line))
            payloads = [each.get_payload(decode=True) for each in mail.walk() if not each.is_multipart()]
            payloads.append((mail.epilogue or "").encode(errors="surrogateescape"))
            body = b"\n".join(each for each in payloads if isinstance(each, bytes))
            if b"\0" in body:
                raise BadInput("this mail has an attachment that is no text; unpack it", Location(name, line))
            yield line + head.count("\n") + 2, body.decode(errors="replace").replace("\r\n", "\n")
        else:
            yield line, part
        line += part.count("\n")


def _has_changes(diff: Patch) -> bool:
    """Refuses what git would pass over in silence, since a part of the patch would then go unjudged."""
    old = new = 0
    has_changes = follows_hunk = False
    lines = diff.text.split("\n")
    for number, (line, following) in enumerate(pairwise([*lines, ""]), diff.where.line or 1):
        where = Location(diff.where.file, number)
        if old > 0 or new > 0:
            old -= not line.startswith(("+", "\\"))
            new -= not line.startswith(("-", "\\"))
            continue
        if follows_hunk and re.match(r"\+|-(?!-( |$)|--)", line):
            raise BadInput("this line is beyond the count in the header of its hunk", where)
        if _OTHER_FORMS.match(line) or _SPECIAL_FILE.match(line):
            raise BadInput("only unified diffs of plain files can be reviewed", where)
        if _COLOURED.match(line):
            raise BadInput("this diff has the codes for colours; write it with --no-color", where)
        if (line.startswith("+++ ") and not _HUNK.match(following)) or re.match(r"\s+\+\+\+ \S+/", line):
            raise BadInput("a hunk must follow, at the margin and with its numbers: @@ -1,2 +1,3 @@", where)
        if _ENCODED.match(line):
            raise BadInput(
                "this starts another mail; give each as a file, or put a 'From ' line between", where
            )
        if (named := _NAMING.match(line)) and _leaves_the_tree(named[1]):
            raise BadInput(f"the path {named[1][:200]!r} is outside the tree", where)
        if hunk := _HUNK.match(line):
            old, new = (int(count or 1) for count in hunk.groups())
        follows_hunk = bool(hunk) or (follows_hunk and line[:1] in ("", " ", "\\"))
        has_changes |= bool(hunk) or line.startswith("diff --git ")
    return has_changes


def _leaves_the_tree(path: str) -> bool:
    return path != "/dev/null" and (path.startswith("/") or ".." in path.split("/"))


def apply(diffs: Sequence[Patch], tree: Path) -> Change:
    """In order, on copies of the files that they name."""
    old: dict[str, bytes | None] = {}
    with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
        folder, file = Path(scratch, "tree"), Path(scratch, "diff")
        folder.mkdir()
        for diff in diffs:
            file.write_text(_PADDED_HEADER.sub(r"\1", diff.text), encoding="utf-8")
            strip = _strip(diff, tree)
            for name in _names(file, folder, strip, diff.where):
                if name not in old:
                    old[name] = _copy(tree, name, folder, diff.where)
            # Without context, git would take each hunk to be at the end of its file.
            bare = [] if re.search(r"^@@ .*\n(?:[-+].*\n)* ", diff.text, re.M) else ["--unidiff-zero"]
            try:
                _git_apply([strip, "--verbose", *bare], file, folder, diff.where)
            except BadInput:
                # Spaces at the ends of lines then do not matter, and are not added either.
                _git_apply([strip, "--verbose", *bare, "--whitespace=fix"], file, folder, diff.where)
        new = {
            str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()
        }
    edits = {name: Edit(old.get(name), new.get(name)) for name in sorted({*old, *new})}
    return {name: edit for name, edit in edits.items() if edit.old != edit.new}


def _strip(diff: Patch, tree: Path) -> str:
    """Paths start with a/ and b/, or with another folder, unless they are the tree's own."""
    written = re.findall(r"^(?:---|\+\+\+) ([^/\s]+)/", diff.text, re.M)
    return "-p0" if written and all((tree / top).is_dir() for top in written) else "-p1"


def _names(file: Path, folder: Path, strip: str, where: Location) -> list[str]:
    """Before and after."""
    listed = "".join(
        _git_apply([strip, "--numstat", "-z", *way], file, folder, where) for way in ([], ["-R"])
    )
    return re.findall(r"(?:^|(?<=\0)|(?<=\n))[\d-]+\t[\d-]+\t([^\0]*)\0", listed)


def _copy(tree: Path, name: str, folder: Path, where: Location) -> bytes | None:
    require_plain(name, where)
    if (tree / name).resolve() != tree.resolve() / name:
        raise BadInput(f"the path {name!r} leads through a link, and may be outside the tree", where)
    if not (tree / name).is_file():
        return None
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content := (tree / name).read_bytes())
    return content


def require_plain(name: str, where: Location | None) -> None:
    if _leaves_the_tree(name):
        raise BadInput(f"the path {name[:200]!r} is outside the tree", where)
    if not _PLAIN_PATH.fullmatch(name):
        raise BadInput(f"the path {name[:200]!r} has characters that no file of Linux has", where)


def _git_apply(flags: Sequence[str], file: Path, folder: Path, where: Location) -> str:
    command = [tools.find("git"), "apply", "--whitespace=nowarn", "--no-ignore-whitespace", *flags, str(file)]
    # In a repository, git would pass over the paths outside the current folder.
    env = {"LC_ALL": "C", "GIT_DIR": "/dev/null", "GIT_CONFIG_GLOBAL": "/dev/null"}
    done = process.run(command, timeout=_SECONDS, cwd=folder, env=env)
    if done.code:
        said = [
            line
            for line in done.output.splitlines()
            if not re.match("Checking patch|Hunk #.* succeeded", line)
        ]
        raise BadInput("\n".join(["the patch does not apply:", *said[:60]]), where)
    return done.output
