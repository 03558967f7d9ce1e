"""C's types, and what they do to values.

TLC's integers have 32 bits, so an unsigned value is kept as the signed one with the same bits. A value of 64
bits is kept only while its upper half repeats its sign. Where it would not, `exact` gives no answer.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.terms import Term


@dataclass(frozen=True)
class Type:
    bits: int
    # None if the type is unknown. Nothing is then worked out that depends on its sign.
    signed: bool | None
    # For a pointer.
    target: "Type | None" = None

    @property
    def narrow(self) -> bool:
        return self.bits in (8, 16)

    @property
    def promoted(self) -> "Type":
        return INT if self.bits < 32 else self

    @property
    def pointed(self) -> "Type":
        """herd7 lets an int hold an address."""
        return self.target if self.target and self.target != VOID else INT


VOID, BOOL, UNKNOWN = Type(0, False), Type(1, False), Type(32, None)
INT, UNSIGNED, LONG, UNSIGNED_LONG = Type(32, True), Type(32, False), Type(64, True), Type(64, False)

# As on a 64-bit Linux.
_TYPEDEFS = {
    f"{name}_t": kind
    for kind, names in {
        INT: "atomic refcount spinlock raw_spinlock pid",
        UNSIGNED: "seqcount gfp vm_fault",
        LONG: "atomic64 atomic_long intptr ptrdiff ssize off loff",
        UNSIGNED_LONG: "size uintptr pte pmd pud p4d pgd pteval swp_entry pgoff phys_addr vm_flags",
    }.items()
    for name in names.split()
}


class Value(NamedTuple):
    term: Term
    type: Type = INT


class Unsupported(Exception):
    """The cause, which has yet to be given its line."""


def pointer(target: Type) -> Type:
    return Type(64, False, target)


def named(words: Sequence[str], stars: int) -> Type:
    if stars:
        return pointer(named(words, stars - 1))
    for word in words:
        if sized := re.fullmatch(r"(u|s|int|uint)(8|16|32|64)(_t)?", word):
            return Type(int(sized[2]), sized[1][0] != "u")
        if word.endswith("_t") or word.startswith("struct"):
            return _TYPEDEFS.get(word, UNKNOWN)
    if "void" in words or "bool" in words:
        return VOID if "void" in words else BOOL
    bits = next((bits for word, bits in (("char", 8), ("short", 16), ("long", 64)) if word in words), 32)
    # Linux is built with an unsigned char.
    return Type(bits, "signed" in words or not ("unsigned" in words or bits == 8))


def literal(token: str) -> Value:
    digits = token.lower().rstrip("ul")
    suffix = token.lower().removeprefix(digits)
    try:
        value = int(digits[:40], 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)
    except ValueError:
        value = terms.FIRST_ADDRESS
    if value >= terms.FIRST_ADDRESS or len(digits) > 40:
        raise Unsupported(f"{token[:40]} is no number below the limit of 2^30")
    return Value(value, Type(64 if "l" in suffix else 32, "u" not in suffix))


def sizes_differ(one: Type, other: Type) -> bool:
    """A variable is accessed only as a whole. An int and a long hold the same values here."""
    return (one.narrow or other.narrow) and one.bits != other.bits and VOID not in (one, other)


def _exact(term: Term) -> Term:
    return terms.apply("exact", term)


def _widens(source: Type, to: Type) -> bool:
    return source.bits == 32 and not source.signed and to.bits == 64


def convert(value: Value, to: Type) -> Value:
    term, source = value
    if source.target and to.target and sizes_differ(source.target, to.target):
        raise Unsupported("accesses of different sizes to one variable are not supported")
    if to == BOOL:
        term = terms.as_truth(term)
    elif to.narrow and source != to:
        sign = 1 << (to.bits - 1)
        term = terms.apply("&", term, 2 * sign - 1)
        term = terms.apply("-", terms.apply("^", term, sign), sign) if to.signed else term
    elif _widens(source, to):
        term = _exact(term)
    return Value(term, to)


def common(one: Type, other: Type) -> Type:
    """The usual arithmetic conversions."""
    order = (INT, UNSIGNED, UNKNOWN, LONG, UNSIGNED_LONG)
    return max((UNSIGNED_LONG if each.target else each.promoted for each in (one, other)), key=order.index)


def unary(op: str, value: Value) -> Value:
    if op == "!":
        return Value(terms.apply("!", value.term))
    term = terms.apply("~", value.term) if op == "~" else value.term
    return Value(terms.apply("-", 0, term) if op == "-" else term, value.type.promoted)


def binary(op: str, left: Value, right: Value) -> Value:
    if op in ("<", "<=", ">", ">=") and left.type.target and right.type.target:
        raise Unsupported("the order of two variables in memory is not known; choose with nondet()")
    shifts = op in ("<<", ">>")
    kind = common(left.type, INT if shifts else right.type)
    if op == "&" and (_widens(left.type, kind) or _widens(right.type, kind)):
        return Value(_exact(terms.apply("&", left.term, right.term)), kind)
    a, b = convert(left, kind).term, right.term if shifts else convert(right, kind).term
    if op in ("<", "<=", ">", ">=") and kind.signed is False:
        below = terms.apply("u<", *((a, b) if op in ("<", ">=") else (b, a)))
        return Value(terms.apply("!", below) if "=" in op else below)
    if op in ("<", "<=", ">", ">=", "/", "%", ">>") and not kind.signed:
        op, a, b = (f"u{op}", a, b) if kind == UNSIGNED else (op, _exact(a), _exact(b))
    if op in ("+", "-") and bool(left.type.target) != bool(right.type.target):
        kind = left.type if left.type.target else right.type
    elif op == "-" and left.type.target:
        raise Unsupported("the distance between two variables is not known")
    return Value(terms.apply(op, a, b), INT if op in terms.TRUTHS else kind)
