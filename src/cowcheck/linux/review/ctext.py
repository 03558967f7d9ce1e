"""Finds the code, the functions and the statements in a text of C that is laid out as Linux is."""

import re
from functools import cached_property

_LITERAL_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?(?:\*/|\Z)|//(?:\\[ \t]*\n|[^\n])*""", re.S
)
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[-+*/%&|^<>=!]+|\S""")
# As Linux lays them out: the head starts at the margin, and so do both braces.
_FUNCTION = re.compile(r"^[A-Za-z_][^\n;{}]*\((?:[^;{}#]*?\n)\{.*?\n\}", re.M | re.S)
_ENDS_STATEMENT = re.compile(r".*[;{}:]|#.*\n|else|do")
STARTS_BRANCH = re.compile(r"(\} )?(else )?(if|for|while|switch) .*")


class CText:
    """Lines are numbered from 1."""

    def __init__(self, content: bytes | None) -> None:
        self.text = (content or b"").decode(errors="replace")

    @cached_property
    def code(self) -> str:
        return _LITERAL_OR_COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), self.text)

    @cached_property
    def lines(self) -> dict[int, str]:
        """Those that have code, in one spelling. To the preprocessor, spaces and line ends matter."""
        found, is_directive = {}, False
        for number, line in enumerate(self.code.split("\n"), 1):
            is_directive |= line.lstrip().startswith("#")
            if line.strip():
                found[number] = (
                    f"#{' '.join(line.split())}\n" if is_directive else " ".join(_TOKEN.findall(line))
                )
            is_directive &= line.rstrip().endswith("\\")
        return found

    @cached_property
    def functions(self) -> dict[range, str]:
        found, line, position = {}, 1, 0
        for match in _FUNCTION.finditer(self.code):
            line += self.code.count("\n", position, position := match.start())
            names = re.findall(r"(\w+)\s*\(", match[0].partition("\n{")[0])
            name = next(
                (each for each in names if not re.match("__(attribute|printf|releases|acquires)", each)), ""
            )
            found[range(line, line + match[0].count("\n") + 1)] = name
        return found

    def function_at(self, line: int) -> range | None:
        return next((lines for lines in self.functions if line in lines), None)

    def as_written(self, line: int) -> str:
        return self.text.split("\n")[line - 1].strip()

    def _ends_statement(self, line: int) -> bool:
        """The condition of a branch counts as a statement of its own."""
        if _ENDS_STATEMENT.fullmatch(self.lines[line]):
            return True
        text = ""
        for earlier in (each for each in range(line, max(line - 30, 0), -1) if each in self.lines):
            if earlier != line and _ENDS_STATEMENT.fullmatch(self.lines[earlier]):
                break
            text = f"{self.lines[earlier]} {text}"
            if text.count("(") == text.count(")"):
                return bool(STARTS_BRANCH.fullmatch(text) or re.match(r"\w*for_each\w* \(", text))
        return False

    def statement(self, line: int) -> list[int]:
        lines = [line]
        for earlier in (each for each in range(line - 1, max(line - 30, 0), -1) if each in self.lines):
            if self._ends_statement(earlier):
                break
            lines.insert(0, earlier)
        for later in (each for each in range(line + 1, line + 30) if each in self.lines):
            if self._ends_statement(lines[-1]):
                break
            lines.append(later)
        return lines

    def start(self, line: int) -> int:
        """Of the macro that it goes on with, or else itself."""
        while self.lines.get(line - 1, "").endswith("\\\n"):
            line -= 1
        return line

    def declared(self, line: int) -> set[str]:
        """The name of the macro, member, constant or variable that the line is a part of."""
        lines, line = self.lines, self.start(line)
        if (text := lines[line]).startswith("#"):
            return set(re.findall(r"^## ?(?:define|undef) (\w+)", text))
        code = self.code.split("\n")
        margin = next((each for each in range(line, 0, -1) if re.match(r"\w", code[each - 1])), line)
        head = lines[margin]
        if re.match(r"[A-Z_]+ \(", head):
            return set(re.findall(r"\w+", head)[1:2])
        own = head if "=" in head or "(" in head or text.startswith("}") else text
        return set(re.findall(r"(\w+) (?:\( \* (?:\w+)|__\w+ )?[=;,(\[:{]", own)[:1])
