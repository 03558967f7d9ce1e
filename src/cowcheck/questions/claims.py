"""Claim files: a question about a design, with the expected answer.

docs/guides/regression.md has the format.
"""

import fnmatch
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.core.model import Design, Expected
from cowcheck.core.result import Verdict
from cowcheck.host import tomlfile
from cowcheck.host.paths import MODELS
from cowcheck.host.tomlfile import TomlTable
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.systems import litmus, registry
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.scenario import Scenario

SHIPPED = MODELS / "claims"

_HEADER = "each starts with the line [[claim]]"
_COMMON = ("name", "says", "expect", "deep")
_SEARCH = (
    "properties",
    "bounds",
    "engine",
    "reduction",
    "focus",
    "except_known",
    "violated",
    "length",
    "states",
    "steps",
    "bug_class",
)
# Each kind of claim with its keys and its verdicts.
_KINDS = {
    "check": ((*designs.CHANGES, *_SEARCH), (Verdict.HOLDS, Verdict.VIOLATED)),
    "prove": ((*designs.CHANGES, "properties", "except_known"), (Verdict.PROVED, Verdict.UNPROVED)),
    "theorem": ((), (Verdict.PROVED,)),
    "run": ((*designs.CHANGES, "design", "violated"), (Verdict.HOLDS, Verdict.VIOLATED)),
}


@dataclass(frozen=True)
class Claim:
    name: str
    says: str
    where: Location
    kind: str
    expect: Verdict
    deep: bool = False
    theorem: str = ""
    design: Design | None = None
    scenarios: tuple[Scenario, ...] = ()
    properties: tuple[str, ...] = ()
    bounds: dict[str, int] = field(default_factory=dict)
    engine: str | None = None
    reduction: bool = True
    violated: tuple[str, ...] = ()
    # What else the result must show, where the claim says: length, states, steps, bug_class.
    details: dict[str, object] = field(default_factory=dict)
    focus: bool = False
    except_known: bool = False
    # For a litmus test that is a claim itself: its `Result:` comment, or why it has nothing to judge.
    said: Expected | None = None
    unjudged: str = ""


def load(paths: Iterable[Path], run_extensions: bool = False) -> list[Claim]:
    """The claims in the files, and in the folders' TOML files and litmus tests. Designs are passed over."""
    claims: dict[str, Claim] = {}
    opened: dict[tuple[str, Path | str], Design] = {}

    def design(name: str, where: Location) -> Design:
        """Many claims are about one design."""
        if (name, where.file) not in opened:
            opened[name, where.file] = designs.load(name, where, run_extensions)
        return opened[name, where.file]

    for path in paths:
        tables = (table for file in _claim_files(path) for table in file.tables("claim"))
        found = [_claim(table, design) for table in tables]
        found += _results(path, {claim.design.model for claim in found if claim.design})
        if not (path.is_dir() and found) and all(claim.unjudged for claim in found):
            hint = "add a comment such as `Result: Never`" if _is_litmus(path) else _HEADER
            raise BadInput(f"there are no claims here; {hint}", Location(path))
        for claim in found:
            if claim.name in claims:
                raise BadInput(
                    f"the name '{claim.name}' is taken, at {claims[claim.name].where}", claim.where
                )
            claims[claim.name] = claim
    runs = [claim for claim in claims.values() if claim.kind == "run"]
    designs.warn_of_unknown_designs(
        [played for claim in runs for played in claim.scenarios],
        [claim.design for claim in runs if claim.design],
    )
    return list(claims.values())


def _claim_files(path: Path) -> list[TomlTable]:
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".toml")
        tables = [table for table in map(tomlfile.load, files) if not _is_design(table)]
    else:
        tables = [] if _is_litmus(path) else [tomlfile.load(path)]
    for table in tables:
        if not table.tables("claim"):
            what = "this is no design, and it has no claims" if path.is_dir() else "there are no claims here"
            raise BadInput(f"{what}; {_HEADER}", table.where(*list(table)[:1]))
        table.allow(["claim"])
    return tables


def _is_design(table: TomlTable) -> bool:
    """By its keys alone, since a file that others extend need not be a whole design."""
    keys = set(table)
    is_part = keys <= set(designs.KEYS) and bool(keys & {"extends", "rules", "model"})
    return is_part or designs.describes_a_race(table)


def _is_litmus(path: Path) -> bool:
    return path.suffix.lower() == litmus.SUFFIX and not path.is_dir()


