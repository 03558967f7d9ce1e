"""Expressions without effects, over a thread's registers. Every value is an integer, even an address."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

# Variables lie above every number that a test may write, and far enough apart for a PTE's flags.
FIRST_ADDRESS = 1 << 30
SPACING = 1 << 12


@dataclass(frozen=True)
class Formula:
    op: str
    operands: tuple["Term", ...]


# A number, the name of a register, or a formula.
Term = int | str | Formula


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift(by: int) -> int:
    if not 0 <= by < 32:
        raise OverflowError
    return 1 << by


def _exact(a: int) -> int:
    if a < 0:
        raise OverflowError
    return a


def _unsigned(operation: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: (operation(a % 2**32, b % 2**32) + 2**31) % 2**32 - 2**31


_OPERATORS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": lambda a, b: a * _shift(b),
    ">>": lambda a, b: a // _shift(b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "~": operator.invert,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!": operator.not_,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "u<": _unsigned(operator.lt),
    "u/": _unsigned(operator.floordiv),
    "u%": _unsigned(operator.mod),
    "u>>": _unsigned(lambda a, b: a // _shift(b)),
    "exact": _exact,
    # The second, with a dependency on the first.
    ",": lambda _, b: b,
}
TRUTHS = ("==", "!=", "<", "<=", ">", ">=", "u<", "!", "&&", "||")


def apply(op: str, *operands: Term) -> Term:
    """Works out what has no register in it. Raises ArithmeticError where C or TLC has no answer."""
    if op == "," and isinstance(operands[0], int):
        return operands[1]
    if not all(isinstance(operand, int) for operand in operands):
        return Formula(op, operands)
    if abs(value := int(_OPERATORS[op](*operands))) >= 1 << 31:
        raise OverflowError
    return value


def as_truth(term: Term) -> Term:
    return term if isinstance(term, Formula) and term.op in TRUTHS else apply("!=", term, 0)


def substitute(term: Term, values: Mapping[str, Term]) -> Term:
    if not isinstance(term, Formula):
        return values.get(term, term) if isinstance(term, str) else term
    return apply(term.op, *(substitute(operand, values) for operand in term.operands))


def leaves(term: Term) -> set[int | str]:
    return set().union(*map(leaves, term.operands)) if isinstance(term, Formula) else {term}


def registers(*terms: Term) -> frozenset[str]:
    return frozenset(leaf for term in terms for leaf in leaves(term) if isinstance(leaf, str))
