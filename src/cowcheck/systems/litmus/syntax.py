"""The text of a litmus file, as a tree that knows its lines."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import lark

from cowcheck.core.errors import BadInput, Location
from cowcheck.host.paths import NoCache, cache_dir
from cowcheck.systems.litmus import comments
from cowcheck.systems.litmus.macros import Expanded, expand

MAX_CODE = 50_000
MAX_DEPTH = 100

Node = lark.Tree[lark.Token]

_GRAMMAR = r"""
start: (initial | function | locations | filter | exists | forall)*
initial: "{" setting? (";" setting?)* "}"
setting: [type] STAR* (NAME | REGISTER) ["=" choice]
function: (type STAR*)? NAME "(" parameters ")" body
body: "{" statement* "}" -> block
parameters: (type | parameter ("," parameter)*)?
parameter: type STAR* NAME
type: TYPE+

locations: "locations"i "[" (NAME | REGISTER)? (";" (NAME | REGISTER)?)* "]"
filter: "filter"i any
exists: "~"? "exists"i any ";"?
forall: "forall"i any ";"?
?any: all ("\\/" all)*
?all: implies ("/\\" implies)*
?implies: atom (_IMPLIES implies)?
?atom: ("~" | "not"i) atom -> none
     | "(" any ")"
     | NAME -> truth
     | (NAME | REGISTER | "[" NAME "]") RELATION operand ("|" operand)* -> comparison
operand: "&"? NAME | REGISTER | MINUS? NUMBER | "(" expression ")"

block: "{" statement* "}"
?statement: block
     | type declarator ("," declarator)* ";" -> declaration
     | [expression] ";" -> evaluation
     | "if"i "(" expression ")" statement ["else"i statement] -> if_else
     | "while"i "(" expression ")" statement -> while_loop
     | "do"i statement "while"i "(" expression ")" ";" -> do_loop
     | "for"i "(" statement [expression] ";" [expression] ")" statement -> for_loop
     | NAME ":" statement -> label
     | "goto"i NAME ";" -> goto
     | "break"i ";" -> break_loop
     | "continue"i ";" -> continue_loop
     | "return"i [expression] ";" -> return_value
declarator: STAR* NAME ["=" assignment]

?expression: assignment ("," assignment)*
?assignment: choice | unary ASSIGN assignment -> assign
?choice: either | either "?" expression ":" choice
?either: both ("||" both)*
?both: chain ("&&" chain)*
?chain: unary (BINARY unary)*
?unary: postfix
     | PREFIX unary -> prefix
     | STEP unary -> step_first
     | "(" type STAR* ")" unary -> cast
?postfix: NAME -> name
     | NUMBER -> number
     | "(" expression ")" -> group
     | NAME "(" (assignment ("," assignment)*)? ")" -> call
     | postfix STEP -> step_last

TYPE.2: /(int|long|short|char|unsigned|signed|void|bool|const|volatile|static|inline)\b/i
     | /(struct\s+\w+|[a-z]\w*_t|[us](8|16|32|64))\b/i
