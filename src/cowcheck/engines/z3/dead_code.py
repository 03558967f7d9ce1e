"""Refuses an extension with code that never runs, since its verdict would be that of the shipped design."""

import ast
import difflib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Extension


def refuse(extension: Extension, called: Mapping[str, Collection[str]], every: Sequence[Extension]) -> None:
    """`called` has each class that is part of a system, with the methods that cowcheck itself calls."""
    tree = ast.parse(extension.text)
    mentions = sum((_mentions(ast.parse(each.text)) for each in every), Counter[str]())
    for scope in ast.walk(tree):
        known = called.get(scope.name, ()) if isinstance(scope, ast.ClassDef) else ()
        for line, cause in (*_hidden(scope), *_uncalled(scope, known, mentions)):
            raise BadInput(cause, Location(extension.path, line))


def _mentions(tree: ast.AST) -> Counter[str]:
    fields = {ast.Attribute: "attr", ast.Name: "id", ast.Constant: "value"}
    return Counter(str(getattr(node, fields[type(node)])) for node in ast.walk(tree) if type(node) in fields)


def _hidden(scope: ast.AST) -> Iterator[tuple[int, str]]:
    unused: dict[str, int] = {}
    for node in scope.body if isinstance(scope, ast.Module | ast.ClassDef) else ():
        for used in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
            unused.pop(used, None)
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            if node.name in unused:
                yield node.lineno, f"`{node.name}` hides the one on line {unused[node.name]}"
            unused[node.name] = node.lineno


def _uncalled(scope: ast.AST, known: Collection[str], mentions: Counter[str]) -> Iterator[tuple[int, str]]:
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, ast.FunctionDef) or node.name in known or node.name.startswith("_"):
            continue
        is_method = any(each.arg == "self" for each in node.args.args[:1])
        if not is_method or mentions[node.name] > _mentions(node)[node.name]:
            continue
        close = difflib.get_close_matches(node.name, known, n=1, cutoff=0.8)
        # A spare formula changes nothing.
        if close or not known or not isinstance(node.body[-1], ast.Return):
            hint = f"did you mean `{close[0]}`?" if close else "call it, or mark it with `@action`"
            place = "put it in a class that extends a system"
            yield node.lineno, f"`{node.name}` never runs; {hint if known else place}"
