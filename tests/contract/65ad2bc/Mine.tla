------------------------------- MODULE Mine -------------------------------
(* FreeBSD's shadow objects. B and C share one mapping, whose object        *)
(* shadows the memory of their ancestor A. The mechanism follows the prose  *)
(* of the advisory FreeBSD-SA-21:08.vm alone, not the kernel's source. Each *)
(* operation is one step, and memory is sequentially consistent.            *)
EXTENDS Race

CONSTANT InvalidateOthers   \* a copy into the shadow object unmaps the original from all who share it
ASSUME InvalidateOthers \in BOOLEAN

Sharers == {"B", "C"}

\* `backing` and `shadow` are the pages of the two objects. `stored` is the last value that B or C stored.
Init ==
    Start([A |-> "exit", B |-> "run", C |-> "run"],
          [backing |-> "original", shadow |-> "none", pte |-> [p \in Sharers |-> "none"],
           data |-> [original |-> 0, copy |-> 0], stored |-> 0])

Secret == -1

Read(p) ==
    /\ mem.pte[p] = "none"
    /\ Event(p, "maps the first page in the chain and reads it",
             [pte |-> [mem.pte EXCEPT ![p] = IF mem.shadow = "none" THEN mem.backing ELSE mem.shadow]])

Write(p) ==
    /\ At(p, "run")
    /\ LET Other(q) == IF InvalidateOthers /\ mem.shadow = "none" THEN "none" ELSE mem.pte[q]
           store == [pte  |-> [q \in Sharers |-> IF q = p THEN "copy" ELSE Other(q)],
                     data |-> [mem.data EXCEPT !.copy = mem.stored + 1], stored |-> mem.stored + 1]
       IN IF mem.shadow = "none"
          THEN Step(p, "done", "copies into the shadow object and writes", store @@ [shadow |-> "copy"])
          ELSE Step(p, "done", "writes to the shadow object's page", store)

Exit == At("A", "exit") /\ Step("A", "done", "exits and leaves its object to the shadow", Nothing)

\* No lookup can reach a page that the only shadow hides, so it is taken to be unmapped.
Collapse ==
    /\ At("A", "done") /\ mem.shadow # "none" /\ mem.backing # "none"
    /\ Event("kernel", "frees the hidden page", [backing |-> "none"])

Reuse ==
    /\ mem.backing = "none" /\ mem.data.original # Secret
    /\ Event("kernel", "gives the frame to a stranger", [data |-> [mem.data EXCEPT !.original = Secret]])

Next == Exit \/ Collapse \/ Reuse \/ \E p \in Sharers : Read(p) \/ Write(p)
Spec == Init /\ [][Next]_vars /\ \A cpu \in Sharers \cup {"A"} : WF_vars(Next /\ By(cpu))

Visible == {mem.data[mem.pte[p]] : p \in {q \in Sharers : mem.pte[q] # "none"}}
Isolation == Secret \notin Visible
Coherence == Visible \subseteq {mem.stored}
=============================================================================
