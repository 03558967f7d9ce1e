------------------------------- MODULE Threads -------------------------------
(* The threads of a litmus test, and the steps that touch no shared memory. *)
(* A generated module gives their code. Weak or Sequential gives a memory.  *)
(* Every value is an integer, and so is the address of a variable.          *)
EXTENDS Integers, Sequences, FiniteSets, TLC

CONSTANTS
    Code(_, _, _),  \* a CPU's instruction at a place, with the values of its registers filled in
    Facts,          \* for each CPU and place, the Fact that the text alone gives
    Registers,      \* for each CPU, the first value of each register
    Memory,         \* for each address, its first value
    Targets,        \* the addresses that a pointer can hold
    Filter(_, _),   \* of the last registers and memory: whether the run counts
    Outcome(_, _),  \* and whether it ended as the test fears
    Forgiving       \* releasing what is not held does nothing, since a mutant has lost the other half
ASSUME DOMAIN Facts = DOMAIN Registers /\ Targets \subseteq DOMAIN Memory /\ Forgiving \in BOOLEAN

VARIABLE threads

Cpus == DOMAIN Registers

-----------------------------------------------------------------------------
(* Instructions. Each leads to the next place, unless it names another.     *)

Assign(into, value) == [op |-> "assign", into |-> into, value |-> value]
\* From `join` on, the same code runs whichever way the branch went.
Branch(when, otherwise, join) == [op |-> "branch", when |-> when, to |-> otherwise, join |-> join]
Jump(to) == [op |-> "jump", to |-> to]
\* The head of a loop.
Turn == [op |-> "turn"]
Check(when) == [op |-> "check", when |-> when]
Choose(into) == [op |-> "choose", into |-> into]
End == [op |-> "end"]

Load(into, address, order) == [op |-> "load", into |-> into, address |-> address, order |-> order]
Store(address, value, order) == [op |-> "store", address |-> address, value |-> value, order |-> order]
\* An atomic update. `when` and `value` are worked out once `into` has the old value.
Update(into, address, order, when, value) ==
    [op |-> "update", into |-> into, address |-> address, order |-> order, when |-> when, value |-> value]
Fence(order) == [op |-> "fence", order |-> order]

\* A section is "rcu", "irq" while interrupts are off, or "access" while a user's access goes through a PTE.
Enter(section, address) == [op |-> "enter", order |-> section, address |-> address]
Leave(section) == [op |-> "leave", order |-> section]
\* A wait for other CPUs. It flushes the PTE at `address` from their TLBs, or NoPte, or EveryPte.
Wait(how, address) == [op |-> "wait", order |-> how, address |-> address]
NoPte == 0
EveryPte == -1
Flushes(wait, pte) == wait.address \in {pte, EveryPte}
Awaited(how) ==
    CASE how = "rcu"       -> {"rcu", "irq"}
      [] how = "ipi"       -> {"irq", "access"}
      [] how = "broadcast" -> {"access"}
      [] how = "local"     -> {}

\* The registers that an instruction's address, value and condition come from, and those whose values still
\* matter here; the addresses that the thread may store to from here on; and, if a later store can overtake
\* this load, what the load may return.
Fact(addr, data, test, live, ahead, guesses) ==
    [addr |-> addr, data |-> data, test |-> test, live |-> live, ahead |-> ahead, guesses |-> guesses]

