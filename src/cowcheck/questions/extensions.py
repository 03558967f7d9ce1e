"""The key `extension` of a design: the Python files that it names, and the properties that they bring."""

import ast
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cowcheck.core.errors import BadInput
from cowcheck.core.model import Design, Extension, Model
from cowcheck.host import textfile
from cowcheck.host.tomlfile import TomlTable
from cowcheck.systems import registry


def has_any(table: TomlTable) -> bool:
    return bool(table.values.get("extension"))


def refuse(tables: Iterable[TomlTable], model: Model) -> None:
    for table in tables:
        if files := _files(table, model):
            raise registry.refusal(files[0], table.where("extension"))


def added(base: Design, table: TomlTable, model: Model, allowed: bool) -> Design:
    """The properties that an extension brings are checked unless a list leaves them out."""
    for path in _files(table, model):
        if not any(path.samefile(earlier.path) for earlier in base.extensions):
            before = _declared(base)
            base = replace(base, extensions=(*base.extensions, Extension(path, textfile.read(path), allowed)))
            new = [name for name in _declared(base) if name not in before]
            base = replace(base, properties=(*base.properties, *new))
    return base


def properties(design: Design, table: TomlTable) -> list[str]:
    """Those that the table may list. A file that has not run may have any."""
    if _may_run(design):
        return _declared(design)
    listed = [name.strip().lower() for name in table.get("properties", list, []) if isinstance(name, str)]
    return list(dict.fromkeys([*_declared(design), *design.properties, *listed]))


def _may_run(design: Design) -> bool:
    return all(extension.allowed for extension in design.extensions)


def _declared(design: Design) -> list[str]:
    if _may_run(design):
        return list(registry.model_of(design).properties_of(design))
    written = [name for extension in design.extensions for name in _written_out(extension)]
    return [*registry.model(design.model).properties, *written]


def _written_out(extension: Extension) -> list[str]:
    """The names in `PROPERTIES = {...}`, as far as reading can tell."""
    try:
        statements = ast.parse(extension.text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    for statement in reversed(statements):
        match statement:
            case ast.Assign([ast.Name("PROPERTIES")], ast.Dict(keys)) | ast.AnnAssign(
                ast.Name("PROPERTIES"), _, ast.Dict(keys)
            ):
                return [str(key.value) for key in keys if isinstance(key, ast.Constant)]
    return []


def _files(table: TomlTable, model: Model) -> list[Path]:
    named, where = table.values.get("extension", []), table.where("extension")
    names = [named] if isinstance(named, str) else named
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BadInput("'extension' must be a path in quotes, or a list of those", where)
    if names and not model.extensible:
        raise BadInput(
            f"only a hardware design can have an extension, and this is a {model.name} design", where
        )
    paths = [table.file.parent / name.strip().replace("\\", "/") for name in names]
    for path in paths:
        if not os.path.isfile(path):  # noqa: PTH113, since Path's raises for a name that is too long
            raise BadInput(f"there is no Python file {str(path)[:200]!r}", where)
    return paths
