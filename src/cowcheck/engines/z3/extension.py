"""A hardware model with the user's own Python: classes that extend its systems, and new properties."""

import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from types import ModuleType
from typing import Any, TypeVar

from cowcheck.core.errors import BadInput, Location, NoAnswer
from cowcheck.core.model import Design, Extension, Model, Request
from cowcheck.core.result import Check, Proof, Result
from cowcheck.engines.z3 import dead_code, vetting
from cowcheck.engines.z3.imports import Imports
from cowcheck.engines.z3.machine import Malformed, StateMachine
from cowcheck.engines.z3.model import HardwareModel
from cowcheck.engines.z3.system import Snapshot, System, Variable

R = TypeVar("R", bound=Result)
SystemClass = type[System[Any]]
_PROPERTY_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")


class ExtendedModel(HardwareModel):
    def __init__(self, base: Model, extension: Extension) -> None:
        assert isinstance(base, HardwareModel)
        self._base, self._extension = base, extension
        earlier = base if isinstance(base, ExtendedModel) else None
        self._shipped: HardwareModel = earlier._shipped if earlier else base
        self._layers: list[ExtendedModel] = [*(earlier._layers if earlier else []), self]
        self._imports: Imports = earlier._imports if earlier else Imports()
        with self._blame():
            module = _run(extension)
            self._added = _new_properties(module, extension, base)
            own = _own_systems(module, extension, self._shipped)
            systems = [
                _combined(system, [each for each in own if issubclass(each, shipped)])
                for system, shipped in zip(base.systems, self._shipped.systems, strict=True)
            ]
        caveats = [*base.caveats, f"the model is as {extension.path.name} has changed it"]
        properties = {**base.properties, **self._added}
        super().__init__(base.name, base.record, systems, properties, caveats, base.on_request, base.links)
        self.shipped_systems = base.shipped_systems
        self._module = module.__name__

    @property
    def extended(self) -> list[str]:
        """The systems that this extension or an earlier one has changed."""
        return [system.name for system in self.systems if system not in self._shipped.systems]

    @contextmanager
    def _blame(self) -> Iterator[None]:
        """Around the user's code: its faults are bad input, and what it prints cannot spoil the JSON."""
        try:
            with redirect_stdout(sys.stderr), self._imports.in_force():
                yield
        except (BadInput, NoAnswer):
            raise
        # Its sys.exit(0) must not pass for a proof.
        except (Exception, SystemExit) as error:
            raise BadInput(_cause(error), self._where(error)) from error

    def _where(self, error: BaseException) -> Location:
        """The last line of the user's own that had a part in the error."""
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
        if isinstance(error, Malformed):
            places.append((error.method.__code__.co_filename, error.method.__code__.co_firstlineno))
        files = [str(layer._extension.path) for layer in self._layers]
        own = [Location(file, line) for file, line in places if file in files]
        return own[-1] if own else Location(self._extension.path)

    def vet(self, design: Design) -> None:
        for layer in self._layers:
            layer._vet_systems(design)
        # A link calls the method that has the name of an action on its other side.
        added = {name for system in self.systems for name in system.actions()}
        added -= {name for system in self._shipped.systems for name in system.actions()}
        for layer in self._layers:
            called = {
                owner.__name__: {*dir(shipped), *added}
                for system, shipped in zip(layer.systems, self._shipped.systems, strict=True)
                for owner in system.__mro__
                if owner.__module__ == layer._module
            }
            dead_code.refuse(layer._extension, called, [each._extension for each in self._layers])

    def _vet_systems(self, design: Design) -> None:
        options = self.record(**design.options)
        checked: set[str] = set()
        with self._blame():
            for old, new in zip(self._base.systems, self.systems, strict=True):
                if new is not old:
                    machine = StateMachine(new, options)
                    vetting.vet(machine, StateMachine(old, options), self.properties)
                    checked |= machine.properties
        if idle := [name for name in self._added if name in design.properties and name not in checked]:
            where = _line_of(self._extension, "PROPERTIES")
            raise BadInput(f"PROPERTIES has '{idle[0]}', but no `ensure` names it", where)

    def check(self, design: Design, request: Request) -> Check:
        self.vet(design)
        with self._blame():
            return self._with_omissions(super().check(design, request), design)

    def prove(self, design: Design, timeout: float) -> Proof:
        self.vet(design)
        with self._blame():
            return self._with_omissions(super().prove(design, timeout), design)

    def export(self, design: Design, request: Request) -> dict[str, str]:
        self.vet(design)
        with self._blame():
            return super().export(design, request)

    def machine(self, design: Design, name: str) -> StateMachine:
        with self._blame():
            return super().machine(design, name)

    def _with_omissions(self, result: R, design: Design) -> R:
        unexercised = [
            f"the extension of the system '{name}', which has none of these properties"
            for name in self.extended
            if (own := self.machine(design, name).properties) and own.isdisjoint(result.properties)
        ]
        options = self.record(**design.options)
        unexercised += [
            f"the extension's `{name}`, since the design's options leave that action out"
            for system, shipped in zip(self.systems, self._shipped.systems, strict=True)
            for name, action in system.actions().items()
            if action is shipped.actions().get(name) and not action.exists(options)
            if getattr(system, name) is not getattr(shipped, name)
        ]
        return replace(result, unexercised=[*result.unexercised, *unexercised])


