------------------------------- MODULE Discard ------------------------------
(* Advice that throws a page away now, or that tells fork to leave it out,  *)
(* and userfaultfd putting a page where there is none.                      *)
EXTENDS Faults

\* MADV_DONTNEED: the mapping stays, and reads zeroes or its file again. References keep the old page.
DontNeed(m) ==
    /\ Mapped(m) /\ (mem.pte[m].kind = "absent" => mem.pte[m].uffd)
    /\ \E k \in {SplitPmd(m)} : ThrowAway("dontneed", m, k, "", Splitting(m))
    /\ IF IsShared(m) THEN EagerForget({m})
       ELSE EagerDiscard(m, IF mem.vma[m].backing = "file" THEN eager[FileAt(mem.vma[m].index)].value ELSE 0)

\* mfill_atomic_install_pte, for UFFDIO_COPY. A handler that tracks the mapping asks for a mark.
Supply(m, value) ==
    /\ mem.pte[m].kind = "absent" /\ mem.vma[m].backing \in {"anon", "hugetlb"}
    /\ \E marking \in {Consult("mark_on_supply", {n \in {m} : mem.vma[n].tracked}, Seen)} :
       \E marked \in {mem.vma[m].tracked /\ Says(marking, m, TRUE)} :
       \E opening \in {Consult("writable_on_supply", {m}, LAMBDA n : [Seen(n) EXCEPT !.uffd_wp = marked])} :
       \E new \in Pick(Free(mem)) :
       \E pte \in {Stored(PteTo(new, TRUE), Says(opening, m, mem.vma[m].may_write /\ ~marked))} :
       \E page \in {NewPage(IF mem.vma[m].backing = "hugetlb" THEN "hugetlb" ELSE "small", 0)} :
          /\ Store([mem EXCEPT !.pte[m] = [pte EXCEPT !.uffd = marked], !.frame[new] = page], m, new, value)
          /\ last' = Step("supply", m, 0, "", marking \cup opening)

\* @type: (Str, Int, $vma) => Bool;
Advise(op, m, vma) ==
    /\ Mapped(m) /\ vma # mem.vma[m]
    /\ mem' = [SplitPmd(m) EXCEPT !.vma[m] = vma]
    /\ UNCHANGED eager
    /\ last' = Step(op, m, 0, "", Splitting(m))

DontFork(m)   == Advise("dontfork", m, [mem.vma[m] EXCEPT !.dontfork = TRUE])
DoFork(m)     == /\ mem.vma[m].backing = "hugetlb" => HugetlbTakesDofork
                 /\ Advise("dofork", m, [mem.vma[m] EXCEPT !.dontfork = FALSE])
WipeOnFork(m) == mem.vma[m].backing = "anon" /\ Advise("wipeonfork", m, [mem.vma[m] EXCEPT !.wipeonfork = TRUE])
=============================================================================
