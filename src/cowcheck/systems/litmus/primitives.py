"""The calls that are one instruction: those of Linux's tools/memory-model, and what the library builds on."""

from dataclasses import dataclass

from cowcheck.systems.litmus.program import Instruction
from cowcheck.systems.litmus.terms import Formula, Term

# In a primitive's terms, the value that it read.
OLD = "old"
# As in Threads.tla.
_NO_PTE, _EVERY_PTE = 0, -1


@dataclass(frozen=True)
class Primitive:
    # The parameter `*p` is written as a dereference, as in READ_ONCE(*x).
    parameters: tuple[str, ...]
    # Their terms have the parameters for registers.
    code: tuple[Instruction, ...]
    result: Term | None = None


def _of(op: str, *operands: Term) -> Formula:
    return Formula(op, operands)


def _load(parameter: str, order: str, result: Term = OLD) -> Primitive:
    return Primitive((parameter,), (Instruction("load", into=OLD, address="p", order=order),), result)


def _store(parameter: str, order: str, *then: Instruction) -> Primitive:
    return Primitive((parameter, "v"), (Instruction("store", address="p", value="v", order=order), *then))


def _update(parameters: str, order: str, value: Term, result: Term | None, when: Term = 1) -> Primitive:
    update = Instruction("update", into=OLD, address="p", value=value, when=when, order=order)
    return Primitive(tuple(parameters.split()), (update,), result)


def _mark(op: str, order: str, address: Term = _NO_PTE) -> Primitive:
    return Primitive(("p",) if address == "p" else (), (Instruction(op, order=order, address=address),))


_FREE = _of("==", OLD, 0)
_CHANGES: dict[str, tuple[str, Term]] = {
    "add": ("v p", _of("+", OLD, "v")),
    "sub": ("v p", _of("-", OLD, "v")),
    "inc": ("p", _of("+", OLD, 1)),
    "dec": ("p", _of("-", OLD, 1)),
    "and": ("v p", _of("&", OLD, "v")),
    "or": ("v p", _of("|", OLD, "v")),
    "xor": ("v p", _of("^", OLD, "v")),
    "andnot": ("v p", _of("&", OLD, _of("~", "v"))),
}
SUFFIXES = {"": "mb", "_relaxed": "once", "_acquire": "acquire", "_release": "release"}


def _atomics() -> dict[str, Primitive]:
    made = {}
    for suffix, order in SUFFIXES.items():
        for prefix in ("", "atomic_"):
            made[f"{prefix}xchg{suffix}"] = _update("p v", order, "v", OLD)
            made[f"{prefix}cmpxchg{suffix}"] = _update("p u v", order, "v", OLD, _of("==", OLD, "u"))
        for name, (parameters, new) in _CHANGES.items():
            made[f"atomic_{name}"] = _update(parameters, "noreturn", new, None)
            # To herd7, the old value depends on the operand too.
            old = _of(",", "v", OLD) if "v" in parameters else OLD
            made[f"atomic_fetch_{name}{suffix}"] = _update(parameters, order, new, old)
            if name in ("add", "sub", "inc", "dec"):
                made[f"atomic_{name}_return{suffix}"] = _update(parameters, order, new, new)
            if name in ("sub", "inc", "dec"):
                made[f"atomic_{name}_and_test"] = _update(parameters, "mb", new, _of("==", new, 0))
            if name == "add":
                made[f"atomic_add_negative{suffix}"] = _update(parameters, order, new, _of("<", new, 0))
    allowed = _of("!=", OLD, "u")
    return made | {"atomic_add_unless": _update("p v u", "mb", _of("+", OLD, "v"), allowed, allowed)}


# By their names in lower case.
PRIMITIVES = {
    "read_once": _load("*p", "once"),
    "rcu_dereference": _load("*p", "once"),
    "smp_load_acquire": _load("p", "acquire"),
    "atomic_read": _load("p", "once"),
    "atomic_read_acquire": _load("p", "acquire"),
    "write_once": _store("*p", "once"),
    "rcu_assign_pointer": _store("*p", "release"),
    "smp_store_mb": _store("*p", "once", Instruction("fence", order="mb")),
    "smp_store_release": _store("p", "release"),
    "atomic_set": _store("p", "once"),
    "atomic_set_release": _store("p", "release"),
    **_atomics(),
    **{f"smp_{kind}": _mark("fence", kind) for kind in ("mb", "rmb", "wmb")},
    **{
        f"smp_mb__{kind}": _mark("fence", kind)
        for kind in ("before_atomic", "after_atomic", "after_spinlock", "after_unlock_lock")
    },
    "barrier": _mark("fence", "compiler"),
    "spin_lock": _update("p", "lock", 1, None, _FREE),
    "spin_trylock": _update("p", "trylock", 1, _FREE, _FREE),
    "spin_unlock": Primitive(("p",), (Instruction("store", address="p", order="unlock"),)),
    "spin_is_locked": _load("p", "once", _of("!=", OLD, 0)),
    "rcu_read_lock": _mark("enter", "rcu"),
    "rcu_read_unlock": _mark("leave", "rcu"),
    "synchronize_rcu": _mark("wait", "rcu"),
    "synchronize_rcu_expedited": _mark("wait", "rcu"),
    # herd7 has none of the rest.
    "assert": Primitive(("truth",), (Instruction("check", when="truth"),)),
    "nondet": Primitive((), (Instruction("choose", into=OLD),), OLD),
    "local_irq_disable": _mark("enter", "irq"),
    "local_irq_enable": _mark("leave", "irq"),
    "kick_all_cpus_sync": _mark("wait", "ipi"),
    "tlb_remove_table_sync_one": _mark("wait", "ipi"),
    "flush_tlb_page": _mark("wait", "ipi", "p"),
    "flush_tlb_mm": _mark("wait", "ipi", _EVERY_PTE),
    "flush_tlb_page_broadcast": _mark("wait", "broadcast", "p"),
    "local_flush_tlb_page": _mark("wait", "local", "p"),
}
# Only the library may call these.
INTERNAL = {
    "__begin_access": _mark("enter", "access", "p"),
    "__end_access": _mark("leave", "access"),
    "__walk": _load("p", "walk"),
    "__set_bits_if": _update("p v u", "once", _of("|", OLD, "v"), OLD, _of("==", _of("&", OLD, "u"), "u")),
}
