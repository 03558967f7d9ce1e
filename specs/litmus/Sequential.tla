----------------------------- MODULE Sequential -----------------------------
(* A sequentially consistent memory: the threads take turns, and each       *)
(* access acts at once. It keeps no history, so a loop may turn any number  *)
(* of times.                                                                *)
EXTENDS Threads

CONSTANT Ptes   \* the addresses that a walk may read
ASSUME Ptes \subseteq DOMAIN Memory

VARIABLES
    memory,
    tlb,        \* for each CPU, the pairs <<PTE, older value>> that no flush has removed
    reached,    \* for each CPU, those that its wait has met so far
    last        \* the step just taken, for the trace
vars == <<threads, memory, tlb, reached, last>>
\* No step or property reads `last` or a dead register, so a search for a bad state need not tell states apart by them.
Living(t) == [t EXCEPT !.regs = [name \in About(t).live |-> t.regs[name]]]
View == <<[cpu \in Cpus |-> Living(threads[cpu])], memory, tlb, reached>>

Told(t, i, read, stored) == [cpu |-> t.cpu, at |-> t.at, op |-> i.op, read |-> read, stored |-> stored]

Init ==
    /\ threads = [cpu \in Cpus |-> Settled(Fresh(cpu))]
    /\ memory = Memory
    /\ tlb = [cpu \in Cpus |-> {}]
    /\ reached = [cpu \in Cpus |-> {}]
    /\ last = <<>>

GoOn(t) == threads' = [cpu \in Cpus |-> IF cpu = t.cpu THEN Settled(Advance([t EXCEPT !.ran = {}])) ELSE threads[cpu]]

Look(t, i, read) == GoOn(t) /\ last' = Told(t, i, read, <<>>) /\ UNCHANGED <<memory, tlb, reached>>

Change(t, i, read) ==
    /\ GoOn([t EXCEPT !.held = Holding(t, i)])
    /\ memory' = [memory EXCEPT ![i.address] = i.value]
    /\ tlb' = [cpu \in Cpus |-> tlb[cpu] \cup {<<pte, memory[pte]>> : pte \in Ptes \cap {i.address}}]
    /\ last' = Told(t, i, read, <<i.address, i.value>>)
    /\ UNCHANGED reached

Values(t, i) ==
    {memory[i.address]} \cup {old[2] : old \in {entry \in tlb[t.cpu] : i.order = "walk" /\ entry[1] = i.address}}

\* A wait meets one CPU at a time, outside the sections that it waits for.
Visit(t, i) ==
    \E cpus \in {IF i.order = "local" THEN {t.cpu} ELSE Cpus} : \E cpu \in cpus \ reached[t.cpu] :
        /\ ~Inside(threads[cpu].held, IF cpu = t.cpu THEN Awaited(i.order) \cap {"rcu"} ELSE Awaited(i.order))
        /\ tlb' = [tlb EXCEPT ![cpu] = {entry \in @ : ~Flushes(i, entry[1])}]
        /\ IF reached[t.cpu] \cup {cpu} = cpus
           THEN GoOn(t) /\ reached' = [reached EXCEPT ![t.cpu] = {}] /\ last' = Told(t, i, <<>>, <<>>)
           ELSE UNCHANGED threads /\ reached' = [reached EXCEPT ![t.cpu] = @ \cup {cpu}] /\ last' = <<>>
        /\ UNCHANGED memory

Move(cpu) ==
    /\ threads[cpu].status = "running"
    /\ \E t \in {threads[cpu]}, i \in {Now(threads[cpu])} :
        CASE i.op \in {"load", "update"} ->
                \E value \in Values(t, i) : \E u \in {[t EXCEPT !.regs[i.into] = value]} : \E j \in {Now(u)} :
                    IF i.op = "update" /\ j.when THEN Change(u, j, <<i.address, value>>)
                    ELSE i.order # "lock" /\ Look(u, j, <<i.address, value>>)
          [] i.op = "store"  -> Change(t, i, <<>>)
          [] i.op = "choose" -> \E bit \in {0, 1} : Look([t EXCEPT !.regs[i.into] = bit], i, <<0, bit>>)
          [] i.op = "wait"   -> Visit(t, i)
          [] OTHER -> Look([t EXCEPT !.held = Holding(t, i)], i, <<>>)

Next == \E cpu \in Cpus : Move(cpu)

\* Strong fairness, since a lock that keeps coming free is had in the end.
Spec == Init /\ [][Next]_vars /\ \A cpu \in Cpus : SF_vars(Move(cpu))

Counts == Finished /\ Filter(LastRegisters, memory)
Exists == ~(Counts /\ Outcome(LastRegisters, memory))
Assertions == Failed = {}
Over == Having({"running"}) = {} \/ Failed # {}
Termination == <>Over
\* The same for a test without loops, where it costs far less. Only a lock or a wait can hold a thread up.
Progress ==
    \/ Over
    \/ \E cpu \in Having({"running"}) : Now(threads[cpu]).op \notin {"update", "wait"}
    \/ ENABLED Next

\* Always true.
NoteWhatFired ==
    \E news \in {Ran \cup (IF Counts THEN {Ending(Outcome(LastRegisters, memory))} ELSE {}) \cup Failures} :
        Unmet(news) # {} => Meet(news)
=============================================================================
