"""Design files: finding them, following `extends`, and checking every name against the model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from cowcheck.core import rules
from cowcheck.core.catalogue import ENTRIES, RULES, hints
from cowcheck.core.catalogue.options import FORMER
from cowcheck.core.errors import BadInput, Location, unknown, warn
from cowcheck.core.model import Design, Model, OptionValue
from cowcheck.core.rules import Rule
from cowcheck.core.vocabulary import RULE_FEATURES
from cowcheck.host import tomlfile
from cowcheck.host.paths import MODELS
from cowcheck.host.tomlfile import TomlTable
from cowcheck.questions import extensions
from cowcheck.systems import litmus, registry
from cowcheck.systems.cow import invariants, issues
from cowcheck.systems.cow.scenario import Scenario

MAX_EXTENDS = 64
_MOST_SCOPES = 8
# The keys with which a design, or a claim, changes the design that it builds on.
CHANGES = ("rules", "options", "features", "may_go_stale")
KEYS = ("extends", "description", "model", "properties", "known", "invariants", "extension", *CHANGES)


@cache
def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((MODELS / "designs").rglob("*.toml"))} | litmus.SHIPPED


def find(name: str, where: Location | None = None) -> Path:
    """A shipped name, or a path; one that a file gives is relative to that file."""
    name = name.strip()
    folder = Path(where.file).parent if where else Path()
    if found := shipped().get(name.lower()):
        local = folder / f"{name}{found.suffix}"
        if local.is_file() and local.resolve() not in (found, where and Path(where.file).resolve()):
            warn(f"'{name}' is the shipped design; write '{local.name}' for your file {local}", where)
        return found
    try:
        for spelling in (name, f"{name}.toml", name.replace("\\", "/")):
            if (folder / spelling).exists() and not (folder / spelling).is_dir():
                return folder / spelling
    except (OSError, ValueError):
        raise BadInput(f"{name[:80]!r} is not a usable file name", where) from None
    if "/" in name or name.lower().endswith(".toml") or registry.is_file(name):
        raise BadInput(f"there is no design file {folder / name}", where)
    raise unknown("design", name, shipped(), where)


def describes_a_race(table: TomlTable) -> bool:
    """Whether it is the file that goes with a race in TLA+."""
    return (
        not {"model", "extends", "rules", "claim"} & set(table) and table.file.with_suffix(".tla").is_file()
    )


def table_of(path: Path) -> TomlTable:
    """A race in a file of its own reads as the design that has it for a model, and changes nothing."""
    if not registry.is_file(path):
        table = tomlfile.load(path)
        return table_of(path.with_suffix(".tla")) if describes_a_race(table) else table
    return TomlTable(path, {"model": path.name, "description": registry.model(str(path)).description}, {})


def _model(table: TomlTable) -> Model:
    if registry.is_file(named := table.get("model", str, "").strip()):
        return registry.model(str(find(named, table.where("model"))))
    return registry.model(table.name("model", registry.MODULES, "model", "cow"))


def load(name: str | Path, where: Location | None = None, run_extensions: bool = False) -> Design:
    """Without `run_extensions`, a design with a Python file of the user's is refused."""
    chain = _chain(name, where)
    if not run_extensions:
        extensions.refuse(_users(chain), _model(chain[-1]))
    design = _merged(chain, allowed=True)
    registry.model_of(design).vet(design)
    return design


def read(name: str | Path) -> Design:
    """Runs no extension. A design that has one can then be shown, and nothing can be asked about it."""
    chain = _chain(name, None)
    return _merged(chain, allowed=False) if any(map(extensions.has_any, _users(chain))) else load(name)


def comments(name: str) -> dict[str, list[str]]:
    """For each rule, option and known issue, the comment above it in the last file that sets it."""
    return {
        key: section.comment(key)
        for table in reversed(_chain(name, None))
        for section in map(table.table, ("rules", "options", "known"))
        for key in section
    }


