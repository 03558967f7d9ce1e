"""The accesses of a counterexample from TLC, in an order that a reader can follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cowcheck.engines.tla.values import function
from cowcheck.systems.litmus.program import Program


@dataclass(frozen=True)
class Cell:
    """A value of a variable. Of two, the one with the higher rank is the later in coherence order."""

    address: int
    value: int
    rank: int


@dataclass(frozen=True)
class Deed:
    """What one instruction did."""

    cpu: int
    # Its place in the thread's code, from 0.
    at: int
    read: Cell | None = None
    stored: Cell | None = None
    # What nondet() gave.
    chosen: int | None = None
    # For a user's access, the PTE as its CPU has it.
    through: Cell | None = None
    # For a flush that waits for other CPUs, the PTE's address, or -1 for all.
    flushes: int = 0

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell in (self.read, self.stored) if cell]


class _Tlbs:
    """Is told of each CPU's deeds in program order."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._entries: dict[int, Cell | None] = {}

    def noted(self, deed: Deed) -> Deed:
        instruction, entry = self._program.threads[deed.cpu].code[deed.at], self._entries.get(deed.cpu)
        if instruction.order == "access":
            entry = None
        elif instruction.order == "walk" or (entry and deed.read and deed.read.address == entry.address):
            entry = deed.cells[-1]
        self._entries[deed.cpu] = entry
        return replace(deed, through=entry)


def of_states(program: Program, states: Sequence[Mapping[str, Any]]) -> list[Deed | None]:
    """From Sequential.tla, with None for each state that no instruction led to."""
    history = {address: [value] for address, value in function(states[0]["memory"]).items()}
    deeds: list[Deed | None] = []
    tlbs = _Tlbs(program)
    for last in (state["last"] for state in states):
        deed = Deed(last["cpu"], last["at"] - 1) if last else None
        if deed and last["op"] == "choose":
            deed = replace(deed, chosen=last["read"][1])
        elif deed and last["read"]:
            address, value = last["read"]
            rank = max(rank for rank, held in enumerate(history[address]) if held == value)
            deed = replace(deed, read=Cell(address, value, rank))
        if deed and last["stored"]:
            address, value = last["stored"]
            deed = replace(deed, stored=Cell(address, value, len(history[address])))
            history[address].append(value)
        deeds.append(deed and tlbs.noted(deed))
    return deeds


def of_execution(program: Program, state: Mapping[str, Any], only_for: int | None = None) -> list[Deed]:
    """From Weak.tla. With `only_for`, leaves out all that this CPU's steps do not depend on."""
    ranks = {
        (address, entry["id"]): rank
        for address, queue in function(state["order"]).items()
        for rank, entry in enumerate(queue)
    }
    threads: dict[int, list[Deed]] = {cpu: [] for cpu in function(state["threads"])}
    updating = False
    for event in state["events"]:
        own, deed = threads[event["cpu"]], Deed(event["cpu"], event["at"] - 1)
        if event["op"] in ("load", "store"):
            cell = Cell(event["address"], event["value"], ranks[event["address"], event["store"]])
            deed = own.pop() if updating else deed
            deed = replace(deed, read=cell) if event["op"] == "load" else replace(deed, stored=cell)
        elif event["op"] == "wait" and event["order"] != "local":
            deed = replace(deed, flushes=event["address"])
        own.append(replace(deed, chosen=event["value"]) if event["op"] == "choose" else deed)
        updating = event["updates"]
    threads = {cpu: list(map(_Tlbs(program).noted, deeds)) for cpu, deeds in threads.items()}
    return _interleaved(threads if only_for is None else _causes(threads, only_for))


def _causes(threads: Mapping[int, list[Deed]], of: int) -> dict[int, list[Deed]]:
    kept, before = {cpu: deeds if cpu == of else [] for cpu, deeds in threads.items()}, None
    while kept != before:
        before = dict(kept)
        read = {deed.read for deeds in kept.values() for deed in deeds if deed.read}
        for cpu, deeds in threads.items():
            needed = [n + 1 for n, deed in enumerate(deeds) if deed.stored in read]
            kept[cpu] = deeds[: max([len(kept[cpu]), *needed])]
    return kept


def _comes_first(first: Deed, then: Deed) -> bool:
    """In a sequentially consistent run."""

    def place(deed: Deed) -> tuple[int, float]:
        if deed.stored:
            return deed.stored.address, deed.stored.rank
        return (deed.read.address, deed.read.rank + 0.5) if deed.read else (0, 0)

    return place(first)[0] == place(then)[0] and place(first)[1] < place(then)[1]


def _is_awaited(access: Deed, flush: Deed, done: Sequence[Deed]) -> bool:
    """A flush does not end while a CPU still uses an entry that is out of date."""
    if not (entry := access.through) or flush.flushes not in (entry.address, -1):
        return False
    return any(
        each.stored and each.stored.address == entry.address and each.stored.rank > entry.rank
        for each in done
    )


def _interleaved(threads: Mapping[int, list[Deed]]) -> list[Deed]:
    """As a sequentially consistent run as far as there is one, with few changes of CPU."""
    left = {cpu: list(deeds) for cpu, deeds in threads.items() if deeds}
    order: list[Deed] = []

    def oddness(deed: Deed) -> tuple[bool, ...]:
        others = [other for cpu, deeds in left.items() if cpu != deed.cpu for other in deeds]
        skipped = [other for other in others if _comes_first(other, deed)]
        unborn = any(other.stored == deed.read for other in skipped if other.stored)
        return (
            unborn,
            any(_is_awaited(other, deed, order) for other in others),
            any(other.stored for other in skipped),
            bool(skipped),
            bool(order) and order[-1].cpu != deed.cpu,
        )

    while left:
        deed = min((deeds[0] for deeds in left.values()), key=oddness)
        order.append(left[deed.cpu].pop(0))
        left = {cpu: deeds for cpu, deeds in left.items() if deeds}
    return order
