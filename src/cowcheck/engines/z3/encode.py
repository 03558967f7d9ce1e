"""Formulas as Z3 terms: quantified over sets of any size, or spelt out as bits for given sizes."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import z3

from cowcheck.engines.z3.logic import BOOL, INT, Bits, Domain, Expr, Sort
from cowcheck.engines.z3.solver import Assignment, Term, all_of, negated
from cowcheck.engines.z3.system import Variable, Walk

Sizes: TypeAlias = Mapping[Domain, int]
Cell: TypeAlias = tuple[Variable, tuple[int, ...]]
Scope: TypeAlias = Mapping[Expr, Any]

_TRUE, _FALSE = z3.BoolVal(True), z3.BoolVal(False)


def indices(sorts: Sequence[Any], sizes: Sizes) -> list[tuple[int, ...]]:
    return list(itertools.product(*(range(sizes[sort]) for sort in sorts)))


def cells(variables: Sequence[Variable], sizes: Sizes) -> list[Cell]:
    return [(variable, index) for variable in variables for index in indices(variable.keys, sizes)]


def decode(model: Assignment, constant: Term) -> int:
    """What a constant of the finite encoding is in a model."""
    found = model.eval(constant, model_completion=True)
    return bool(z3.is_true(found)) if z3.is_bool(found) else int(found.as_long())


# These fold constants, and skip the binding's own checks of sorts, which cost more than most searches.


def _and(terms: Sequence[Term]) -> Term:
    terms = [term for term in terms if term is not _TRUE]
    if any(term is _FALSE for term in terms):
        return _FALSE
    if len(terms) < 2:
        return terms[0] if terms else _TRUE
    return all_of(*terms)


def _not(term: Term) -> Term:
    if term is _TRUE or term is _FALSE:
        return _FALSE if term is _TRUE else _TRUE
    return negated(term)


def _equal(left: Term, right: Term) -> Term:
    return z3.BoolRef(z3.Z3_mk_eq(left.ctx_ref(), left.ast, right.ast))


def _ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition is _TRUE or condition is _FALSE:
        return then if condition is _TRUE else otherwise
    return type(then)(z3.Z3_mk_ite(then.ctx_ref(), condition.ast, then.ast, otherwise.ast))


class Encoder(ABC):
    def __init__(self) -> None:
        self._done: dict[tuple[object, ...], Term] = {}

    def sort(self, sort: Sort) -> Term:
        if sort == INT:
            return z3.IntSort()
        return z3.BitVecSort(sort.width) if isinstance(sort, Bits) else z3.BoolSort()

    def term(self, expr: Expr, scope: Scope | None = None) -> Term:
        scope = scope or {}
        key = (expr, *(scope.get(variable) for variable in expr.free))
        if key not in self._done:
            self._done[key] = self._translate(expr, scope)
        return self._done[key]

    def _translate(self, expr: Expr, scope: Scope) -> Term:
        if expr.op == "forall":
            return self._forall(expr, scope)
        args = [self.term(arg, scope) for arg in expr.args]
        match expr.op:
            case "literal" if expr.sort == BOOL:
                return _TRUE if expr.payload else _FALSE
            case "literal":
                return self.sort(expr.sort).cast(expr.payload)
            case "and":
                return _and(args)
            case "not":
                return _not(*args)
            case "ite":
                return _ite(*args)
            case "==":
                return _equal(*args)
            case "<" if expr.args[0].sort == INT:
                return args[0] < args[1]
            case "<":
                return z3.ULT(*args)
            case "+":
                return args[0] + args[1]
            case "-":
                return args[0] - args[1]
            case "*":
                return args[0] * args[1]
        return self._symbol(expr, args, scope)

    @abstractmethod
    def _forall(self, expr: Expr, scope: Scope) -> Term: ...

    @abstractmethod
    def _symbol(self, expr: Expr, args: list[Term], scope: Scope) -> Term:
        """A variable, a parameter, a first element, a read of the state or a walk."""


class Unbounded(Encoder):
    """Domains are uninterpreted sorts; tables and walks are uninterpreted functions."""

    def __init__(self) -> None:
        super().__init__()
        self._serial = itertools.count()
        self._functions: dict[object, Term] = {}

    def sort(self, sort: Sort) -> Term:
        return z3.DeclareSort(sort.name) if isinstance(sort, Domain) else super().sort(sort)

    def _forall(self, expr: Expr, scope: Scope) -> Term:
        bound = []
        while expr.op == "forall":
            bound.append(self.term(expr.payload))
            expr = expr.args[0]
        return z3.ForAll(bound, self.term(expr))

    def _symbol(self, expr: Expr, args: list[Term], scope: Scope) -> Term:
        match expr.op:
            case "variable":
                return z3.Const(f"{expr.payload}.{next(self._serial)}", self.sort(expr.sort))
            case "parameter":
                return z3.Const(f"the.{expr.payload}", self.sort(expr.sort))
            case "first":
                return z3.Const(f"first.{expr.sort.name}", self.sort(expr.sort))
        if expr.payload not in self._functions:
            sorts = [self.sort(term.sort) for term in (*expr.args, expr)]
            kind = "walk" if expr.op == "walk" else "state"
            self._functions[expr.payload] = z3.Function(f"{kind}.{expr.payload.name}", *sorts)
        return self._functions[expr.payload](*args)


class Finite(Encoder):
    """Domains are small bit-vectors, each cell of a table is a constant, and walks are unrolled."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.parameters: dict[Expr, Term] = {}
        self._elements = {d: [self.sort(d).cast(i) for i in range(size)] for d, size in sizes.items()}
        self._numbers = {id(term): i for terms in self._elements.values() for i, term in enumerate(terms)}
        self._cells: dict[Cell, Term] = {}
        self._walked: dict[tuple[Walk, tuple[int, ...], int], Term] = {}

    def sort(self, sort: Sort) -> Term:
        if isinstance(sort, Domain):
            return z3.BitVecSort(max(1, (self.sizes[sort] - 1).bit_length()))
        return super().sort(sort)

    def cell(self, cell: Cell) -> Term:
        if cell not in self._cells:
            variable, index = cell
            name = ".".join([variable.name, *map(str, index)])
            self._cells[cell] = z3.Const(name, self.sort(variable.sort))
        return self._cells[cell]

    def in_range(self, term: Term, sort: Sort) -> Term:
        return z3.ULE(term, self.sizes[sort] - 1) if isinstance(sort, Domain) else _TRUE

    def _forall(self, expr: Expr, scope: Scope) -> Term:
        variable = expr.payload
        return _and(
            [self.term(expr.args[0], {**scope, variable: i}) for i in range(self.sizes[variable.sort])]
        )

    def _symbol(self, expr: Expr, args: list[Term], scope: Scope) -> Term:
        match expr.op, expr.sort:
            case "variable", Domain() as domain:
                return self._elements[domain][scope[expr]]
            case "first", Domain() as domain:
                return self._elements[domain][0]
            case "parameter", _:
                return self.parameters[expr]
        keys = [(term, arg.sort) for term, arg in zip(args, expr.args, strict=True)]
        if expr.op == "read":
            return self._select(keys, lambda index: self.cell((expr.payload, index)))
        hops = self.sizes[expr.payload.cursor.sort] - 1
        return self._select(keys, lambda index: self._walk(expr.payload, index, hops))

    def _select(self, keys: Sequence[tuple[Term, Any]], at: Any, index: tuple[int, ...] = ()) -> Term:
        """`at(index)`, for the index that `keys` turn out to have."""
        if not keys:
            return at(index)
        (key, domain), *rest = keys
        if id(key) in self._numbers:
            return self._select(rest, at, (*index, self._numbers[id(key)]))
        chosen = self._select(rest, at, (*index, 0))
        for i, element in enumerate(self._elements[domain][1:], 1):
            chosen = _ite(_equal(key, element), self._select(rest, at, (*index, i)), chosen)
        return chosen

    def _walk(self, walk: Walk, index: tuple[int, ...], hops: int) -> Term:
        """A walk that stops at all does so before it has met every element."""
        domain: Any = walk.cursor.sort
        here = self._elements[domain][index[0]]
        if hops and (walk, index, hops) not in self._walked:
            scope = dict(zip((walk.cursor, *walk.others), index, strict=True))
            step = [(self.term(walk.step, scope), domain)]
            onward = self._select(step, lambda to: self._walk(walk, (*to, *index[1:]), hops - 1))
            self._walked[walk, index, hops] = _ite(self.term(walk.stop, scope), here, onward)
        return self._walked.get((walk, index, hops), here)