def scopes(name: str, design: Design) -> list[str]:
    """A verdict is about what a rule covers in the model, which may be less than the user has in mind."""
    if design.model != "cow" or find(name) in shipped().values():
        return []
    if len(design.own) > _MOST_SCOPES:
        return [f"You set {len(design.own)} rules and options. `cowcheck show NAME` has the scope of each."]
    return [f"You set {each}. {ENTRIES[each].limits}" for each in design.own]


def _chain(name: str | Path, where: Location | None) -> list[TomlTable]:
    """The design's file, and then each that it extends."""
    chain = [table_of(find(str(name), where))]
    while "extends" in chain[-1].values:
        line = chain[-1].where("extends")
        path = find(chain[-1].get("extends", str, ""), line)
        if path.resolve() in (table.file.resolve() for table in chain):
            names = " -> ".join([*(table.file.name for table in chain), path.name])
            raise BadInput(f"'extends' goes round in a cycle: {names}", line)
        if len(chain) == MAX_EXTENDS:
            raise BadInput(f"'extends' goes deeper than the limit of {MAX_EXTENDS} files", line)
        chain.append(table_of(path))
    return chain


def _users(chain: list[TomlTable]) -> list[TomlTable]:
    ours = set(shipped().values())
    return [table for table in chain if table.file not in ours]


def _merged(chain: list[TomlTable], allowed: bool) -> Design:
    model = _model(chain[-1])
    design = _defaults(model)
    for table in reversed(chain):
        design = _extend(design, table, model, allowed)
    if missing := [rule for rule in model.rules if rule not in design.rules]:
        cause = f'no rule for {", ".join(missing)}; give each, or start the file with extends = "relcop"'
        raise BadInput(cause, chain[0].where("rules"))
    return replace(design, own=_own(design, chain))


def _own(design: Design, chain: list[TomlTable]) -> tuple[str, ...]:
    """What the user's files set. A shipped design has its own, but for rules that it keeps for its heirs."""
    if mine := _users(chain):
        return tuple(dict.fromkeys(name for table in mine for name in _written(table)))
    return tuple(name for name in _written(chain[0]) if RULE_FEATURES.get(name) in (None, *design.features))


def _written(table: TomlTable) -> list[str]:
    options = (FORMER[name][0] if name in FORMER else name for name in table.table("options"))
    return [*table.table("rules"), *(key for key in table if key == "may_go_stale"), *options]


def _defaults(model: Model) -> Design:
    return Design(
        name="",
        model=model.name,
        options={name: option.default for name, option in model.options.items()},
        properties=model.default_properties,
        rules={
            name: rules.parse(asked.default, asked.fields)
            for name, asked in model.rules.items()
            if asked.default
        },
        features=model.default_features,
    )


def _extend(base: Design, table: TomlTable, model: Model, allowed: bool) -> Design:
    if misplaced := next(
        (key for key in table if key not in KEYS and key in {*model.rules, *model.options}), None
    ):
        section = "rules" if misplaced in model.rules else "options"
        raise BadInput(f"'{misplaced}' belongs under the line [{section}]", table.where(misplaced))
    table.allow(KEYS)
    if "model" in table.values and _model(table).name != model.name:
        raise BadInput(f"the design that this one extends has the model '{model.name}'", table.where("model"))
    if table.values.get("properties") == []:
        raise BadInput("'properties' is empty, so nothing would be checked", table.where("properties"))
    for key, what in {"known": "known issues", "invariants": "invariants"}.items():
        if key in table.values and not model.rules:
            raise BadInput(f"a {model.name} design cannot declare {what}", table.where(key))
    base = extensions.added(base, table, model, allowed)
    design = replace(
        change(base, table),
        name=table.file.stem,
        description=table.get("description", str, "").strip(),
        invariants=invariants.read(table.table("invariants"), base.invariants, KEYS),
        is_linux=base.is_linux or table.file.parent == MODELS / "designs" / "linux",
    )
    available = extensions.properties(design, table)
    listed = table.names("properties", available, "property") or design.properties
    known = issues.read(table.table("known"), design, available)
    return replace(
        design,
        # No list leaves out an invariant, which would then seem to hold.
        properties=tuple(name for name in available if name in (*listed, *design.invariants)),
        known=known,
        dropped=tuple(name for name in (*design.dropped, *design.known) if name not in known),
    )