-----------------------------------------------------------------------------
(* C's operators, where TLA+ has none or another.                           *)

Bit(truth) == IF truth THEN 1 ELSE 0
Not(a) == -1 - a
RECURSIVE And(_, _)
And(a, b) ==
    IF a = 0 \/ b = -1 THEN a ELSE IF b = 0 \/ a = -1 THEN b
    ELSE 2 * And(a \div 2, b \div 2) + (a % 2) * (b % 2)
Or(a, b) == Not(And(Not(a), Not(b)))
Xor(a, b) == And(Or(a, b), Not(And(a, b)))
Abs(a) == IF a < 0 THEN -a ELSE a
Quotient(a, b) == (IF (a < 0) = (b < 0) THEN 1 ELSE -1) * (Abs(a) \div Abs(b))
Remainder(a, b) == a - b * Quotient(a, b)
Shift(a, by) == IF by = 0 THEN a ELSE (a \div 2) \div 2^(by - 1)

\* An unsigned value is kept as the signed one with the same 32 bits.
Below(a, b) == IF (a < 0) = (b < 0) THEN a < b ELSE b < 0
UnsignedHalf(a) == IF a < 0 THEN (a \div 2) + 2^30 + 2^30 ELSE a \div 2
UnsignedShift(a, by) == IF by = 0 THEN a ELSE UnsignedHalf(a) \div 2^(by - 1)
UnsignedQuotient(a, b) ==
    IF b < 0 THEN Bit(~Below(a, b)) ELSE IF b = 1 THEN a
    ELSE 2 * (UnsignedHalf(a) \div b) + ((2 * (UnsignedHalf(a) % b) + (a % 2)) \div b)
UnsignedRemainder(a, b) ==
    IF b < 0 THEN a - b * Bit(~Below(a, b)) ELSE (2 * (UnsignedHalf(a) % b) + (a % 2)) % b
\* Its true value. TLC stops if that is too large for it.
Exact(a) == IF a < 0 THEN a + 2^32 ELSE a

-----------------------------------------------------------------------------
Only(set) == CHOOSE member \in set : TRUE
Max(set) == CHOOSE most \in set : \A other \in set : other <= most

Fresh(cpu) ==
    [cpu |-> cpu, at |-> 1, status |-> "running", regs |-> Registers[cpu],
     held   |-> {},     \* pairs: <<"lock", address>>, <<"access", PTE>>, or another section with its depth
     failed |-> <<>>,   \* how it first failed, and where
     ran    |-> {},     \* the places that it has come to
     taint  |-> [name \in DOMAIN Registers[cpu] |-> {}],    \* the loads that each register comes from
     guards |-> {}]     \* the loads that decided a branch, each until the branch's join

Now(t) == Code(t.cpu, t.at, t.regs)
About(t) == Facts[t.cpu][t.at]
Taint(t, names) == UNION {t.taint[name] : name \in names}
\* A register that is set in the arm of a branch passes on only a control dependency. There the loads that
\* decided the branch are kept as their negatives, which count only when the register decides another.
Steering(t) == {-guard.load : guard \in t.guards}
Inside(held, sections) == \E pair \in held : pair[1] \in sections
Depth(t, section) == Cardinality({pair \in t.held : pair[1] = section})

Goto(t, place) == [t EXCEPT !.at = place, !.guards = {guard \in @ : guard.join # place}]
Advance(t) == Goto(t, t.at + 1)
Stop(t, why) == [t EXCEPT !.status = why]
Fail(t, how) == [t EXCEPT !.status = "failed", !.failed = IF @ = <<>> THEN <<how, t.at>> ELSE @]

\* What the thread holds after an instruction that took effect.
Holding(t, i) ==
    CASE i.op = "enter" -> t.held \cup {<<i.order, IF i.order = "access" THEN i.address ELSE Depth(t, i.order) + 1>>}
      [] i.op = "leave" -> {pair \in t.held : pair[1] # i.order \/ pair[2] < Depth(t, i.order)}
      [] i.op = "update" /\ i.order \in {"lock", "trylock"} -> t.held \cup {<<"lock", i.address>>}
      [] i.op = "store" /\ i.order = "unlock" -> t.held \ {<<"lock", i.address>>}
      [] OTHER -> t.held

Astray(t, i) ==
    /\ i.op \in {"load", "store", "update"}
    /\ i.address \notin IF About(t).addr = {} THEN DOMAIN Memory ELSE Targets
Unpaired(t, i) == (i.op = "leave" \/ (i.op = "store" /\ i.order = "unlock")) /\ Holding(t, i) = t.held

Private(t, i) == i.op \in {"assign", "branch", "jump", "check", "end"} \/ Astray(t, i) \/ Unpaired(t, i)

PrivateStep(t, i) ==
    CASE i.op = "assign" ->
            Advance([t EXCEPT !.regs[i.into] = i.value, !.taint[i.into] = Taint(t, About(t).data) \cup Steering(t)])
      [] i.op = "branch" ->
            Goto([t EXCEPT !.guards = @ \cup {[load |-> Abs(load), join |-> i.join] : load \in Taint(t, About(t).test)}],
                 IF i.when THEN t.at + 1 ELSE i.to)
      [] i.op = "jump"  -> Goto(t, i.to)
      [] i.op = "check" -> IF i.when THEN Advance(t) ELSE Fail(t, "assertion")
      [] i.op = "end"   -> IF Inside(t.held, {"rcu", "irq"}) THEN Fail(t, "section") ELSE Stop(t, "done")
      [] OTHER -> IF Astray(t, i) THEN Fail(t, "address") ELSE IF Forgiving THEN Advance(t) ELSE Fail(t, "release")

\* The thread after every private step that it can take. A set binds a value once, where a LET may not.
RECURSIVE Settled(_)
Settled(thread) ==
    Only({IF t.status = "running" /\ Private(t, i) THEN Settled(PrivateStep(t, i)) ELSE t :
             <<t, i>> \in {<<[u EXCEPT !.ran = @ \cup {u.at}], Now(u)>> : u \in {thread}}})

-----------------------------------------------------------------------------
Having(statuses) == {cpu \in Cpus : threads[cpu].status \in statuses}
Finished == Having({"done"}) = Cpus
Failed == {cpu \in Cpus : threads[cpu].failed # <<>>}
LastRegisters == [cpu \in Cpus |-> threads[cpu].regs]

\* What a search has met so far: places <<cpu, at>>, and the ends of runs that count. A thread that could
\* not be followed to its end is met as the negative of its place.
ASSUME TLCSet(1, {})
Ending(feared) == <<-1, Bit(feared)>>
Failures == {<<cpu, -threads[cpu].failed[2]>> : cpu \in Failed}
Ran == UNION {{<<cpu, at>> : at \in threads[cpu].ran} : cpu \in Cpus}
Unmet(news) == news \ TLCGet(1)
Meet(news) == PrintT(ToString([met |-> Unmet(news)])) /\ TLCSet(1, TLCGet(1) \cup news)

\* For a search that goes on after a violation. Report is false, and makes Reported true from then on.
ASSUME TLCSet(2, {})
Reported(property) == property \in TLCGet(2)
Report(property) == ~TLCSet(2, TLCGet(2) \cup {property})
=============================================================================
