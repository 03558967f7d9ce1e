"""Seeded litmus tests. Each is written in the little C that herd7 reads, and again in other C."""

import random
import re

from cowcheck.systems.litmus.primitives import PRIMITIVES

_OURS = ("assert", "nondet", "local_", "kick_", "tlb_", "flush_")
NAMES = [name for name in PRIMITIVES if not name.startswith(_OURS)]
ACCESSES = [name for name in NAMES if PRIMITIVES[name].parameters and not name.startswith("spin_")]
random.Random(0).shuffle(ACCESSES)
# So many seeds in a row have every access between them.
_FEATURED = 3
ROUND = -(-len(ACCESSES) // _FEATURED)

_LOADS = [name for name in ACCESSES if PRIMITIVES[name].code[0].op == "load"] + ["read_once"] * 6
_STORES = [name for name in ACCESSES if PRIMITIVES[name].code[0].op == "store"] + ["write_once"] * 9
_WEAK = [name for name in ACCESSES if name.endswith("_relaxed")] + [
    "cmpxchg_relaxed",
    "atomic_add_unless",
] * 3
_FENCES = [name for name in NAMES if PRIMITIVES[name].code[0].op == "fence"]
_FENCES += ["smp_mb", "smp_rmb", "smp_wmb"]
_OPERANDS = [
    "{r}",
    "{r} + {k}",
    "{r} * 0 + {k}",
    "({r} ^ {r}) + {k}",
    "{k} - {r}",
    "({r} & 1) | 2",
    "({r} == 0)",
]
_CONDITIONS = ["{r} == 0", "{r} != 0", "{r} < 2", "{r} >= 1", "{r} != 9", "{r} > 0 - 9"]
_POINTERS = "int *x, int *y, int *z, int *a, int **p, spinlock_t *held"


class Sample:
    """The threads form a ring, each from one variable to the next, as the tests that tell models apart do."""

    def __init__(self, seed):
        self._random = chance = random.Random(seed)
        ring = "xy" if chance.random() < 0.75 else "xyz"
        self._plain, self._locked, self._rcu = (chance.random() < odds for odds in (0.12, 0.25, 0.2))
        # How each variable is accessed by the thread before it in the ring, and by the one after it. Most
        # dependencies show only if every thread loads first and stores last.
        links = [(_STORES, _LOADS)] + [(_STORES, _LOADS), (_STORES, _STORES), (_LOADS, _STORES)] * (
            chance.random() < 0.5
        )
        self._links = {variable: chance.choice(links) for variable in ring}
        # A further thread stores to x, so that others can see its store at different times.
        if further := len(ring) == 2 and chance.random() < 0.15:
            self._links["x"] = (_LOADS, _LOADS)
        # With a full barrier in the other threads, it is up to this one whether the ring can close.
        self._subject = chance.randrange(len(ring)) if chance.random() < 0.7 else None
        ends = [(cpu, end) for cpu in range(len(ring)) for end in ("first", "last")]
        # Once every access has had its turn, most tests keep to the weak ones, which hide the least.
        count = _FEATURED if seed < ROUND else chance.choice([0, 0, 1, 2])
        featured = (ACCESSES[(seed * _FEATURED + n) % len(ACCESSES)] for n in range(count))
        self._featured = dict(zip(chance.sample(ends, count), featured, strict=True))
        # herd7's time grows steeply with the accesses, and most with those whose address is computed.
        self._addresses, self._lengths = 1, [0, 1, 1, 2] if len(ring) == 2 else [0, 1]
        self._fences = _FENCES[seed : seed + 1]
        self._helpers, self._named = [], [*ring, "a"]
        threads = [self._thread(cpu, ring[cpu], ring[(cpu + 1) % len(ring)]) for cpu in range(len(ring))]
        threads += [_both(f"P2({_POINTERS})\n{{\n\tWRITE_ONCE(*x, 2);\n}}\n")] * further
        # herd7 lets a computed address be that of any variable, and fails if it then subtracts a pointer.
        code = "".join(simple for simple, _ in threads)
        pointer = "" if not self._addresses and " - r" in code and "(*p" not in code else "p = a; "
        start = f"C generated\n{{ {pointer}x = {chance.choice([0, 0, 0, 1])}; }}\n"
        end = f"locations [{'; '.join(self._named)}]\nexists (x=99)\n"
        self.text = start + code + end
        self.rewritten = start + "".join([*self._helpers, *(other for _, other in threads)]) + end

    def _thread(self, cpu, first, last):
        chance, self._registers, self._cpu = self._random, [], cpu
        fenced = self._subject not in (None, cpu)
        lines = [self._access(first, self._featured.get((cpu, "first")), self._links[first][1])]
        reader = self._rcu and cpu != 1
        if self._rcu and not reader:
            lines.append(_both(f"{chance.choice(['synchronize_rcu', 'synchronize_rcu_expedited'])}();"))
        lines += (
            [_both("smp_mb();")]
            if fenced
            else [self._between(first) for _ in range(chance.choice(self._lengths))]
        )
        if self._fences:
            lines.append(_both(f"{self._fences.pop()}();"))
        conditions = [self._from(_CONDITIONS) for _ in range(3 * bool(self._registers and not fenced))]
        store = self._access(last, self._featured.get((cpu, "last")), self._links[last][0])
        lines.append(self._guarded(store, conditions))
        if self._locked and not any("spin_" in simple for simple, _ in lines):
            lines = self._under_lock(lines)
        if reader:
            lines = [_both("rcu_read_lock();"), *lines, _both("rcu_read_unlock();")]
        declared = "".join(f"\tint {register} = 0;\n" for register in self._registers)
        return tuple(
            f"P{cpu}({_POINTERS})\n{{\n\tint *q;\n{declared}" + "".join(f"\t{line}\n" for line in way) + "}\n"
            for way in zip(*lines, strict=True)
        )

    def _register(self):
        self._registers.append(register := f"r{len(self._registers)}")
        self._named.append(f"{self._cpu}:{register}")
        return register

    def _from(self, forms, odds=1.0):
        """Mostly of the newest register, so that dependencies form chains."""
        chance, number = self._random, self._random.choice([0, 1, 1, 1, 2, 2, 3])
        if not self._registers or chance.random() > odds:
            return str(number)
        return chance.choice(forms).format(
            r=chance.choice([*self._registers, *self._registers[-1:] * 3]), k=number
        )

    def _access(self, variable, name, usual):
        chance = self._random
        primitive = PRIMITIVES[name := name or chance.choice(usual)]
        if self._registers and self._addresses and chance.random() < 0.25:
            self._addresses -= 1
            variable = f"({variable} + {chance.choice(self._registers)} * 0)"
        places = {"p": variable, "*p": f"*{variable}"}
        arguments = [places.get(each) or self._from(_OPERANDS, 0.6) for each in primitive.parameters]
        call = f"{name.upper() if name.endswith('_once') else name}({', '.join(arguments)})"
        if self._plain and name.endswith("_once") and chance.random() < 0.5:
            call = " = ".join(arguments)
        before = list(self._registers)
        into = "" if primitive.result is None else f"{self._register()} = "
        return f"{into}{call};", self._wrapped(into, call, before)

    def _wrapped(self, into, call, registers):
        """In a function or a macro, or as it is."""
        name, way = f"step{len(self._helpers)}", self._random.choice(["", "", "function", "macro"])
        used = [each for each in ("x", "y", "z", "a", "q", *registers) if re.search(rf"\b{each}\b", call)]
        if way == "function":
            parameters = ", ".join(f"int {'*' * (each[0] != 'r')}{each}" for each in used)
            kind, verb = ("int", "return ") if into else ("void", "")
            self._helpers.append(f"{kind} {name}({parameters}) {{ {verb}{call}; }}\n")
        elif way == "macro":
            body = f"({call})" if into else f"do {{ {call}; }} while (0)"
            self._helpers.append(f"#define {name}({', '.join(used)}) {body}\n")
        return f"{into}{name}({', '.join(used)});" if way else f"{into}{call};"

    def _between(self, variable):
        chance = self._random
        kinds = ["fence"] * 4 + ["update"] * 3 + ["again", "pointer"]
        kinds += ["test"] * 4 * (self._locked and self._cpu == 1)
        kind = chance.choice(
            kinds + ["choice", "choice", "and", "or", "loop", "warning"] * bool(self._registers)
        )
        if kind == "fence":
            return _both(f"{chance.choice(_FENCES)}();")
        if kind == "test":
            r = self._register()
            tried = f"{r} = spin_trylock(held); if ({r}) spin_unlock(held);"
            return _both(chance.choice([tried, tried, f"{r} = spin_is_locked(held);"]))
        if kind == "update":
            return self._access("a", None, _WEAK)
        if kind == "again":
            pair = (
                self._access(place := chance.choice(["a", variable]), None, _STORES),
                self._access(place, None, _LOADS),
            )
            return tuple(" ".join(way) for way in zip(*pair, strict=True))
        if kind == "pointer":
            if chance.random() < 0.3:
                return _both(f"{chance.choice(['WRITE_ONCE', 'rcu_assign_pointer'])}(*p, {variable});")
            return tuple(
                f"q = rcu_dereference(*p); {way}" for way in self._access("q", None, _LOADS + _STORES)
            )
        one, two, then, otherwise = (self._from(forms) for forms in [_CONDITIONS] * 2 + [_OPERANDS] * 2)
        if kind == "warning":
            return "", f"VM_WARN_ON_ONCE({one});"
        r = self._register()
        return {
            "choice": (
                f"if ({one}) {r} = {then}; else {r} = {otherwise};",
                f"{r} = {one} ? {then} : {otherwise};",
            ),
            "and": (f"if ({one}) {r} = {two}; else {r} = 0;", f"{r} = {one} && {two};"),
            "or": (f"if ({one}) {r} = 1; else {r} = {two};", f"{r} = {one} || {two};"),
            "loop": (f"while ({r} < ({one})) {{ {r} = 1; }}", f"for (; {r} < ({one}); {r}++) continue;"),
        }[kind]

    def _guarded(self, line, conditions):
        if not conditions or self._random.random() < 0.6:
            return line
        (simple, other), one, two, three = line, *conditions
        return self._random.choice(
            [
                (f"if ({one}) {{ {simple} }}", f"if (unlikely({one})) {other}"),
                (f"if ({one}) {{ {simple} }}", f"do {{ if (!({one})) break; {other} }} while (0);"),
                (f"if ({one}) {{ if ({two}) {{ {simple} }} }}", f"if (likely({one} && {two})) {other}"),
                (
                    f"if ({one}) {{ {simple} }} else {{ if ({two}) {{ {simple} }} }}",
                    f"if ({one} || {two}) {other}",
                ),
                (
                    f"if ({one}) {{ if ({two}) {{ {simple} }} }} else {{ if ({three}) {{ {simple} }} }}",
                    f"if ({one} ? {two} : {three}) {other}",
                ),
            ]
        )

    def _under_lock(self, lines):
        chance = self._random
        start = chance.randrange(len(lines))
        end = chance.randrange(start, len(lines)) + 1
        way = chance.choice(["lock", "lock", "lock", "trylock", "is_locked"]) if self._cpu else "lock"
        if way == "lock":
            before, after = "spin_lock(held);", "spin_unlock(held);"
        else:
            r = self._register()
            before, after = f"{r} = spin_{way}(held);", f"if ({r}) spin_unlock(held);" * (way == "trylock")
        return [*lines[:start], _both(before), *lines[start:end], _both(after), *lines[end:]]


def _both(line):
    return line, line
