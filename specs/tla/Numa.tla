--------------------------------- MODULE Numa -------------------------------
(* NUMA balancing makes an entry inaccessible, and the next access faults   *)
(* and restores it. Any migration that follows is a step of its own.        *)
EXTENDS Protection

\* change_prot_numa
Hint(m) ==
    /\ Accessible(m) /\ IsAnon(PageUnder(m)) /\ PageUnder(m).size # "hugetlb"
    /\ \E d \in Ask("hint_on_numa", m, Seen(m)) :
          /\ mem' = IF ~d.answer THEN mem
                    ELSE OnPtes(mem, Span(mem, m),
                                LAMBDA n : [mem.pte[n] EXCEPT !.hint = TRUE, !.writable = @ /\ HintSavesWrite])
          /\ last' = Step("numa", m, 0, IF d.answer THEN "" ELSE "refused", {d})

\* do_numa_page, do_huge_pmd_numa_page
HintFault(m) ==
    /\ Present(m) /\ mem.pte[m].hint
    /\ \E span \in {Span(mem, m)} : \E rewriting \in {Rewriting("numa", mem, span)} :
       \E k \in {LET restored == OnPtes(mem, span, LAMBDA n : [mem.pte[n] EXCEPT !.hint = FALSE]) IN Amended(restored, rewriting)} :
       \E way \in Upgrades("writable_on_numa", k, span, {}) :
          /\ mem' = way.memory
          /\ last' = Step("fault_numa", m, 0, Access(way.memory, m), rewriting \cup way.decisions)
=============================================================================
