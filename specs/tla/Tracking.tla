------------------------------- MODULE Tracking -----------------------------
(* Noticing stores: userfaultfd's write protection, and soft-dirty bits.    *)
(* A handler that is told of a store ends the tracking of that page.        *)
EXTENDS Protection

\* @type: ($memory, Set(Int), Bool, Int => Bool) => $memory;
Registered(k, range, tracked, IsMarked(_)) ==
    LET closed == Closed(k, range)
        marked == OnPtes(closed, range, LAMBDA n : [closed.pte[n] EXCEPT !.uffd = IsMarked(n)])
    IN WithVmas(marked, LAMBDA n : IF n \in range THEN [k.vma[n] EXCEPT !.tracked = tracked] ELSE k.vma[n])

\* UFFDIO_REGISTER and uffd_wp_range
\* @type: (Str, Int, $memory, Set(Int)) => Bool;
StartTracking(op, m, k, range) ==
    \E asked \in {Consult("mark_on_track", range, LAMBDA n : Inspect(k, n))} :
        /\ mem' = Registered(k, range, TRUE, LAMBDA n : Says(asked, n, TRUE))
        /\ last' = Step(op, m, 0, IF Says(asked, m, TRUE) THEN "" ELSE "unmarked", asked)

Track(m) == Mapped(m) /\ \E k \in {SplitPmd(mem, m)} : StartTracking("track", m, k, {m})

\* `because` are the decisions that told the handler.
\* @type: (Str, Int, Set(Int), Str, Set($decision)) => Bool;
EndTracking(op, m, range, effect, because) ==
    \E split \in {IF Span(mem, m) \subseteq range \/ ~mem.pte[m].uffd THEN PoolDirt(mem, range) ELSE SplitPmd(mem, m)} :
    \E k \in {Registered(split, range, FALSE, LAMBDA n : FALSE)} :
    \E way \in Upgrades("writable_on_untrack", k, range, {}) :
        /\ mem' = way.memory
        /\ last' = Step(op, m, 0, effect, because \cup way.decisions)

Untrack(m) == mem.vma[m].tracked /\ EndTracking("untrack", m, {m}, "", {})

TrackWhole(m)   == IsWhole(m) /\ \E k \in {PoolDirt(mem, Kin(m))} : StartTracking("track_whole", m, k, Kin(m))
UntrackWhole(m) == IsWhole(m) /\ mem.vma[m].tracked /\ EndTracking("untrack_whole", m, Kin(m), "", {})

\* clear_refs_pte_range, for a whole process. It passes over hugetlb.
TrackSoft(p) ==
    LET range == {m \in MappingsOf(p) : Mapped(m) /\ mem.vma[m].backing # "hugetlb"} IN
    /\ range # {}
    /\ \E asked \in AskEach("clear_soft_dirty", {m \in range : Present(m) /\ m = Min(Span(mem, m))}, Seen) :
          /\ mem' = LET cleared == {m \in range : Min(Span(mem, m)) \notin Answering(asked, FALSE)}
                        k == OnPtes(mem, cleared, LAMBDA m : [mem.pte[m] EXCEPT !.writable = FALSE, !.soft = TRUE])
                    IN WithVmas(k, LAMBDA m : IF m \in range THEN [k.vma[m] EXCEPT !.soft = TRUE] ELSE k.vma[m])
          /\ last' = Step("track_soft", MappingAt(p, 0), 0, "", asked)

\* VM_SOFTDIRTY comes back when the mapping merges with a new one. Every page of it then counts as written.
UntrackSoft(m) ==
    /\ mem.vma[m].soft /\ ~mem.pte[m].pmd
    /\ mem' = [mem EXCEPT !.vma[m].soft = FALSE]
    /\ last' = Step("untrack_soft", m, 0, "", {})

(* An older Linux can also lose the flag in a merge. No search takes this   *)
(* step, so it may lead only to an entry that clear_refs could have left.   *)
CanRetrack(m) ==
    /\ Mapped(m) /\ ~mem.vma[m].soft /\ mem.vma[m].backing # "hugetlb"
    /\ ~mem.pte[m].pmd /\ ~(mem.pte[m].writable /\ mem.pte[m].soft)
RetrackSoft(m) == CanRetrack(m) /\ mem' = [mem EXCEPT !.vma[m].soft = TRUE] /\ last' = Step("retrack_soft", m, 0, "", {})

\* What is left of entries whose pages are thrown away.
\* @type: ($memory, Set(Int)) => Set($decision);
Marking(k, some) == Consult("keep_mark_on_drop", {m \in some : k.pte[m].uffd}, LAMBDA m : Inspect(k, m))
\* @type: ($memory, Set($decision), Int) => $pte;
Emptied(k, marking, m) == [Absent(k.vma[m]) EXCEPT !.uffd = k.pte[m].uffd /\ Says(marking, m, TRUE)]
=============================================================================
