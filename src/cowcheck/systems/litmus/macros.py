"""Runs the C preprocessor pcpp on a litmus file. Each line keeps its number."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import pcpp

from cowcheck.core.errors import BadInput, Location
from cowcheck.systems.litmus import LIBRARY

MAX_TOKENS = 200_000

_DIRECTIVES = ("define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif")
# These are refused unless an #if leaves them out.
_OTHERS = ("include", "error", "warning", "pragma", "line")
_DIRECTIVE = re.compile(r"(^ *#(?:.*\\\n)*.*)", re.M)
_NUMERIC = re.compile(r"([\W\d]|\b(0x[\da-f]+|\d+)[ul]*\b|true|false)+", re.I)


@dataclass(frozen=True)
class Rewrite:
    """A directive, the lines that it left out, or a use of a macro."""

    # Where its expansion is in the code. Between `stop` and `end` are only the newlines that it had.
    start: int
    stop: int
    end: int
    written: str


@dataclass(frozen=True)
class Expanded:
    code: str
    rewrites: tuple[Rewrite, ...]
    # The macros that are true or false, which a design may set, with their lines.
    switches: Mapping[str, tuple[bool, int]]
    names: frozenset[str]


@cache
def _of_the_library() -> list[str]:
    return re.findall(r"^#define (.*)", LIBRARY.read_text(encoding="utf-8"), re.M)


def _text(tokens: list[Any]) -> str:
    """Tokens that were apart stay apart, so that - and -1 do not become --1."""
    ends = [-1, *(token.lexpos + len(token.value) for token in tokens)]
    spaced = (" " * (token.lexpos != end) + token.value for token, end in zip(tokens, ends, strict=False))
    return "".join(spaced).strip()


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    macros: dict[str, Any]

    def __init__(self, file: Path, text: str, options: Mapping[str, object]) -> None:
        self._file, self._written, self._options = file, text, options
        self._line = self._work = 0
        self._missing = ""
        self.switches: dict[str, tuple[bool, int]] = {}
        # The file's own macros.
        self.defined: dict[str, str] = {}
        super().__init__()
        self.macros.clear()
        self.expand_linemacro = self.expand_filemacro = self.expand_countermacro = False
        for definition in _of_the_library():
            self.define(definition)

    def tokens(self) -> list[Any]:
        # To pcpp, a clause's `/\` would join two lines.
        text = re.sub(r"/\\$", "/@", self._written, flags=re.M)
        text = re.sub(r"^ *# *\w+", lambda found: found[0].lower(), text, flags=re.M)
        try:
            found = list(self.parsegen(text))
            # A constant may be used above its definition, where C would not know the name.
            self.macros = {name: macro for name, macro in self.macros.items() if self._is_constant(name)}
            return [token for token in self.expand_macros(found) if token.value.strip()]
        except RecursionError:
            self._refuse("the macros are nested too deeply")
        except IndexError:
            self._refuse("this directive is incomplete")

    def _is_constant(self, name: str) -> bool:
        body = self.defined.get(name, "")
        return bool(body) and self.macros[name].arglist is None and _is_value(name, body)

    def _refuse(self, cause: str, line: int = 0) -> NoReturn:
        raise BadInput(cause, Location(self._file, line or self._line or 1))

    def on_error(self, _: str, line: int, message: str) -> None:
        cause = message.partition(" due to ")[0].strip()
        self._refuse(cause[0].lower() + cause[1:200] + self._missing, line)

    def on_directive_handle(self, directive: Any, arguments: list[Any], *rest: Any) -> bool:
        self._line = directive.lineno
        if directive.value not in (*_DIRECTIVES, *_OTHERS) or _text(arguments) == "once":
            self.on_directive_unknown(directive, arguments)
        return True

    def on_directive_unknown(self, directive: Any, arguments: list[Any], *_: Any) -> None:
        if directive.value == "error":
            self._refuse(f"#error {_text(arguments)[:200]}")
        self._refuse(f"`#{directive.value[:40]}` is not supported")

    def include(self, *_: Any) -> None:
        self._refuse("`#include` is not supported; copy what the test needs into it")

    def on_unknown_macro_in_expr(self, name: str) -> int:
        return int(name.lower() == "true")

    def on_unknown_macro_function_in_expr(self, name: str) -> None:
        self._missing = f"; there is no macro '{name[:80]}'"
        raise NameError(name)

    def define(self, tokens: Any) -> None:
        if isinstance(tokens, str):
            super().define(tokens)
            return
        name, body = tokens[0].value, " ".join("".join(token.value for token in tokens[1:]).split())
        if tokens[0].type != self.t_ID:
            self._refuse("a macro needs a name")
        if name in self.macros and self.defined.get(name, body) != body:
            self._refuse(f"'{name}' is already defined")
        self.defined[name] = body
        # After a constant, C has no use for a `;`, unless the next statement starts with a sign.
        ended = body.endswith(";") and _is_value(name, body) and tokens[1].type in self.t_WS
        if ended and not re.search(rf"(?<!define )\b{name}\s*[-+*]", self._written):
            tokens, body = tokens[:-1], body[:-1].strip()
        if body.lower() in ("true", "false"):
            self._define_switch(name, body.lower() == "true")
        else:
            super().define(tokens)

    def _define_switch(self, name: str, default: bool) -> None:
        if self.switches.setdefault(name.lower(), (default, self._line))[0] != default:
            self._refuse(f"'{name}' is already a switch")
        super().define(f"{name} {str(bool(self._options.get(name.lower(), default))).lower()}")

    def expand_macros(self, tokens: list[Any], expanding_from: Any = ()) -> Any:
        self._work += len(tokens)
        if self._work > MAX_TOKENS:
            self._refuse(f"the macros expand to more than the limit of {MAX_TOKENS:,} tokens")
        return super().expand_macros(tokens, list(expanding_from))


def _is_value(name: str, body: str) -> bool:
    is_code = re.search(r"\w *\(|[^=!<>]=[^=]|[{}]|\+\+|--|\b(return|goto|break|continue)\b", body)
    return not is_code and (name.isupper() or bool(_NUMERIC.fullmatch(body)))


def _pieces(text: str, tokens: list[Any]) -> Iterator[tuple[str, list[Any] | None]]:
    """The text in order, each piece with what replaces it, or with None if it stays."""
    at, line, made = 0, 1, list[Any]()
    for token in [*tokens, None]:
        if getattr(token, "expanded_from", None):
            made.append(token)
            continue
        start, end = (token.lexpos, token.lexpos + len(token.value)) if token else (len(text), len(text))
        for gap in filter(None, _DIRECTIVE.split(f"${text[at:start]}" if at else text[:start])):
            gap = gap.removeprefix("$")
            line += gap.count("\n")
            own = [] if _DIRECTIVE.fullmatch(gap) else [each for each in made if each.lineno <= line]
            made = made[len(own) :]
            before, written, after = gap.partition(gap.strip() or "\0")
            yield from [(before, None), *[(written, own)] * bool(written), (after, None)]
        yield text[start:end], None
        at = end


def expand(file: Path, text: str, options: Mapping[str, object]) -> Expanded:
    """`text` has no comments, and `options` has other values for its switches."""
    if (odd := text.find("??")) >= 0:
        raise BadInput("did not expect '??' here", Location(file, text.count("\n", 0, odd) + 1))
    text = "\n".join(re.sub(r"\s", " ", line).rstrip() for line in text.split("\n"))
    preprocessor = _Preprocessor(file, text, options)
    code: list[str] = []
    rewrites, length, depth, last = [], 0, 0, ""
    for written, made in _pieces(text, preprocessor.tokens()):
        piece = written if made is None else _text(made)
        if made is not None:
            # A clause is not C, and there a macro stands for its value.
            if made[1:] and not depth and last in ("=", "<", ">", "|") and not re.match(r"\w+ *:", piece):
                piece = f"({piece})"
            start, piece = length + 1, f" {piece} " + "\n" * written.count("\n")
            rewrites.append(Rewrite(start, start + len(piece.strip()), length + len(piece), written))
        code.append(piece)
        length, depth = length + len(piece), depth + piece.count("{") - piece.count("}")
        last = piece.strip()[-1:] or last
    return Expanded("".join(code), tuple(rewrites), preprocessor.switches, frozenset(preprocessor.defined))
