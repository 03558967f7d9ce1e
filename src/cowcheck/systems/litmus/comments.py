"""Takes the comments and the heading out of a litmus file, and leaves all else in its place."""

import re
from pathlib import Path

from cowcheck.core.errors import BadInput, Location

# The rest of the first line is a title, up to anything that looks like code.
_CODE = r"#define|\b(~?exists|forall|filter|P\d+)\s*\(|\b\w+ *=[^=;\n]{0,80};"
_HEADING = re.compile(
    rf'\s*C[ \t]+[^\s{{]+("[^"\n]*"|(?!{_CODE})[^\n{{])*(\s*("[^"]*"|[A-Z]+=[^;{{\n]*$))*', re.I | re.M
)
_MARK = re.compile(r'\(\*|/\*|//|[{}#]|"[^"\n]*"|(?<!\\)\n')
_ENDS = {"(*": r"\*\)", "/*": r"\*/", "//": r"(?<![^/]\\)(?=\n)"}
# A directive can have both kinds of `(*`.
_COMMENT_IN_DIRECTIVE = re.compile(r"\(\*([^()]*\*\)|\s.*\*\)[ \t]*\n)")


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def without_heading(file: Path, code: str) -> str:
    if not (found := _HEADING.match(code)):
        line = code.count("\n", 0, len(code) - len(code.lstrip())) + 1 if code.strip() else 1
        raise BadInput("a litmus test starts with the line `C NAME`", Location(file, line))
    return _blank(found[0]) + code[found.end() :]


def split(file: Path, text: str) -> tuple[str, tuple[tuple[int, str], ...]]:
    """The code, and each line of a comment with its number.

    `(*` opens a comment, except inside a function, where it is C as in READ_ONCE(*x).
    """
    text = "".join(line.rstrip() + "\n" for line in text.split("\n")) + "\n" * text.rstrip().endswith("\\")
    code: list[str] = []
    comments: list[tuple[int, str]] = []
    at, line, depth, before, directive = 0, 1, 0, "", False
    while mark := _MARK.search(text, at):
        skipped, kept, end = text[at : mark.start()], mark[0], mark.end()
        line += skipped.count("\n")
        is_c = not _COMMENT_IN_DIRECTIVE.match(text, mark.start()) if directive else depth > 0
        if not directive:
            before = skipped.rstrip()[-1:] or before
        if kept in ("#", "\n"):
            directive = kept == "#" and (
                directive or not "".join([*code[-2:], skipped]).split("\n")[-1].strip()
            )
        elif kept in ("{", "}") and not directive:
            depth = depth + (depth > 0 or before == ")") if kept == "{" else max(depth - 1, 0)
            before = kept
        elif kept in _ENDS and not (kept == "(*" and is_c):
            if not (close := re.compile(_ENDS[kept]).search(text, end)):
                closing = _ENDS[kept].replace("\\", "")
                raise BadInput(f"this comment has no closing `{closing}`", Location(file, line))
            comments += enumerate(text[end : close.start()].split("\n"), line)
            end = close.end()
            kept = _blank(text[mark.start() : end]).replace("\n", "\\\n" if directive else "\n")
        code += [skipped, kept]
        at, line = end, line + kept.count("\n")
    return "".join(code) + text[at:], tuple(comments)
