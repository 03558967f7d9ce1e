-------------------------------- MODULE Remap -------------------------------
(* Giving a page another address: mremap under the mmap lock, and           *)
(* UFFDIO_MOVE under both page-table locks. Either ends any tracking there. *)
EXTENDS Processes, Faults, Folios

Vacant(m, to) == Mapped(m) /\ ~Mapped(to) /\ ProcOf(to) = ProcOf(m)

(* move_ptes in the memory `apart`, after break_ksm in a mergeable mapping. *)
(* That cannot take a write fault on a page that userfaultfd protects.      *)
\* @type: (Str, Int, Int, $memory) => Bool;
Carry(op, m, to, apart) ==
    LET merged == Present(m) /\ PageUnder(m).kind = "ksm" /\ mem.vma[m].mergeable
        copies == merged /\ ~(UnmergeByWrite /\ mem.pte[m].uffd)
    IN \E new \in IF copies THEN Pick(Free(mem)) ELSE {NoFrame} :
       \E k \in {IF copies THEN CopyTo(mem, m, Faulted(Rebuilt(mem.pte[m], new), UnmergeByWrite, mem.vma[m].may_write))
                 ELSE apart} :
          /\ mem' = [k EXCEPT !.vma[m] = NoVma, !.vma[to] = [k.vma[m] EXCEPT !.tracked = FALSE], !.pte[m] = NoPte,
                              !.pte[to] = [k.pte[m] EXCEPT !.uffd = FALSE, !.soft = @ /\ k.pte[m].kind = "absent"]]
          /\ last' = Step(op, m, to, IF copies THEN "copied" ELSE IF merged THEN "still merged" ELSE "", {})

Remap(m, to) ==
    /\ Vacant(m, to) /\ ~Migrating(FrameOf(m))
    /\ \E k \in {SplitPmd(mem, m)} : Carry("remap", m, to, k)
    /\ EagerMove(m, to, Nothing)

\* The rule is asked about an entry of writable anonymous memory, but for one of a large folio in the swap cache.
\* @type: Int => Set(Set($decision));
AskMove(m) ==
    AskIf(/\ mem.vma[m].backing = "anon" /\ mem.vma[m].may_write
          /\ Present(m) \/ (mem.pte[m].kind = "swap" /\ ~IsLarge(m)), "move_on_request", m, Seen(m))

\* move_pages_ptes, in the memory k.
\* @type: (Str, Int, Int, $memory, Set($decision)) => Bool;
Transfer(op, m, to, k, asked) ==
    \E anon \in {Present(m) /\ IsAnon(PageUnder(m))} :
    \E opening \in {Consult("writable_on_move", IF anon THEN {m} ELSE {}, Seen)} :
       /\ mem' = [k EXCEPT !.vma[m].tracked = FALSE, !.pte[m] = Absent(mem.vma[m]),
                           !.pte[to] = [mem.pte[m] EXCEPT !.uffd = FALSE, !.soft = FALSE, !.hint = FALSE,
                                                          !.writable = anon /\ Says(opening, m, TRUE)]]
       /\ last' = Step(op, m, to, "moved", asked \cup opening)

\* The process maps fresh memory at `to`, which stays empty if the kernel refuses. A large folio must be split first.
Move(m, to) ==
    /\ Vacant(m, to) /\ ~Migrating(FrameOf(m))
    /\ \E asked \in AskMove(m), k \in {[mem EXCEPT !.vma[to] = NewVma("anon", to), !.pte[to] = Absent(NoVma)]} :
          IF Yes(asked) /\ ~IsLarge(m) THEN Transfer("move", m, to, k, asked) /\ EagerMove(m, to, Using(m, 0))
          ELSE /\ mem' = k
               /\ EagerMap(to, "anon", 0)
               /\ last' = Step("move", m, to, "refused", asked)

\* What becomes of one page when all go away and come back, with a huge entry whole. No search of a design takes these.
RemapBack(m) == Mapped(m) /\ ~Migrating(FrameOf(m)) /\ Carry("roundtrip_remap", m, m, mem)
MoveBack(m) ==
    /\ ~Migrating(FrameOf(m)) /\ FrameOf(m) # ZeroFrame /\ ~mem.vma[m].tracked /\ (IsLarge(m) => mem.pte[m].pmd)
    /\ \E asked \in AskMove(m) :
          IF Yes(asked) /\ ~(mem.pte[m].pmd /\ Seen(m).maybe_pinned) THEN Transfer("roundtrip_move", m, m, mem, asked)
          \* The call for the pages behind this one splits a huge entry of the process's own.
          ELSE /\ asked # {} /\ mem.pte[m].pmd /\ PageUnder(m).exclusive
               /\ mem' = SplitPmd(mem, m) /\ last' = Step("roundtrip_move", m, m, "refused", asked)
=============================================================================
