"""One race's files: what its TOML file says about it, and the TLA+ and cfg for a design."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Option, OptionValue
from cowcheck.engines.tla.values import operator, unparse
from cowcheck.host import textfile, tomlfile
from cowcheck.host.tomlfile import TomlTable
from cowcheck.systems.races import FOLDER, modules

# The one temporal property, which every race has. All others are invariants.
PROGRESS = "progress"
_PROGRESS_SAYS = "Every fault, pin and other operation finishes under fair scheduling"

# The choices of WeakMemory.tla, weakest first.
_MEMORY_MODELS = {
    "reordering": "store buffers that drain in any order, and loads that may be stale; "
    "no store overtakes a load",
    "store_buffers": "a first-in, first-out store buffer for each CPU, which atomic updates do not drain",
    "sequential": "sequentially consistent",
}
_REORDERING = "stale loads and stores that drain out of order"
_MEMORY = Option(
    "reordering",
    "How far loads and stores may be reordered",
    tuple(_MEMORY_MODELS),
    leaves_out={"store_buffers": [_REORDERING], "sequential": [_REORDERING, "store buffers"]},
)

_KEYS = (
    "memory_model",
    "scope",
    "bounds",
    "constants",
    "properties",
    "protections",
    "settings",
    "illustrations",
)
_NAME = r"[a-z][a-z0-9_]*"


@dataclass(frozen=True)
class Spec:
    module: str
    scope: str
    bounds: Mapping[str, int]
    properties: Mapping[str, str]
    options: Mapping[str, Option]
    # The options that are steps of the protocol, each of which is needed.
    protections: tuple[str, ...]
    # Constants that no design can change.
    constants: Mapping[str, OptionValue]
    # Empty if the option `memory` chooses it.
    fixed_memory_model: str
    folder: Path = FOLDER
    # The protections without which a step is simply written to fail, each with a sentence that says so.
    illustrations: Mapping[str, str] = field(default_factory=dict)

    def memory_model(self, options: Mapping[str, OptionValue]) -> str:
        return self.fixed_memory_model or _MEMORY_MODELS[str(options["memory"])]

    def sources(self) -> list[Path]:
        return [*modules.used(self.folder, self.module, "MCRace"), self.folder / f"{self.module}.toml"]

    def phrases(self) -> list[str]:
        """The name of every step: those strings of the spec that have a space in them."""
        code = "".join(map(modules.code, modules.used(self.folder, self.module)))
        return list(dict.fromkeys(string for string in re.findall(r'"([^"]*)"', code) if " " in string))

    @property
    def root(self) -> str:
        return f"MC_{self.module}"

    def files(self, options: Mapping[str, OptionValue], properties: Sequence[str]) -> dict[str, str]:
        """All that TLC needs to check `root`."""
        invariants = [name for name in properties if name != PROGRESS]
        truths = ", ".join(f"{name} |-> {operator(name)}" for name in invariants)
        module = [
            f"---- MODULE {self.root} ----",
            f"EXTENDS {self.module}, MCRace",
            *(f"Keeps_{name} == {operator(name)} \\/ Report([{truths}])" for name in invariants),
            "====",
        ]
        config = [
            "SPECIFICATION Spec",
            "CONSTANTS",
            *(
                f"    {operator(name)} = {unparse(value)}"
                for name, value in {**self.constants, **options}.items()
            ),
            "INVARIANTS",
            "    NoteWhatFired",
            *(f"    Keeps_{name}" for name in invariants),
            *(["PROPERTY Progress"] if PROGRESS in properties else []),
            "\\* Every run ends. Progress tells a good end from a bad one.",
            "CHECK_DEADLOCK FALSE",
        ]
        return {path.name: textfile.read(path) for path in self.sources() if path.suffix == ".tla"} | {
            f"{self.root}.tla": "\n".join(module) + "\n",
            f"{self.root}.cfg": "\n".join(config) + "\n",
        }


def load(module: str, folder: Path = FOLDER) -> Spec:
    """A protection is on, and a setting has its first choice, unless a design says otherwise."""
    used = _modules(module, folder)
    about = tomlfile.load(folder / f"{module}.toml")
    about.allow(_KEYS)
    code = "".join(map(modules.code, used))
    weak = any(path.stem == "WeakMemory" for path in used)

    def named(key: str, pattern: str) -> TomlTable:
        """TLC passes over a constant that the spec lacks, and its option would then do nothing."""
        table = about.table(key)
        for name in table:
            if not re.fullmatch(_NAME, name) or name == PROGRESS:
                raise BadInput(
                    f"{name[:80]!r} is no usable name; write one such as test_pins", table.where(name)
                )
            if not re.search(rf"\b{operator(name)}\b{pattern}", code):
                raise BadInput(
                    f"{module}.tla has no {operator(name)}, which '{name}' stands for", table.where(name)
                )
        return table

    properties, protections = _sentences(named("properties", r"\s*==")), _sentences(named("protections", ""))
    settings, constants, bounds = named("settings", ""), named("constants", ""), about.table("bounds")
    options = {name: Option(True, meaning) for name, meaning in protections.items()}
    options |= {name: _setting(settings.table(name)) for name in settings}
    about.table("illustrations").allow(protections, "protection")
    return Spec(
        module,
        about.get("scope", str, ""),
        {name: bounds.get(name, int, 0) for name in bounds},
        properties=properties | {PROGRESS: _PROGRESS_SAYS},
        options=options | ({"memory": _MEMORY} if weak else {}),
        protections=tuple(protections),
        constants={name: _value(value, constants.where(name)) for name, value in constants.values.items()},
        fixed_memory_model="" if weak else about.get("memory_model", str, "") or "as the spec has it",
        folder=folder,
        illustrations=_sentences(about.table("illustrations")),
    )


def _modules(module: str, folder: Path) -> list[Path]:
    start = Location(folder / f"{module}.tla", 1)
    if not re.fullmatch(r"\w+", module, re.ASCII) or not Path(start.file).is_file():
        raise BadInput("a module's file is named with letters and digits, and ends in .tla", start)
    if not re.search(rf"----\s*MODULE\s+{module}\s*----", modules.code(Path(start.file))):
        raise BadInput(f"the file must start with the line `---- MODULE {module} ----`", start)
    used = modules.used(folder, module)
    if not any(path.stem == "Race" for path in used[1:]):
        raise BadInput("a race has the line `EXTENDS Race`, or extends a module that has it", start)
    if not (folder / f"{module}.toml").is_file():
        raise BadInput(
            f"write {module}.toml beside it, with the race's [properties] and [protections]", start
        )
    return used


def _sentences(table: TomlTable) -> dict[str, str]:
    if empty := next((name for name in table if not table.get(name, str, "").strip()), None):
        raise BadInput(f"say in a sentence what '{empty}' means", table.where(empty))
    return {name: table.get(name, str, "").strip() for name in table}


def _setting(table: TomlTable) -> Option:
    table.allow(["meaning", "choices", "leaves_out"])
    choices = tuple(_value(choice, table.where("choices")) for choice in table.get("choices", list, []))
    if len(set(map(type, choices))) != 1:
        raise BadInput(
            "'choices' must list values of one kind, with the default first", table.where("choices")
        )
    return Option(
        choices[0], table.get("meaning", str, ""), choices, _left_out(table.table("leaves_out"), choices)
    )


def _left_out(table: TomlTable, choices: Sequence[OptionValue]) -> dict[OptionValue, list[str]]:
    spelt = {str(choice).lower(): choice for choice in choices}
    table.allow(spelt, "choice")
    for key in table:
        if not all(isinstance(thing, str) and thing.strip() for thing in table.get(key, list, [])):
            raise BadInput('list what the choice leaves out, as in ["the second thread"]', table.where(key))
    return {spelt[key]: [thing.strip() for thing in table.get(key, list, [])] for key in table}


def _value(value: object, where: Location) -> OptionValue:
    """One that a cfg can spell, and a design can choose."""
    if (isinstance(value, int) and 0 <= value < 1 << 31) or (
        isinstance(value, str) and re.fullmatch(_NAME, value)
    ):
        return value
    raise BadInput("a value is true, false, a whole number from 0, or a word in lower case", where)
