------------------------------- MODULE Collapse -----------------------------
(* collapse_huge_page, for khugepaged and MADV_COLLAPSE, under the mmap     *)
(* lock held for writing. Swapped pages come in first, in steps of their    *)
(* own. The race with lockless pinning has a litmus test.                   *)
EXTENDS Rules

CONSTANT
    \* Whether one of the entries must be writable.
    \* @type: Bool;
    CollapseNeedsWritable

\* @type: Set(Int) => Bool;
Collapsible(range) ==
    /\ Cardinality(range) > 1
    /\ \A m \in range : mem.vma[m].backing = "anon" /\ Alike(mem.vma[m], mem.vma[Min(range)]) /\ ~mem.pte[m].pmd

\* @type: (Set(Int), Set($decision)) => Bool;
Willing(range, asked) == Answering(asked, FALSE) = {} /\ (CollapseNeedsWritable => \E m \in range : mem.pte[m].writable)

\* The contents go into a new folio, under one huge entry. It may take the frames that they leave.
\* @type: (Set(Int), Bool) => $memory;
Collapsed(range, writable) ==
    LET k     == ReplaceAll(mem, range, LAMBDA m : NoPte)
        span  == Cardinality(range)
        new   == {f \in Free(k) : Rank(f, Free(k)) < span}
        folio == Min(Pool \ {k.frame[f].folio : f \in Pool})
        made  == OnFrames(k, new, LAMBDA f : Subpage(folio, Rank(f, new), span, Sees(Nth(Rank(f, new), range))))
    IN OnPtes(made, range, LAMBDA m : [Stored(PteTo(Nth(PageOf(m), new), TRUE), writable) EXCEPT !.pmd = TRUE])

\* @type: Set(Int) => Bool;
Collapse(range) ==
    LET m == Min(range)  opening == Consult("writable_on_collapse", {m}, Seen) IN
    /\ Collapsible(range) /\ \A n \in range : mem.pte[n].kind \in {"absent", "present"}
    /\ \E asked \in AskEach("collapse_on_request", range, Seen) :
          IF Willing(range, asked)
          THEN /\ mem' = Collapsed(range, Says(opening, m, mem.vma[m].may_write))
               /\ last' = Step("collapse", m, 0, "collapsed", asked \cup opening)
          ELSE mem' = mem /\ last' = Step("collapse", m, 0, "refused", asked)
=============================================================================
