"""Results, kept under a hash of everything that decides them."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from cowcheck.core.result import Check, Proof, Result, Search, Trace, TraceStep, Verdict
from cowcheck.host import outfile
from cowcheck.host.paths import PACKAGE, cache_dir

# Lark reads rules and litmus tests, and Z3 also chooses some of TLC's searches.
_LIBRARIES = ("lark", "z3-solver")

R = TypeVar("R", bound=Result)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    """In the order of their paths, since files in different folders may share a name."""
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in sorted(files)]


@cache
def own_code() -> str:
    """Translating a design and reading an engine's answer decide a result as much as a spec does."""
    from importlib import metadata

    folders = (PACKAGE, (PACKAGE / "smt").resolve())
    code = [_contents(folder.rglob("*.py")) for folder in folders]
    return _digest(repr((code, sys.version, [*map(metadata.version, _LIBRARIES)])))


def key(engine: str, sources: Iterable[Path], *question: object) -> str:
    """`question` must have a repr that says all about it."""
    # Only here, since it loads every engine, and a run without the cache needs just one.
    from cowcheck.engines import builds

    return _digest(repr((own_code(), engine, builds.fingerprint(engine), _contents(sources), question)))


def remember(make_key: Callable[[], str], compute: Callable[[], R], enabled: bool = True) -> R:
    return remember_all(make_key, lambda: [compute()], enabled)[0]


def remember_all(
    make_key: Callable[[], str], compute: Callable[[], list[R]], enabled: bool = True
) -> list[R]:
    if not enabled or os.environ.get("COWCHECK_NO_CACHE"):
        return compute()
    name = make_key()
    if found := _load(name):
        return found
    results = compute()
    # The other verdicts may come from a timeout. A spec may have been edited during the run.
    settled = all(result.verdict in (Verdict.HOLDS, Verdict.VIOLATED, Verdict.PROVED) for result in results)
    if settled and make_key() == name:
        body = json.dumps([asdict(result) for result in results])
        with contextlib.suppress(OSError):
            outfile.replace(cache_dir("results") / name, f"{_digest(name + body)}\n{body}")
    return results


def _load(name: str) -> list[Any] | None:
    try:
        checksum, _, body = (cache_dir("results") / name).read_text(encoding="utf-8").partition("\n")
    except (OSError, ValueError):
        return None
    return [_result(fields) for fields in json.loads(body)] if checksum == _digest(name + body) else None


def _result(fields: dict[str, Any]) -> Result:
    if trace := fields["trace"]:
        steps = {part: [TraceStep(**step) for step in trace[part]] for part in ("steps", "sequel")}
        fields["trace"] = Trace(**trace | steps)
    fields["searches"] = [Search(**search) for search in fields["searches"]]
    fields.update(verdict=Verdict(fields["verdict"]), cached=True)
    if fields.get("argued"):
        fields["argued"] = _result(fields["argued"])
    return Proof(**fields) if "obligations" in fields else Check(**fields)
