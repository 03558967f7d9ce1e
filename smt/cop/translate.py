"""A rule as a Z3 term, with C's conversions between flags and integers."""

import operator
from collections.abc import Mapping

import z3

from cowcheck.core.rules import Apply, Expr, Rule
from cowcheck.engines.z3.solver import Term, all_of, any_of, negated
from cowcheck.smt.cop import memo

Page = Mapping[str, Term]

_ON_INTEGERS = {
    "+": operator.add,
    "-": operator.sub,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def answer(rule: Rule, page: Page) -> Term:
    return memo.once(
        str(rule), tuple(page[name] for name in rule.fields), lambda: _truth(_value(rule.expr, page))
    )


def number(term: Term) -> Term:
    return z3.If(term, 1, 0) if z3.is_bool(term) else term


def _truth(term: Term) -> Term:
    return term if z3.is_bool(term) else term != 0


def _value(expr: Expr, page: Page) -> Term:
    if isinstance(expr, bool):
        return z3.BoolVal(expr)
    if isinstance(expr, int):
        return z3.IntVal(expr)
    if not isinstance(expr, Apply):
        return page[expr]
    match expr.op, [_value(operand, page) for operand in expr.operands]:
        case "!", [operand]:
            return negated(_truth(operand))
        case "+", [operand]:
            return number(operand)
        case "-", [operand]:
            return -number(operand)
        case "&&", [left, right]:
            return all_of(_truth(left), _truth(right))
        case "||", [left, right]:
            return any_of(_truth(left), _truth(right))
        case "?:", [test, then, otherwise]:
            return z3.If(_truth(test), number(then), number(otherwise))
        case op, operands:
            return _ON_INTEGERS[op](*map(number, operands))