REGISTER.3: /p?[0-9]{1,4}\s*:\s*[a-z_]\w*/i
NAME: /[a-z_][a-z0-9_]*/i
NUMBER: /(0x[0-9a-f]+|[0-9]+)[ul]*/i
STEP.2: "++" | "--"
ASSIGN.1: /(<<|>>|[-+*\/%&|^])?=(?!=)/
BINARY: /<<|>>|[<>=!]=|[-+*\/%^<>]|&(?!&)|\|(?!\|)/
PREFIX: /[-+!~*&]/
RELATION: /[<>=!]=|[<>=]/
_IMPLIES.1: "=>"
STAR: "*"
MINUS: "-"
%ignore /\s+/
"""

_HINTS = {
    r"->|\w\.[A-Za-z_]|\w\[": "there are no structures or arrays, so give each field a variable of its own",
    r"\bswitch\b": "write `switch` with `if`",
    r"\(\s*\{": "write a statement expression as a function",
    r"\b(typeof|typedef|enum|sizeof)\b": "`typeof`, `typedef`, `enum` and `sizeof` are not supported",
    r"\(\*\s": "inside a function, comments are written /* */ or //",
}


@dataclass(frozen=True)
class Parsed:
    file: Path
    # The file with its comments and heading blanked out.
    written: str
    # A node's positions are in the code that this has.
    macros: Expanded
    tree: Node
    # Each line of a comment, with its number.
    comments: tuple[tuple[int, str], ...]

    def where(self, node: Node | lark.Token) -> Location:
        return Location(self.file, line_of(node))

    def text(self, node: Node) -> str:
        return " ".join(self._restored(node.meta.start_pos, node.meta.end_pos, []).split())

    def edited(self, edits: Sequence[tuple[Node, str]]) -> str:
        """As written, with new text for some nodes. A macro is written out only if an edit falls in it."""
        spans = [(node.meta.start_pos, node.meta.end_pos, text) for node, text in edits]
        lined = [
            (start, end, text + "\n" * self.macros.code.count("\n", start, end)) for start, end, text in spans
        ]
        return self._restored(0, len(self.macros.code), lined)

    def _restored(self, start: int, end: int, edits: list[tuple[int, int, str]]) -> str:
        restored = [
            (max(each.start - 1, start), min(each.end, end), each.written)
            for each in self.macros.rewrites
            if start <= each.start and each.stop <= end
            if not any(first < each.stop and each.start < last for first, last, _ in edits)
        ]
        pieces = []
        for first, last, text in sorted([*edits, *restored]):
            pieces += [self.macros.code[start:first], text]
            start = last
        return "".join(pieces) + self.macros.code[start:end]

    def line(self, number: int) -> str:
        return " ".join(self._lines[number - 1].split())

    @cached_property
    def _lines(self) -> list[str]:
        return self.written.split("\n")


def line_of(node: Node | lark.Token) -> int:
    return (node.line if isinstance(node, lark.Token) else getattr(node.meta, "line", 1)) or 1


def nodes(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, lark.Tree)]


def tokens(node: Node, *kinds: str) -> list[lark.Token]:
    return [child for child in node.children if isinstance(child, lark.Token) and child.type in kinds]


@cache
def _parser() -> lark.Lark:
    # Building the tables is a noticeable part of a short check, but reading a file must not need the cache.
    try:
        tables = str(cache_dir("parser") / "litmus")
    except NoCache:
        tables = ""
    return lark.Lark(_GRAMMAR, parser="lalr", propagate_positions=True, cache=tables)


def parse(file: Path, text: str, header: bool = True, options: Mapping[str, object] | None = None) -> Parsed:
    """`options` has other values for the file's switches."""
    written, remarks = comments.split(file, text)
    written = comments.without_heading(file, written) if header else written
    _limit_length(file, written)
    expanded = expand(file, written, options or {})
    _limit_length(file, expanded.code)
    try:
        tree = _parser().parse(expanded.code)
    except lark.UnexpectedInput as error:
        raise _unexpected(file, expanded.code, error) from None
    _limit_depth(file, tree)
    return Parsed(file, written, expanded, tree, remarks)


def _limit_length(file: Path, code: str) -> None:
    if len("".join(code.split())) > MAX_CODE:
        raise BadInput(f"the code is longer than the limit of {MAX_CODE:,} characters", Location(file, 1))


def _unexpected(file: Path, code: str, error: lark.UnexpectedInput) -> BadInput:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return BadInput("the file ends too early", Location(file, code.rstrip().count("\n") + 1))
    cause = f"did not expect {str(token or getattr(error, 'char', ''))[:40]!r} here"
    line = code.split("\n")[error.line - 1]
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")
    first = not line[: error.column - 1].strip()
    if not hint and first and "SEMICOLON" in getattr(error, "expected", ()):
        hint = "is a `;` missing before it?"
    return BadInput(f"{cause}; {hint}" if hint else cause, Location(file, error.line))


def _limit_depth(file: Path, tree: Node) -> None:
    """Each operator of a chain such as a + b + c counts as a level."""
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if node.data in ("chain", "both", "either", "any", "all", "comparison"):
            depth += len(nodes(node)) - 1
        if depth > MAX_DEPTH:
            cause = f"this is nested deeper than the limit of {MAX_DEPTH} levels"
            raise BadInput(cause, Location(file, line_of(node)))
        pending += [(child, depth + 1) for child in nodes(node)]
