"""The parts of a design's own rules that can never apply, so that no verdict says anything about them."""

from collections.abc import Iterator, Sequence

import z3

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rules import Apply, Expr, Rule, parse_any, unparse
from cowcheck.core.space import Space
from cowcheck.core.vocabulary import NUMERIC_FIELDS, OPTIONS, RULES
from cowcheck.engines.z3.solver import Solver, Term
from cowcheck.smt.cop import pages
from cowcheck.smt.cop.translate import answer

_CONNECTIVES = ("&&", "||", "?:")


def unexercised(design: Design, spaces: Sequence[Space] = (), safe: bool = False) -> list[str]:
    """Within the spaces, or else at any size. In a `safe` design, an exclusive page is never shared."""
    lines = []
    for name in design.own:
        if name in design.rules and str(design.rules[name]) != RULES[name].default:
            lines += _of_rule(design, name, spaces, safe)
        elif name in OPTIONS and design.options[name] != OPTIONS[name].default:
            if without := _without(name, design):
                lines.append(f"{name} has no effect {without}")
            elif name == "precopy_installs" and not design.precopies:
                lines.append(f"{name} has no effect without the rule precopy_next")
    return lines


def _without(name: str, design: Design) -> str:
    lacking = [" or ".join(any_of) for any_of in usage.lacking(name, design.features)]
    return f"without the feature {', nor without '.join(lacking)}" if lacking else ""


def _of_rule(design: Design, name: str, spaces: Sequence[Space], safe: bool) -> list[str]:
    solver = pages.solver()
    within = [pages.asked(design, name, space) for space in spaces]
    solver.add(z3.Or(within) if spaces else pages.asked(design, name))
    if safe:
        solver.add(answer(parse_any("!exclusive || (!ksm && mapcount + swapcount == 1)"), pages.SEEN))
    if not solver.allows():
        why = _without(name, design) or "under these features and bounds"
        return [f"{name} = `{design.rules[name]}` is never asked {why}"]
    return [f"{name}: {line}" for line in dict.fromkeys(_idle(solver, design.rules[name].expr))]


def _holds(expr: Expr) -> Term:
    return answer(Rule(expr), pages.SEEN)


def _idle(solver: Solver, expr: Expr) -> Iterator[str]:
    """The solver's facts are the pages on which C would come to evaluate the expression."""
    match expr:
        case Apply(op, (test, *branches)) if op in _CONNECTIVES:
            yield from _idle(solver, test)
            outcomes = [_holds(test), z3.Not(_holds(test))]
            for branch, taken in zip(branches, outcomes[1:] if op == "||" else outcomes, strict=False):
                with solver.scope(taken):
                    if not solver.allows():
                        yield f"`{unparse(branch)}` is never reached"
                    else:
                        yield from _idle(solver, branch)
        case Apply("!", (Apply(op, _) as operand,)) if op in _CONNECTIVES:
            yield from _idle(solver, operand)
        case Apply() | str():
            yield from _constant(solver, expr)


def _constant(solver: Solver, test: Expr) -> list[str]:
    """The test, if it has only one outcome, or else those flags that it counts and that are never set."""
    if not solver.allows(_holds(test)):
        return [f"`{unparse(test)}` is never true"]
    if not solver.allows(z3.Not(_holds(test))):
        return [f"`{unparse(test)}` is never false"]
    flags = (field for field in Rule(test).fields if field not in NUMERIC_FIELDS)
    return [f"`{flag}` is never true" for flag in flags if not solver.allows(_holds(flag))]