def _cause(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"not valid Python: {error.msg}"
    return str(error) if isinstance(error, Malformed) else f"{type(error).__name__}: {error}"


def _run(extension: Extension) -> ModuleType:
    module = ModuleType(f"cowcheck_extension_{abs(hash(extension))}")
    module.__file__ = str(extension.path)
    sys.modules[module.__name__] = module
    exec(compile(extension.text, module.__file__, "exec"), vars(module))
    return module


def _line_of(extension: Extension, pattern: str) -> Location:
    """The first line that starts with the pattern."""
    found = re.search(rf"^[ \t]*{pattern}\b", extension.text, re.MULTILINE)
    return Location(extension.path, extension.text.count("\n", 0, found.start()) + 1 if found else 1)


def _new_properties(module: ModuleType, extension: Extension, base: Model) -> dict[str, str]:
    declared, where = vars(module).get("PROPERTIES", {}), _line_of(extension, "PROPERTIES")
    if not isinstance(declared, dict) or not all(isinstance(text, str) for text in declared.values()):
        raise BadInput('write PROPERTIES = {"name": "what it says"}', where)
    for name in declared:
        if not _PROPERTY_NAME.fullmatch(str(name)):
            raise BadInput(f"a property's name has small letters, digits and _, unlike {name!r:.80}", where)
        if name in base.properties:
            raise BadInput(f"there is a property '{name}' already; `ensure` can add to it", where)
    return declared


def _own_systems(module: ModuleType, extension: Extension, shipped: HardwareModel) -> list[SystemClass]:
    """The file's subclasses of System, but for those that only serve as the base of another."""
    classes = [item for item in vars(module).values() if isinstance(item, type) and issubclass(item, System)]
    own = [each for each in dict.fromkeys(classes) if each.__module__ == module.__name__]
    leaves = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    choice = f"one of {shipped.name}'s systems: {', '.join(system.__name__ for system in shipped.systems)}"
    if not leaves:
        raise BadInput(f"the file has no class that extends {choice}", Location(extension.path, 1))
    for each in leaves:
        if sum(issubclass(each, system) for system in shipped.systems) != 1:
            where = _line_of(extension, rf"class\s+{re.escape(each.__name__)}")
            raise BadInput(f"{each.__name__} must extend {choice}", where)
    return leaves


def _combined(system: SystemClass, own: Sequence[SystemClass]) -> SystemClass:
    """`super()` in a later class reaches the earlier ones."""
    if not own:
        return system
    combined: SystemClass = type(system.__name__, (*reversed(own), system), {"name": system.name})
    if combined.picture is not system.picture:
        return combined
    added = [
        name
        for owner in combined.__mro__
        for name, item in vars(owner).items()
        if isinstance(item, Variable) and not issubclass(system, owner)
    ]

    def picture(self: System[Any], state: Snapshot) -> dict[str, str]:
        """Without a picture of their own, new variables are shown as they are."""
        plain = {name: f"is {state[name]}".replace("'", "") for name in added if name in state}
        return system.picture(self, state) | plain

    return type(system.__name__, (combined,), {"picture": picture})
