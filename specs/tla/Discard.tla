------------------------------- MODULE Discard ------------------------------
(* Advice that throws a page away now, or that tells fork to leave it out.  *)
EXTENDS Tracking

\* MADV_DONTNEED: the mapping stays, and reads zeroes or its file again. References keep the old page.
DontNeed(m) ==
    /\ Mapped(m) /\ (mem.pte[m].kind = "absent" => mem.pte[m].uffd)
    /\ \E k \in {SplitPmd(mem, m)} : \E marking \in {Marking(k, {m})} :
          /\ mem' = Replace(k, m, Emptied(k, marking, m))
          /\ last' = Step("dontneed", m, 0, "", marking)
    /\ IF IsShared(m) THEN UNCHANGED eager
       ELSE EagerDiscard(m, IF mem.vma[m].backing = "file" THEN eager[FileAt(mem.vma[m].index)].value ELSE 0)

\* @type: (Str, Int, $vma) => Bool;
Advise(op, m, vma) ==
    /\ Mapped(m) /\ vma # mem.vma[m]
    /\ mem' = [SplitPmd(mem, m) EXCEPT !.vma[m] = vma]
    /\ UNCHANGED eager
    /\ last' = Step(op, m, 0, "", {})

DontFork(m)   == Advise("dontfork", m, [mem.vma[m] EXCEPT !.dontfork = TRUE])
DoFork(m)     == mem.vma[m].backing # "hugetlb" /\ Advise("dofork", m, [mem.vma[m] EXCEPT !.dontfork = FALSE])
WipeOnFork(m) == mem.vma[m].backing = "anon" /\ Advise("wipeonfork", m, [mem.vma[m] EXCEPT !.wipeonfork = TRUE])
=============================================================================
