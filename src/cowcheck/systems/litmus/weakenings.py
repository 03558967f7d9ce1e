"""The test again, with one barrier, lock or check taken out or made weaker. Lines keep their numbers."""

from collections.abc import Iterator

from cowcheck.core.model import Weakening
from cowcheck.systems.litmus.names import has_effects, ungrouped
from cowcheck.systems.litmus.primitives import PRIMITIVES, SUFFIXES
from cowcheck.systems.litmus.program import Program
from cowcheck.systems.litmus.syntax import Node, Parsed, line_of, nodes

_REMOVED = "(void)0"
# Each call with its weaker forms, the weakest first. {0} is its first argument.
_WEAKER = {
    "smp_mb": [_REMOVED, "smp_rmb()", "smp_wmb()"],
    "smp_load_acquire": ["READ_ONCE(*{0})"],
    "atomic_read_acquire": ["atomic_read({0})"],
    "smp_store_release": ["WRITE_ONCE(*{0}, {1})"],
    "atomic_set_release": ["atomic_set({0}, {1})"],
    "rcu_assign_pointer": ["WRITE_ONCE({0}, {1})"],
    "smp_store_mb": ["WRITE_ONCE({0}, {1})"],
    "atomic_dec_and_test": ["(atomic_dec_return_relaxed({0}) == 0)"],
    "atomic_inc_and_test": ["(atomic_inc_return_relaxed({0}) == 0)"],
    "atomic_sub_and_test": ["(atomic_sub_return_relaxed({0}, {1}) == 0)"],
    "folio_put": ["(atomic_dec_return_relaxed({0}) == 0)"],
    "folio_ref_unfreeze": ["atomic_set({0}, {1})"],
    "raw_read_seqcount": ["READ_ONCE(*{0})"],
}
# The same for calls that do more than order accesses.
_LOOSER = {
    "read_seqcount_begin": ["raw_read_seqcount({0})"],
    "spin_trylock": ["1"],
    "ptep_clear_flush": ["ptep_get_and_clear({0})"],
    "flush_tlb_page": [_REMOVED, "flush_tlb_page_broadcast({0})"],
}
# A section is taken out of a function as a whole, since its halves cannot be matched by reading.
_PAIRS = {
    "rcu_read_lock": "rcu_read_unlock",
    "local_irq_disable": "local_irq_enable",
    "write_seqcount_begin": "write_seqcount_end",
}
_JUMPS = ("goto", "return_value", "break_loop", "continue_loop")
_LOADS = ("read_once", "atomic_read", "ptep_get", "folio_ref_count")


def of(program: Program) -> list[Weakening]:
    source = program.source
    found = [
        weakening
        for function in source.tree.find_data("function")
        for weakening in (*_calls(source, function, program.sequential), *_checks(source, function))
    ]
    return sorted(found, key=lambda weakening: weakening.line)


def _name(call: Node) -> str:
    return str(call.children[0]).lower()


def _weakening(source: Parsed, site: Node, change: str, edits: list[tuple[Node, str]]) -> Weakening:
    return Weakening(line_of(site), source.text(site), change, edits[0][1], source.edited(edits))


def _forms(name: str, sequential: bool) -> list[str]:
    """Under sequential consistency no barrier does anything, so it would mislead to call one unneeded."""
    if name in _LOOSER:
        return _LOOSER[name]
    first = PRIMITIVES[name].code[0] if name in PRIMITIVES else None
    if first and first.op == "wait":
        return [_REMOVED] + ["smp_mb()"] * (first.order != "local" and not sequential)
    if first and first.order == "lock":
        return [_REMOVED]
    if sequential or not (first or name in _WEAKER):
        return []
    if name in _WEAKER:
        return _WEAKER[name]
    if first and first.op == "fence":
        return [_REMOVED]
    stem = name.removesuffix("_acquire").removesuffix("_release")
    if f"{stem}_relaxed" not in PRIMITIVES:
        return []
    arguments = ", ".join(f"{{{index}}}" for index in range(len(PRIMITIVES[name].parameters)))
    return [
        f"{stem}{suffix}({arguments})"
        for suffix in SUFFIXES
        if suffix and (name == stem or suffix == "_relaxed")
    ]


def _calls(source: Parsed, function: Node, sequential: bool) -> Iterator[Weakening]:
    calls = sorted(function.find_data("call"), key=lambda call: call.meta.start_pos)
    sections: set[tuple[str, tuple[str, ...]]] = set()

    def arguments(call: Node) -> tuple[str, ...]:
        simple = ("name", "number", "call", "group", "prefix")
        return tuple(
            source.text(each) if each.data in simple else f"({source.text(each)})" for each in nodes(call)
        )

    for call in calls:
        name, given = _name(call), arguments(call)
        if name in _PAIRS and (name, given) not in sections:
            sections.add((name, given))
            halves = [
                each for each in calls if _name(each) in (name, _PAIRS[name]) and arguments(each) == given
            ]
            yield _weakening(source, call, "remove it", [(half, _REMOVED) for half in halves])
        for text in (form.format(*given) for form in _forms(name, sequential)):
            change = "remove it" if text in (_REMOVED, "1") else f"weaken it to `{text}`"
            yield _weakening(source, call, change, [(call, text)])


def _clauses(condition: Node) -> Iterator[Node]:
    if (inner := ungrouped(condition)).data in ("both", "either"):
        for operand in nodes(inner):
            yield from _clauses(operand)
    else:
        yield condition


def _backs_off(branch: Node) -> bool:
    last = nodes(branch)[-1] if branch.data == "block" and nodes(branch) else branch
    return last.data in _JUMPS


def _checks(source: Parsed, function: Node) -> Iterator[Weakening]:
    """A test that backs off or retries never does. For any other, either arm may be the careful one."""
    for node in function.iter_subtrees():
        if node.data not in ("if_else", "while_loop", "do_loop"):
            continue
        parts = nodes(node)
        one_way = node.data != "if_else" or (len(parts) == 2 and _backs_off(parts[1]))
        for clause in _clauses(parts[node.data == "do_loop"]):
            called = [_name(call) for call in clause.find_data("call")]
            read = {str(name.children[0]) for name in clause.find_data("name")} - {"true", "false"}
            if not read or "spin_trylock" in called or "nondet" in called:
                continue
            only_reads = all(name in _LOADS for name in called) and not any(clause.find_data("assign"))
            dropped = not has_effects(clause) or (called and only_reads)
            for value in ("false",) if one_way else ("false", "true"):
                text = value if dropped else f"({source.text(clause)}, {value})"
                yield _weakening(source, clause, f"take it as {value}", [(clause, text)])
