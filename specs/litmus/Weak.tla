-------------------------------- MODULE Weak --------------------------------
(* Builds the executions of a test, an event at a time, and asks Lkmm about *)
(* those that end badly. A load may read any store that coherence allows,   *)
(* and a store may take any place in its variable's order.                  *)
(*                                                                          *)
(* The order of the steps means nothing, so just one is tried: the lowest   *)
(* CPU moves, unless its load is to read a store that is not there yet. If  *)
(* every CPU waits so, one guesses the value, and a later store has to make *)
(* the guess true. That is how a store overtakes a load.                    *)
EXTENDS Lkmm

CONSTANTS
    Turns,      \* how often a thread may come back to the head of a loop
    Watched,    \* the locks that a thread tries or tests, and so can find taken
    Reduced     \* leave out early what a release and an acquire forbid, and waits that cannot end
ASSUME Turns \in Nat /\ Watched \subseteq DOMAIN Memory /\ Reduced \in BOOLEAN

VARIABLES
    events,     \* the execution so far
    order,      \* for each address, its stores in coherence order
    views       \* for each CPU, what it knows of them
vars == <<threads, events, order, views>>

\* A store is named by the event that made or guessed it. `by` is the event that made it, and 0 for a first value.
Guessed == -1
Entry(id, value, by) ==
    [id |-> id, value |-> value, by |-> by,
     glued |-> FALSE,   \* it is an update of the store before it, so none comes between them
     carries |-> {}]    \* the stores that whoever acquires it has seen

Blank == [seen   |-> {},    \* no access of this CPU comes before these stores
          passed |-> {},    \* its next load reads none of these
          visits |-> {},    \* how it stood at the heads of loops, since it last changed memory
          heads  |-> <<>>,  \* every head that it has come to
          idle   |-> 0]     \* once it spins, its events after this one are the turn that repeats

-----------------------------------------------------------------------------
(* A turn of a loop that changes nothing can be left out of an execution.   *)
(* So a thread that has taken one stops there: it spins. If the turn moved  *)
(* a register's dependency to a new load, the thread takes one more.        *)

RECURSIVE Looped(_, _, _)
Looped(thread, view, count) ==
    Only({IF t.status # "running" \/ Now(t).op # "turn" THEN [thread |-> t, view |-> view]
          ELSE LET live == About(t).live
                   visit == [at |-> t.at, held |-> t.held, regs |-> [name \in live |-> t.regs[name]],
                             taint |-> [name \in live |-> t.taint[name]], count |-> count, nth |-> Len(view.heads)]
                   alike == {v \in view.visits : v.at = t.at /\ v.held = t.held /\ v.regs = visit.regs}
               IN IF Cardinality(alike) > 1 \/ \E v \in alike : v.taint = visit.taint
                  THEN [thread |-> Stop(t, "spinning"), view |-> [view EXCEPT !.idle = Max({v.count : v \in alike})]]
                  ELSE IF Cardinality({n \in DOMAIN view.heads : view.heads[n] = t.at}) > Turns
                  THEN [thread |-> Stop(t, "cut"), view |-> view]
                  ELSE Looped(Advance(t), [view EXCEPT !.visits = @ \cup {visit}, !.heads = Append(@, t.at)], count)
          : t \in {Settled(thread)}})

\* Taking and dropping a lock that nobody watches changes nothing.
Changes(event) == event.op = "store" /\ (event.order \notin {"lock", "unlock"} \/ event.address \in Watched)

Init ==
    /\ events = <<>>
    /\ order = [address \in DOMAIN Memory |-> <<Entry(0, Memory[address], 0)>>]
    /\ threads = [cpu \in Cpus |-> Looped(Fresh(cpu), Blank, 0).thread]
    /\ views = [cpu \in Cpus |-> Looped(Fresh(cpu), Blank, 0).view]

-----------------------------------------------------------------------------
Running == Having({"running"})
Reading(cpu) == Now(threads[cpu]).op \in {"load", "update"}
Locking(cpu) == Now(threads[cpu]).op = "update" /\ Now(threads[cpu]).order = "lock"
Wanted(cpu) == Now(threads[cpu]).address
Ids(queue) == {queue[k].id : k \in DOMAIN queue}
Newest(address) == order[address][Len(order[address])]

Floor(seen, queue) == Max({1} \cup {k \in DOMAIN queue : queue[k].id \in seen})
Open(queue, k) == IF k = Len(queue) THEN TRUE ELSE ~queue[k + 1].glued
Inserted(queue, k, entry) == SubSeq(queue, 1, k) \o <<entry>> \o SubSeq(queue, k + 1, Len(queue))

\* The ways in which a store can come straight after the k-th: as a new one, or as the one guessed there.
Placings(queue, k, entry) ==
    When(Open(queue, k), {[queue |-> Inserted(queue, k, entry), id |-> entry.id]}) \cup
    When(k < Len(queue) /\ queue[k + 1].by = Guessed /\ queue[k + 1].value = entry.value,
         {[queue |-> [n \in DOMAIN queue |-> IF n = k + 1 THEN [entry EXCEPT !.id = queue[n].id] ELSE queue[n]],
           id |-> queue[k + 1].id]})

Event(t, op, how, address, value, store) ==
    [cpu |-> t.cpu, at |-> t.at, op |-> op, order |-> how, address |-> address, value |-> value,
     store |-> store, held |-> t.held, atomic |-> FALSE, updates |-> FALSE,
     addr |-> When(op \in {"load", "store"}, Taint(t, About(t).addr)),
     data |-> When(op = "store", Taint(t, About(t).data)),
     ctrl |-> When(op = "store", {guard.load : guard \in t.guards})]

\* The thread t has made the events, and has seen `seen`. The CPUs in `waiting` let it go first.
Commit(t, made, seen, waiting) ==
    LET view == views[t.cpu]
        visits == When(\A n \in DOMAIN made : ~Changes(made[n]), {v \in view.visits : v.held \subseteq t.held})
    IN \E next \in {Looped(Advance(t), [view EXCEPT !.seen = seen, !.passed = {}, !.visits = visits],
                           Len(events) + Len(made))} :
        /\ events' = events \o made
        /\ threads' = [threads EXCEPT ![t.cpu] = next.thread]
        /\ views' = [cpu \in Cpus |-> IF cpu = t.cpu THEN next.view
                                      ELSE IF cpu \in waiting THEN [views[cpu] EXCEPT !.passed = Ids(order[Wanted(cpu)])]
                                      ELSE views[cpu]]

Carried(how, seen) == When(Reduced /\ how \in {"release", "unlock", "mb"}, seen)

Write(t, i, waiting) ==
    LET id == Len(events) + 1
        queue == order[i.address]
        seen == views[t.cpu].seen
    IN \E k \in Floor(seen, queue)..Len(queue) :
       \E placed \in Placings(queue, k, [Entry(id, i.value, id) EXCEPT !.carries = Carried(i.order, seen)]) :
            /\ order' = [order EXCEPT ![i.address] = placed.queue]
            /\ Commit([t EXCEPT !.held = Holding(t, i)], <<Event(t, "store", i.order, i.address, i.value, placed.id)>>,
                      seen \cup {placed.id}, waiting)

\* The load, or update, reads the k-th store. A dependency goes on through a store that the CPU reads back.
Read(t, i, queue, k, waiting) ==
    LET id == Len(events) + 1
        source == queue[k]
        mine == source.by > 0 /\ events[source.by].cpu = t.cpu
        carried == When(mine, {load \in events[source.by].data : load > 0})
        atomic == i.op = "update" /\ i.order \notin {"lock", "trylock"}
        load == [Event(t, "load", i.order, i.address, source.value, source.id) EXCEPT !.atomic = atomic]
        acquired == When(i.order \in {"acquire", "lock", "trylock", "mb"} /\ ~mine, source.carries)
        seen == views[t.cpu].seen \cup {source.id}
    IN \E u \in {[t EXCEPT !.regs[i.into] = source.value,
                           !.taint[i.into] = {id} \cup carried \cup Steering(t)]} :
       \E j \in {Now(u)} :
        IF i.op = "load"
        THEN order' = [order EXCEPT ![i.address] = queue] /\ Commit(u, <<load>>, seen \cup acquired, waiting)
        ELSE IF ~j.when
        THEN /\ i.order # "lock"
             /\ order' = [order EXCEPT ![i.address] = queue]
             /\ Commit(u, <<[load EXCEPT !.order = "once"]>>, seen, waiting)
        ELSE \E placed \in Placings(queue, k, [Entry(id + 1, j.value, id + 1) EXCEPT
                                !.glued = TRUE, !.carries = source.carries \cup Carried(i.order, seen)]) :
             /\ order' = [order EXCEPT ![i.address] = placed.queue]
             /\ Commit([u EXCEPT !.held = Holding(u, j)],
                       <<[load EXCEPT !.updates = TRUE],
                         [Event(u, "store", i.order, i.address, j.value, placed.id) EXCEPT !.atomic = atomic]>>,
                       seen \cup acquired \cup {placed.id}, waiting)

\* A walk may find any older PTE. Only a flush rules that out, and Lkmm judges those.
Readable(cpu) ==
    LET queue == order[Wanted(cpu)]
        floor == IF Now(threads[cpu]).order = "walk" THEN 1 ELSE Floor(views[cpu].seen, queue)
    IN {k \in floor..Len(queue) : queue[k].id \notin views[cpu].passed}

Mark(t, i, value, waiting) ==
    LET u == [t EXCEPT !.held = Holding(t, i)]
        event == Event(u, i.op, IF i.op = "choose" THEN "" ELSE i.order, IF i.op = "wait" THEN i.address ELSE 0, value, 0)
    IN UNCHANGED order /\ Commit(u, <<event>>, views[t.cpu].seen, waiting)

\* A wait may never end. The execution then has to show why.
Stall(t) == threads' = [threads EXCEPT ![t.cpu] = Stop(t, "stalled")] /\ UNCHANGED <<events, order, views>>
WaitsForItself(t) == Now(t).order = "rcu" /\ Inside(t.held, {"rcu"})

Move(cpu, waiting) ==
    \E t \in {threads[cpu]}, i \in {Now(threads[cpu])} :
        CASE i.op \in {"load", "update"} -> \E k \in Readable(cpu) : Read(t, i, order[i.address], k, waiting)
          [] i.op = "store"  -> Write(t, i, waiting)
          [] i.op = "choose" -> \E bit \in {0, 1} : Mark([t EXCEPT !.regs[i.into] = bit], i, bit, waiting)
          [] i.op = "wait"   -> Stall(t) \/ (~WaitsForItself(t) /\ Mark(t, i, 0, waiting))
          [] OTHER -> Mark(t, i, 0, waiting)

Guess(cpu) ==
    \E t \in {threads[cpu]}, i \in {Now(threads[cpu])}, queue \in {order[Wanted(cpu)]} :
    \E value \in About(t).guesses, k \in Floor(views[cpu].seen, queue)..Len(queue) :
        /\ Open(queue, k)
        /\ Read(t, i, Inserted(queue, k, Entry(Len(events) + 1, value, Guessed)), k + 1, Running)

-----------------------------------------------------------------------------
Guesses == UNION {{<<address, k>> : k \in {n \in DOMAIN order[address] : order[address][n].by = Guessed}} :
                      address \in DOMAIN order}
Writers(address) == {cpu \in Running : address \in About(threads[cpu]).ahead}
Blocked(cpu) == Locking(cpu) /\ Newest(Wanted(cpu)).value # 0

\* Whether the store that a CPU would wait for can come. None comes from behind a lock that it holds.
Supplied(cpu) ==
    \/ ~Reduced
    \/ \E other \in Writers(Wanted(cpu)) \ {cpu} :
          ~(Locking(other) /\ Wanted(other) \notin Watched /\ <<"lock", Wanted(other)>> \in threads[cpu].held)

Hopeful ==
    \A guess \in Guesses : \E cpu \in Writers(guess[1]) : Floor(views[cpu].seen, order[guess[1]]) < guess[2]

\* A thread may have failed on a guess that only its own later stores can make true. So it goes on.
Interrupted == {cpu \in Having({"failed"}) : About(threads[cpu]).ahead # {} /\ Guesses # {}}
Resume(cpu) == UNCHANGED order /\ Commit([threads[cpu] EXCEPT !.status = "running"], <<>>, views[cpu].seen, {})

Proceed ==
    \E patient \in {{cpu \in Running : Reading(cpu) /\ (Supplied(cpu) \/ Blocked(cpu))}} :
        /\ Reduced => Hopeful
        /\ \/ \E cpu \in Running : \E lower \in {{other \in Running : other < cpu}} :
                  lower \subseteq patient /\ Move(cpu, lower)
           \/ patient = Running /\ \E cpu \in Running : Guess(cpu)

Next == IF Interrupted = {} THEN Proceed ELSE Resume(Only(Interrupted))

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
Rank(event) ==
    IF event.op \notin {"load", "store"} THEN 0
    ELSE CHOOSE k \in DOMAIN order[event.address] : order[event.address][k].id = event.store
Execution(repeating) == [n \in DOMAIN events |-> [rank |-> Rank(events[n]), forever |-> n \in repeating] @@ events[n]]
RealWith(repeating) == Guesses = {} /\ \E x \in {Execution(repeating)} : Allowed(x)
Real == RealWith({})

LastMemory == [address \in DOMAIN order |-> Newest(address).value]
Counts == Finished /\ Failed = {} /\ Filter(LastRegisters, LastMemory)
AtRest == \A cpu \in Running : Blocked(cpu)

Repeating == {n \in DOMAIN events : events[n].cpu \in Having({"spinning"}) /\ n > views[events[n].cpu].idle}

\* A store reaches every CPU in the end, so a thread spins for ever only on the newest values, or on its TLB.
Stuck(cpu) ==
    LET t == threads[cpu]
    IN CASE t.status = "spinning" ->
                \A e \in {events[n] : n \in Repeating} :
                    (e.cpu = cpu /\ e.op = "load" /\ e.order \notin {"lock", "walk"}) => e.store = Newest(e.address).id
         [] t.status = "stalled" ->
                WaitsForItself(t) \/ \E other \in Cpus \ {cpu} : Inside(threads[other].held, Awaited(Now(t).order))
         [] OTHER -> t.status = "running"

Exists == ~(Counts /\ Outcome(LastRegisters, LastMemory) /\ Real)
Assertions == ~(Failed # {} /\ Real)
Progress == ~(~Finished /\ AtRest /\ (\A cpu \in Cpus \ Having({"done"}) : Stuck(cpu)) /\ RealWith(Repeating))
NoDataRace ==
    ~(/\ IF Finished THEN Counts ELSE AtRest /\ Having({"spinning"}) # {}
      /\ Guesses = {} /\ \E x \in {Execution({})} : AllowedWithRace(x))

Cuts == {<<cpu, -threads[cpu].at>> : cpu \in Having({"cut"})}
\* The stores behind a loop that was cut might have made the guesses true. With several guesses for one
\* variable, a retry loop would turn for ever on values that nobody stores.
CutOnGuesses ==
    /\ \E cpu \in Having({"cut"}) : About(threads[cpu]).ahead # {}
    /\ Guesses # {} /\ Cardinality({guess[1] : guess \in Guesses}) = Cardinality(Guesses)
    /\ \E x \in {Execution({})} : Allowed(x)

\* Always true.
NoteWhatFired ==
    /\ (Unmet(Cuts) # {} /\ CutOnGuesses) => Meet(Cuts)
    /\ AtRest =>
          \E news \in {Ran \cup When(Counts, {Ending(Outcome(LastRegisters, LastMemory))}) \cup Failures \cup Cuts} :
              (Unmet(news) # {} /\ Real) => Meet(news)
=============================================================================
