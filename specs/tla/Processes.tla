------------------------------ MODULE Processes -----------------------------
(* What a process does to its address space. A process is just its page     *)
(* table: it exits by unmapping everything, and fork may then use its name. *)
(* The mmap lock and the page-table locks make each step atomic.            *)
EXTENDS Rules, Eager

\* "anon" has been written, so it has the frame `new`. "zero" and "file" have only been read.
NewPte(kind, a, new) ==
    CASE kind = "zero"   -> PteTo(ZeroFrame, FALSE)
      [] kind = "file"   -> PteTo(FileFrame(a), FALSE)
      [] kind = "shared" -> [PteTo(FileFrame(a), TRUE) EXCEPT !.shared = TRUE]
      [] OTHER           -> [PteTo(new, TRUE) EXCEPT !.pmd = (kind = "thp")]

\* The first process maps `pages` pages of one kind of memory.
Start(kind, pages) ==
    LET mapped == {m \in Mappings : m <= pages}
        size   == IF kind \in {"thp", "hugetlb"} THEN kind ELSE "small"
    IN /\ mem = [pte   |-> [m \in Mappings |-> IF m \in mapped THEN NewPte(kind, PageOf(m), m) ELSE NoPte],
                 frame |-> [f \in Frames |->
                              IF f = ZeroFrame THEN [FreeFrame EXCEPT !.kind = "zero"]
                              ELSE IF f \notin Pool THEN [FreeFrame EXCEPT !.kind = "file"]
                              ELSE IF f \in mapped /\ kind \in {"anon", "thp", "hugetlb"} THEN NewPage(size, 0)
                              ELSE FreeFrame],
                 ref   |-> [r \in Refs |-> NoRef]]
       /\ eager = EagerStart(kind, mapped)
       /\ last = Step("start", 1, 0, kind, {})

Map(m, kind) ==
    /\ ~Mapped(m)
    /\ IF kind = "anon"
       THEN \E new \in Pick(Free(mem)) :
                mem' = [mem EXCEPT !.pte[m] = PteTo(new, TRUE), !.frame[new] = NewPage("small", 0)]
       ELSE mem' = [mem EXCEPT !.pte[m] = NewPte(kind, PageOf(m), NoFrame)]
    /\ EagerMap(m, kind)
    /\ last' = Step("map", m, 0, kind, {})

\* zap_present_ptes: references are ignored, and keep the frame.
Unmap(m) ==
    /\ Mapped(m)
    /\ mem' = LET split == SplitPmd(mem, m) IN Replace(split, m, NoPte)
    /\ EagerUnmap(m)
    /\ last' = Step("unmap", m, 0, "", {})

\* The kernel clears the write bit, as for soft-dirty tracking.
WriteProtect(m) ==
    /\ mem.pte[m].writable /\ ~mem.pte[m].shared
    /\ mem' = SetWritable(mem, m, FALSE)
    /\ UNCHANGED eager
    /\ last' = Step("wrprotect", m, 0, "", {})

\* change_pte_range, to read-only and back.
Mprotect(m) ==
    /\ Mapped(m) /\ ~mem.pte[m].shared
    /\ \E k \in {LET split == SplitPmd(mem, m) IN SetWritable(split, m, FALSE)} :
       \E asked \in AskIf(Present(m) /\ IsAnon(PageUnder(m)), "writable_on_mprotect", m, Inspect(k, m)) :
          /\ mem' = [k EXCEPT !.pte[m].writable = Yes(asked)]
          /\ last' = Step("mprotect", m, 0, IF Yes(asked) THEN "writable" ELSE "read-only", asked)
    /\ UNCHANGED eager
=============================================================================
