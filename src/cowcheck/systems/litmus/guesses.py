"""Which loads a later store may overtake, and the values that the search must guess for them.

Too many of either only cost time, since Lkmm.tla judges each execution. Too few would lose executions.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.flow import Flow
from cowcheck.systems.litmus.program import Instruction, Program

_MAX_PATHS = 5_000
_MAX_WORK = 200_000

# A CPU, and a place in its code.
_Site = tuple[int, int]
# A value, with the runs of instructions that it was worked out by.
_Derived = tuple[int, frozenset[tuple[_Site, int]]]


@dataclass(frozen=True)
class Guesses:
    values: dict[_Site, frozenset[int]]
    # False if there were too many values to list.
    complete: bool = True


def find(program: Program, flows: Sequence[Flow], turns: int, reduced: bool) -> Guesses:
    loads = [
        (flow.cpu, at)
        for flow in flows
        for at, load in enumerate(flow.code)
        if load.loads and load.order not in ("walk", "lock")
        if any(program.places(load) & other.ahead[0] for other in flows if other is not flow)
        if not reduced or _overtaken(flow, at)
    ]
    if not loads:
        return Guesses({})
    stored = _Stored(program, turns)
    complete = stored.complete()
    return Guesses({(cpu, at): stored.by_others(cpu, flows[cpu].code[at]) for cpu, at in loads}, complete)


def _overtaken(flow: Flow, start: int) -> bool:
    """Whether some path leads from the load to a store that nothing orders after it."""
    program, load = flow.program, flow.code[start]
    others = [each for cpu, thread in enumerate(program.threads) if cpu != flow.cpu for each in thread.code]
    read = frozenset[int]().union(
        *(program.places(each) for each in others if each.loads and each.order != "lock")
    )

    # An update that fails orders nothing. Nor does anything order a plain access as it does the others.
    bound = load.order in ("acquire", "mb") and load.when == 1
    seen: set[object] = set()
    pending = [(start + 1, bound, frozenset({load.into}), frozenset[int]())]
    while pending:
        at, bound, tainted, joins = path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        each, joins = flow.code[at], joins - {at}
        depends = bool((each.inputs if each.op == "branch" else each.operands) & tainted)
        if each.stores and program.places(each) & read:
            same = isinstance(load.address, int) and each.address == load.address
            ordered = bound or depends or joins or each.order in ("release", "unlock", "mb")
            if not same and (not ordered or "plain" in (load.order, each.order)):
                return True
        if len(seen) > _MAX_PATHS:
            return True
        if each.op == "branch" and depends:
            joins |= {flow.joins[at]}
        tainted = tainted | {each.into} if each.op == "assign" and depends else tainted - {each.into}
        pending += [(to, bound or _is_full(each, load), tainted, joins) for to in flow.successors(at)]
    return False


def _is_full(barrier: Instruction, load: Instruction) -> bool:
    if barrier.op == "wait":
        return barrier.order != "local"
    if barrier.order == "after_atomic":
        return load.op == "update" and load.order != "trylock"
    return barrier.order == "mb" and barrier.when == 1


class _Stored:
    """What each thread may store, if any load may read any store. No value may come from itself."""

    def __init__(self, program: Program, turns: int) -> None:
        self._program, self._turns = program, turns
        self._registers: dict[tuple[int, str], set[_Derived]] = {
            (cpu, name): {(value, frozenset())}
            for cpu, thread in enumerate(program.threads)
            for name, value in thread.registers.items()
        }
        self._memory: dict[int, set[_Derived]] = {
            address: {(value, frozenset())} for address, value in program.memory.items()
        }
        self._by: dict[tuple[int, int], set[int]] = defaultdict(set)
        self._work = 0

    def by_others(self, cpu: int, load: Instruction) -> frozenset[int]:
        places = self._program.places(load)
        found = (values for (by, address), values in self._by.items() if by != cpu and address in places)
        return frozenset[int]().union(*found)

    def complete(self) -> bool:
        grew = True
        while grew and self._work <= _MAX_WORK:
            threads = enumerate(self._program.threads)
            grew = sum(self._run(cpu, at) for cpu, thread in threads for at in range(len(thread.code))) > 0
        return self._work <= _MAX_WORK

    def _run(self, cpu: int, at: int) -> bool:
        instruction = self._program.threads[cpu].code[at]
        places = self._program.places(instruction) if instruction.loads or instruction.stores else ()
        register = self._registers.get((cpu, instruction.into), set())
        found: list[tuple[set[_Derived], _Derived]] = []
        if instruction.loads:
            found += [(register, derived) for address in places for derived in self._memory[address]]
        if instruction.op == "choose":
            found.append((register, (1, frozenset())))
        if instruction.op == "assign" or instruction.stores:
            for derived in self._results(cpu, at):
                found += [(self._memory[address], derived) for address in places] or [(register, derived)]
                for address in places:
                    self._by[cpu, address].add(derived[0])
        return sum(self._add(known, derived) for known, derived in found) > 0

    def _add(self, known: set[_Derived], new: _Derived) -> bool:
        if new in known or self._work > _MAX_WORK:
            return False
        self._work += len(known) // 10
        if any(value == new[0] and runs <= new[1] for value, runs in known):
            return False
        known.add(new)
        return True

    def _results(self, cpu: int, at: int) -> Iterator[_Derived]:
        code = self._program.threads[cpu].code
        instruction, names = code[at], sorted(terms.registers(code[at].value))
        choices = [list(self._registers[cpu, name]) for name in names]
        self._work += math.prod(map(len, choices))
        if self._work > _MAX_WORK:
            return
        looped = any(each.op in ("jump", "branch") and each.to <= at <= end for end, each in enumerate(code))
        most = 1 + ((self._turns + 1) * sum(each.op == "turn" for each in code) if looped else 0)
        for inputs in itertools.product(*choices):
            runs = frozenset[tuple[_Site, int]]().union(*(runs for _, runs in inputs))
            done = Counter(site for site, _ in runs)[cpu, at]
            try:
                value = terms.substitute(
                    instruction.value, {name: inputs[n][0] for n, name in enumerate(names)}
                )
            except ArithmeticError:
                continue
            if done < most and isinstance(value, int):
                yield (
                    value,
                    runs | {((cpu, at), done)} if isinstance(instruction.value, terms.Formula) else runs,
                )
