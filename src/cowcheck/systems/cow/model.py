"""Kernel designs, as the commands see them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cowcheck.core import usage, vocabulary
from cowcheck.core.errors import BadInput
from cowcheck.core.model import Aim, Design, Model, Request
from cowcheck.core.result import Check, Proof, Result, Verdict
from cowcheck.host.paths import SPECS
from cowcheck.smt import cop
from cowcheck.smt.cop import parts
from cowcheck.systems.cow import operations, programs
from cowcheck.systems.cow.search import explicit, interpreted, plan, simulation, symbolic
from cowcheck.systems.cow.search.query import Query, Subject


class Cow(Model):
    name = "cow"
    engines = ("compiled", "tlc", "apalache", "inductive", "random")
    options = vocabulary.OPTIONS
    properties = vocabulary.PROPERTIES
    rules = vocabulary.RULES
    features = vocabulary.FEATURES
    default_features = operations.DEFAULT_FEATURES
    bounds = {"procs": range(1, 9), "pages": range(1, 5), "pins": range(6), "steps": range(1, 101)}  # noqa: RUF012

    @property
    def default_properties(self) -> tuple[str, ...]:
        return vocabulary.DEFAULT_PROPERTIES

    def default_engine(self, request: Request) -> str:
        return (
            "tlc"
            if request.scale.is_long
            or not programs.find(programs.search(), request.timeout, request.progress)
            else "compiled"
        )

    def properties_with(self, design: Design, features: Sequence[str]) -> tuple[str, ...]:
        brings = vocabulary.PROPERTY_FEATURES
        kept = [name for name in design.properties if name not in brings or brings[name] in features]
        added = [
            name for name, feature in brings.items() if feature in features and feature not in design.features
        ]
        return tuple(dict.fromkeys([*kept, *added])) or design.properties

    def check(self, design: Design, request: Request) -> Check:
        _refuse_steps(request)
        _refuse_invariants(design, request)
        engine = {
            "apalache": symbolic.check,
            "inductive": symbolic.check_inductive,
            "random": simulation.check,
        }
        result = engine.get(str(request.engine), explicit.check)(design, request)
        return _annotated(design, request, [result])[0]

    def check_each(self, design: Design, request: Request) -> list[Check]:
        if request.engine not in ("compiled", "tlc"):
            return super().check_each(design, request)
        _refuse_steps(request)
        return _annotated(design, request, explicit.check_each(design, request))

    def prove(self, design: Design, timeout: float) -> Proof:
        return _with_unexercised(design, cop.prove(design, timeout))

    def prove_except_known(self, design: Design, timeout: float) -> Proof:
        return _with_unexercised(design, cop.prove(design, timeout, except_known=True))

    def export(self, design: Design, request: Request) -> dict[str, str]:
        _refuse_invariants(design, request)
        if request.engine in ("apalache", "inductive"):
            return (symbolic.files if request.engine == "apalache" else symbolic.inductive_files)(
                design, request
            )
        space = plan.spaces(design, request.bounds, request.focus)[0]
        properties = request.properties or design.properties
        return interpreted.files(
            Query(Subject(design, request.except_known), space, properties, request.reduction)
        )

    def sources(self) -> list[Path]:
        return sorted(SPECS.glob("*.tla"))


def _refuse_steps(request: Request) -> None:
    if "steps" in request.bounds and request.engine not in ("apalache", "random"):
        raise BadInput(
            "'steps' is a bound for --engine apalache or random; the others search runs of any length"
        )


def _refuse_invariants(design: Design, request: Request) -> None:
    if request.engine in ("apalache", "inductive") and (
        own := [name for name in request.properties if name in design.invariants]
    ):
        raise BadInput(
            f"Apalache cannot check the invariant {own[0]}; name the other properties with --property"
        )


def _is_safe(result: Result) -> bool:
    return result.verdict.exit_code == 0 and set(vocabulary.DEFAULT_PROPERTIES) <= set(result.properties)


def _with_unexercised(design: Design, proof: Proof) -> Proof:
    return replace(proof, unexercised=parts.unexercised(design, safe=_is_safe(proof)))


def _annotated(design: Design, request: Request, results: Sequence[Check]) -> list[Check]:
    """With what was left out. A check that stopped early is judged by the searches that it had planned."""
    last = results[-1]
    spaces = [made.space for made in last.searches]
    if last.verdict != Verdict.HOLDS:
        spaces += explicit.planned(design, replace(request, aim=Aim()))
    unexercised = parts.unexercised(design, plan.merged(spaces), _is_safe(last))
    known = usage.issues(design) if request.except_known else []
    return [replace(result, unexercised=unexercised, known=known) for result in results]


MODEL = Cow()
