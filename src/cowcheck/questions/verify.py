"""The questions that the commands ask about a design, answered from the cache where possible."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from cowcheck.core.errors import BadInput, Location, MissingTool, NoAnswer, unknown
from cowcheck.core.model import Design, Model, Request
from cowcheck.core.result import Check, Proof, Verdict
from cowcheck.questions import cache
from cowcheck.systems import registry

_NOT_ASKED = ("timeout", "workers", "progress")


def validate_bounds(model: Model, bounds: Mapping[str, int], where: Location | None = None) -> None:
    for name, value in bounds.items():
        if name not in model.bounds:
            raise unknown(f"bound for a {model.name} design", name, model.bounds, where)
        if value not in (allowed := model.bounds[name]):
            raise BadInput(f"{name} must be from {allowed[0]} to {allowed[-1]}, not {value}", where)


def validated(design: Design, request: Request) -> Request:
    """The request with its properties filled in."""
    model = registry.model_of(design)
    validate_bounds(model, request.bounds)
    available = model.properties_of(design)
    for name in request.properties:
        if name not in available:
            raise unknown("property", name, available)
    if request.engine not in (None, *model.engines):
        raise unknown(f"engine for a {model.name} design", str(request.engine), model.engines)
    scale = request.scale
    if scale.is_long and (design.model != "cow" or request.engine not in (None, "tlc")):
        raise BadInput("--checkpoint and --serve are for TLC's search of a kernel design")
    is_explicit = design.model == "cow" and request.engine in (None, "compiled", "tlc")
    if request.focus and not (is_explicit and request.reduction):
        raise BadInput("--focus is a reduction of the usual search of a kernel design")
    if request.together and not is_explicit:
        raise BadInput("--together is for the usual search of a kernel design")
    if scale.allow and not scale.serve:
        raise BadInput("--allow goes with --serve")
    if scale.checkpoint and scale.serve:
        raise BadInput("a distributed search cannot be checkpointed")
    properties = tuple(name for name in available if name in (request.properties or design.properties))
    return replace(request, properties=properties)


def check(design: Design, request: Request, use_cache: bool = True) -> Check:
    """A failed engine gives an inconclusive result; a missing one raises MissingTool."""
    model = registry.model_of(design)
    return _search("check", design, request, lambda asked: [model.check(design, asked)], use_cache)[0]


def check_each(design: Design, request: Request, use_cache: bool = True) -> list[Check]:
    """A result for each violation found, and then one for the properties that remain, if any do."""
    model = registry.model_of(design)
    return _search("check each", design, request, lambda asked: model.check_each(design, asked), use_cache)


def _is_cacheable(design: Design) -> bool:
    """An extension may depend on anything: a module, a data file, the environment or the date."""
    return not design.extensions


def _search(
    kind: str, design: Design, request: Request, compute: Callable[[Request], list[Check]], use_cache: bool
) -> list[Check]:
    model, request, deadline = (
        registry.model_of(design),
        validated(design, request),
        time.monotonic() + request.timeout,
    )
    try:
        engine = request.engine or model.default_engine(request)
        request = replace(request, engine=engine, timeout=deadline - time.monotonic())
        # Every field counts unless it is named here, so a new one cannot be forgotten.
        asked = {name: value for name, value in vars(request).items() if name not in _NOT_ASKED}
        question = (kind, design, asked | {"bounds": sorted(request.bounds.items())})
        return cache.remember_all(
            lambda: cache.key(engine, model.sources(), *question),
            lambda: compute(request),
            # Workers would wait for ever for a server that has the answer already.
            use_cache and _is_cacheable(design) and not request.scale.serve,
        )
    except MissingTool:
        raise
    except NoAnswer as failure:
        engine = request.engine or model.engines[0]
        return [Check(design.name, Verdict.INCONCLUSIVE, engine, [*request.properties], reason=str(failure))]


def prove(design: Design, timeout: float, use_cache: bool = True, except_known: bool = False) -> Proof:
    model = registry.model_of(design)
    try:
        return cache.remember(
            lambda: cache.key("z3", model.sources(), "prove", design, except_known),
            lambda: (model.prove_except_known if except_known else model.prove)(design, timeout),
            use_cache and _is_cacheable(design),
        )
    except NoAnswer as failure:
        unproved = Proof(design.name, Verdict.UNPROVED, "z3", list(design.properties), reason=str(failure))
        return replace(unproved, unanswered=True)


def asking(design: Design, request: Request) -> Design:
    """The design with the request's properties, if that names any, in place of its own."""
    return replace(design, properties=validated(design, request).properties) if request.properties else design


def export(design: Design, request: Request) -> dict[str, str]:
    model = registry.model_of(design)
    return model.export(
        design, replace(validated(design, request), engine=request.engine or model.engines[0])
    )