def change(base: Design, table: TomlTable) -> Design:
    """The design with the table's rules, options and features."""
    model = registry.model(base.model)
    for key in ("rules", "features", "may_go_stale"):
        if key in table.values and not model.rules:
            raise BadInput(f"a {model.name} design has [options], and no '{key}'", table.where(key))
    written, options = table.table("rules"), table.table("options")
    for section in (written, options):
        if misplaced := next((key for key in section if key in KEYS and key not in model.rules), None):
            raise BadInput(f"'{misplaced}' belongs above the first [section]", section.where(misplaced))
    written.allow(model.rules, "rule")
    former = [name for name in options if model.rules and name in FORMER]
    options.allow([*model.options, *former], "option")
    given = [name for name in options if name not in former]

    new_rules = {
        **base.rules,
        **dict(_as_rule(options, name, written) for name in former),
        **{name: _rule(written, name, model) for name in written},
    }
    if "may_go_stale" in table.values:
        if "may_go_stale" in written.values:
            raise BadInput("'may_go_stale' is given twice", written.where("may_go_stale"))
        new_rules["may_go_stale"] = _rule(table, "may_go_stale", model)
    features = (
        table.names("features", model.features, "feature") if "features" in table.values else base.features
    )
    return replace(
        base,
        properties=model.properties_with(base, features),
        rules={name: new_rules[name] for name in model.rules if name in new_rules},
        options={**base.options, **{name: _option(options, name, model) for name in given}},
        features=features,
        own=tuple(dict.fromkeys([*base.own, *_written(table)])),
    )


def _as_rule(options: TomlTable, name: str, written: TomlTable) -> tuple[str, Rule]:
    """The rule that says what a former option did."""
    rule, *texts = FORMER[name]
    if rule in written.values:
        raise BadInput(f"the rule {rule} has replaced '{name}'; keep only the rule", options.where(name))
    return rule, rules.parse(texts[options.get(name, bool, False)], RULES[rule].fields)


@cache
def _every_field(model: Model) -> frozenset[str]:
    return frozenset(field for question in model.rules.values() for field in question.fields)


def _rule(table: TomlTable, name: str, model: Model) -> Rule:
    if isinstance(flag := table.values[name], bool):
        return Rule(flag)
    rule = hints.parse(table.get(name, str, ""), _every_field(model), table.where(name))
    for field in rule.fields:
        if field not in model.rules[name].fields:
            users = ", ".join(other for other, question in model.rules.items() if field in question.fields)
            raise BadInput(
                f"{name} cannot read the field '{field}'; only these can: {users}", table.where(name)
            )
    return rule


def _option(table: TomlTable, name: str, model: Model) -> OptionValue:
    option = model.options[name]
    if isinstance(option.default, str):
        return table.name(name, [str(choice) for choice in option.choices], f"value for {name}")
    value = table.get(name, type(option.default), option.default)
    if option.choices and value not in option.choices:
        raise BadInput(f"'{name}' must be one of {', '.join(map(str, option.choices))}", table.where(name))
    return value


def warn_of_unknown_designs(scenarios: Iterable[Scenario], played: Iterable[Design]) -> None:
    """An `expect on` line for a design that does not exist would never be judged."""
    known = {*shipped(), *(design.name.lower() for design in played)}
    for scenario in scenarios:
        strangers = [line for line in scenario.expectations if line.design and line.design not in known]
        if not strangers:
            continue
        beside = Path(scenario.name).parent.glob("*")
        names = known | {file.stem.lower() for file in beside if file.suffix.lower() == ".toml"}
        for expected in strangers:
            if expected.design not in names:
                cause = unknown("design", expected.design, names).cause
                warn(f"this line is not judged: {cause}", Location(scenario.name, expected.line))
