"""The races, as the commands see them."""

from pathlib import Path
from typing import Any

from cowcheck.core.model import Design, Model, Request
from cowcheck.core.result import Check, Proof, Search, Verdict
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.messages import LIVENESS, Outcome
from cowcheck.systems.races import MODULES, modules, narrate, spec
from cowcheck.systems.races.spec import PROGRESS


class Race(Model):
    engines = ("tlc",)

    def __init__(self, name: str, file: Path | None = None) -> None:
        self.name = name
        self.spec = spec.load(file.stem, file.parent) if file else spec.load(MODULES[name])
        self.options = self.spec.options
        self.properties = self.spec.properties
        self.bounds = {}

    @property
    def description(self) -> str:
        return self.spec.scope

    def check(self, design: Design, request: Request) -> Check:
        properties = request.properties or design.properties
        # Several workers could miss a liveness violation, or the shortest trace.
        outcome = tlc.run(
            self.export(design, request),
            self.spec.root,
            timeout=request.timeout,
            workers=1,
            brief=True,
            # Look for cycles only at the end, so that the trace does not depend on the machine's speed.
            flags=["-lncheck", "final"],
        )
        if wrong := modules.mistake(outcome.failure, self.sources()):
            raise wrong
        search = Search(dict(self.spec.bounds), [], outcome.states, outcome.seconds, outcome.finished)
        result = Check(design.name, Verdict.INCONCLUSIVE, "tlc", list(properties), [search])
        result.caveats = [f"memory model: {self.spec.memory_model(design.options)}"]
        result.caveats += filter(None, [self.spec.scope])
        result.caveats += [says for name, says in self.spec.illustrations.items() if not design.options[name]]
        if outcome.finished:
            fired = _printed(outcome, "fired")
            result.verdict = Verdict.HOLDS
            result.never_fired = [phrase for phrase in self.spec.phrases() if phrase not in fired]
        elif broken := {name: self.properties[name] for name in _broken(outcome)}:
            result.verdict = Verdict.VIOLATED
            result.trace = narrate.counterexample(design, outcome, broken)
        else:
            result.reason = outcome.failure or f"TLC stopped at {outcome.violated}, which is no property"
        return result

    def prove(self, design: Design, timeout: float) -> Proof:
        reason = "a race is searched only for the threads that its spec has; there is no proof for more"
        return Proof(design.name, Verdict.UNPROVED, "tlc", list(design.properties), reason=reason)

    def export(self, design: Design, request: Request) -> dict[str, str]:
        return self.spec.files(design.options, request.properties or design.properties)

    def sources(self) -> list[Path]:
        return self.spec.sources()


def load(file: Path) -> Race:
    """A user's own race, which is named by its path."""
    return Race(str(file.parent.resolve() / file.name), file)


def _printed(outcome: Outcome, key: str) -> list[Any]:
    """A spec may print values of its own."""
    return [printed[key] for printed in outcome.printed if isinstance(printed, dict) and key in printed]


def _broken(outcome: Outcome) -> list[str]:
    if outcome.violated == LIVENESS:
        return [PROGRESS]
    reports = _printed(outcome, "holds")
    return [name for name, holds in reports[0].items() if not holds] if outcome.violated and reports else []


MODELS = {name: Race(name) for name in MODULES}