def _results(path: Path, claimed: set[str]) -> Iterator[Claim]:
    """A litmus test's `Result:` comment is a claim, named after the file. Other claims cover `claimed`."""
    folder, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
    for file in filter(_is_litmus, files):
        design, name = designs.load(file), file.relative_to(folder).with_suffix("").as_posix()
        claim = Claim(name, design.description, Location(file), "check", Verdict.HOLDS, design=design)
        if said := registry.model(design.model).expected(design):
            violated = (said.property,) if said.verdict == Verdict.VIOLATED else ()
            yield replace(claim, where=said.where, expect=said.verdict, violated=violated, said=said)
        elif design.model not in claimed:
            why = f"{file.name} was not checked: it has no comment such as `Result: Never` that is understood"
            yield replace(claim, name=f"{name}{file.suffix}", unjudged=why)


def select(claims: list[Claim], pattern: str, deep: bool) -> list[Claim]:
    """Those whose name contains the pattern, which may have shell wildcards."""
    matching = [claim for claim in claims if fnmatch.fnmatchcase(claim.name.lower(), f"*{pattern.lower()}*")]
    if not matching:
        raise unknown("claim", pattern, (claim.name for claim in claims))
    if not (chosen := [claim for claim in matching if deep or not claim.deep]):
        raise BadInput(f"only deep claims match {pattern!r}; add --deep")
    return chosen


def _claim(table: TomlTable, load_design: Callable[[str, Location], Design]) -> Claim:
    table.allow({*_COMMON, *_KINDS, *(key for keys, _ in _KINDS.values() for key in keys)})
    kinds = [kind for kind in _KINDS if kind in table.values]
    if len(kinds) != 1:
        raise BadInput(f"a claim needs exactly one of the keys {', '.join(_KINDS)}", table.where())
    kind = kinds[0]
    keys, verdicts = _KINDS[kind]
    for key in table:
        if key not in (*_COMMON, kind, *keys):
            raise BadInput(f"'{key}' makes no sense in a {kind} claim", table.where(key))
    for key in ("name", "expect", *(["design"] if kind == "run" else [])):
        if not table.get(key, str, "").strip():
            raise BadInput(f"the claim has no '{key}'", table.where())
    name, says, subject = (table.get(key, str, "").strip() for key in ("name", "says", kind))
    expect = Verdict(table.name("expect", verdicts, f"result for a {kind} claim"))
    deep = table.get("deep", bool, False)
    if kind == "theorem":
        return Claim(name, says, table.where(), kind, expect, deep, theorem=subject)

    design_key = "design" if kind == "run" else kind
    design = designs.change(load_design(table.get(design_key, str, ""), table.where(design_key)), table)
    if isinstance(table.values.get("except_known"), list):
        listed = table.names("except_known", [*design.known, *design.dropped], "known issue")
        design = replace(design, known={name: design.known[name] for name in listed if name in design.known})
        except_known = True
    else:
        except_known = table.get("except_known", bool, False)
    model = registry.model_of(design)
    available = model.properties_of(design)
    properties = table.names("properties", available, "property")
    violated = table.names("violated", available, "property")
    if bool(violated) != (expect == Verdict.VIOLATED):
        cause = 'expect = "violated" goes with a list of the properties, as in violated = ["inv3"]'
        raise BadInput(cause, table.where("violated" if violated else "expect"))
    bounds = {key: table.table("bounds").get(key, int, 0) for key in table.table("bounds")}
    verify.validate_bounds(model, bounds, table.where("bounds"))
    details: dict[str, type] = {"length": int, "states": int, "steps": list, "bug_class": str}
    return Claim(
        name,
        says,
        table.where(),
        kind,
        expect,
        deep,
        design=design,
        scenarios=_scenarios(subject, table.where("run")) if kind == "run" else (),
        properties=properties,
        bounds=bounds,
        engine=table.name("engine", model.engines, "engine") or None,
        reduction=table.get("reduction", bool, True),
        focus=table.get("focus", bool, False),
        except_known=except_known,
        violated=violated,
        details={key: table.get(key, kind, kind()) for key, kind in details.items() if key in table.values},
    )


def _scenarios(pattern: str, where: Location) -> tuple[Scenario, ...]:
    wanted = Path(where.file).parent / pattern
    if not (files := sorted(wanted.parent.glob(wanted.name))):
        raise BadInput(f"no scenario file matches {wanted}", where)
    return tuple(map(scenario.load, files))
