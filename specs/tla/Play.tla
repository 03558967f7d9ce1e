-------------------------------- MODULE Play --------------------------------
(* Scenarios: the actions of Cow, taken in a given order. An instruction    *)
(* that needs a fault takes it and is tried again; one that the kernel      *)
(* would refuse is skipped. Each script has exactly one behaviour.          *)
EXTENDS Reductions, Sequences

(* noise   one for each page, or none at all
   other   for a mirror's own step, the mapping that it follows
   within  it is only for the mappings in `scope`
   next    the scripts that go on from where this one ends

   @typeAlias: instruction = { op: Str, by: Int, other: Int, value: Int, memory: Str, request: $request,
       noise: Seq($noise), within: Bool };
   @typeAlias: script = { memory: Str, pages: Int, untouched: Set(Int), checks: Set(Str), code: Seq($instruction),
       next: Set(Int) }; *)
CONSTANTS
    \* @type: Seq($script);
    Scripts,
    \* Whether a write fault that leaves a page from swap read-only goes on to break copy-on-write.
    \* @type: Bool;
    SwapinGoesOn,
    \* Whether the slow path passes FOLL_TOUCH for a long-term pin too.
    \* @type: Bool;
    LongtermPinsTouch

VARIABLES
    \* @type: Int;
    script,
    \* @type: Int;
    pc,
    \* The mappings of a folio that had to be split.
    \* @type: Set(Int);
    scope,
    \* Whether the instruction has taken an action already. After a notice it starts afresh.
    \* @type: Bool;
    retried

\* TLC evaluates this once, but a constant that the configuration replaces at every use.
Book == Unexpanded(LAMBDA x, y : Scripts, 0, 0)
Code == Book[script].code
Now  == Code[pc]
\* Whose entry the instruction is about.
Aim  == IF Now.by \in Refs /\ Now.other # 0 THEN Now.other ELSE Now.by

\* For Noises, Interfered, KeepsSlots and NewHome.
NoiseAt(m) == IF Len(Now.noise) > 0 THEN Now.noise[PageOf(m) + 1] ELSE Quiet
NoiseOn(m) == NoiseAt(m)
ScriptedNoises(rule, m, page) == {NoiseOn(m)}
ScriptedInterference(m) == NoiseOn(m).transient > 0 \/ NoiseOn(m).contended
Discarding == {"unmap", "unmap all", "dontneed", "truncate", "lazyfree", "lazyfree whole", "swapoff", "swapoff entry"}
ScriptedKeeping(folio) ==
    \/ Aim \in Refs
    \/ \E m \in MappingsOf(ProcOf(Aim)) : FrameOf(m) \in folio /\ NoiseOn(m).contended
    \* Only an entry that the processor can use takes the slot along.
    \/ mem.pte[Aim].ceded \/ mem.pte[Aim].kind = "migration"
    \* A fault that maps a copy leaves the page in the swap cache.
    \/ mem.pte[Aim].kind = "swap" /\ Now.op \notin Discarding
ScriptedHome(m) == pc * NumMappings + m

Advance(done)  == pc' = pc + Bit(done)
Done(action)   == action /\ Advance(TRUE)
Before(action) == action /\ Advance(FALSE)
Kernel(action) == action /\ UNCHANGED eager
Skip           == Done(UNCHANGED <<mem, eager>> /\ last' = Step("skip", Now.by, 0, "", {}))

\* The second action only if the first is not enabled. Under ENABLED, TLC would cache no value and take minutes.
Else(first, second) == TLCSet(1, FALSE) /\ ((first /\ TLCSet(1, TRUE)) \/ (~TLCGet(1) /\ second))

Try(action)   == Else(Done(action), Skip)
\* For a step that starts again once it has split a folio.
Retry(action) == Else(action /\ Advance(last'.effect # "split"), Skip)

\* The next fault, or the migration that it waits for.
MustWait(m)         == ~Present(m) /\ Migrating(mem.pte[m].frame)
MustFault(m, write) == m \in Mappings /\ (~Accessible(m) \/ (write /\ ReadOnly(m)))
Fault(m, write, forced) ==
    IF MustWait(m) THEN Kernel(FinishMigration(m))
    ELSE IF mem.pte[m].kind = "absent" THEN Fill(m, write, forced)
    ELSE IF OnDevice(m) \/ mem.pte[m].ceded THEN Kernel(DeviceFault(m))
    ELSE IF ~Present(m) THEN Kernel(SwapIn(m, write))
    ELSE IF mem.pte[m].hint THEN Kernel(HintFault(m))
    ELSE Notify(m, forced) \/ WriteFault(m)

AfterWait(m, action) == IF MustWait(m) THEN Before(Fault(m, FALSE, FALSE)) ELSE action

UnlessDenied(m, write, action) == Else(write /\ m \in Mappings /\ Done(Deny(m, FALSE)), action)

Reach(m, write, action) == UnlessDenied(m, write, IF MustFault(m, write) THEN Before(Fault(m, write, FALSE)) ELSE action)

OneFault(m, write) ==
    UnlessDenied(m, write,
        IF ~MustFault(m, write) THEN Skip
        ELSE /\ Fault(m, write, FALSE)
             /\ Advance(~MustWait(m) /\ ~(SwapinGoesOn /\ write /\ last'.op = "swap_in" /\ ~mem'.pte[m].writable)))

Gup(m, r, request) ==
    Else(Done(Take(m, r, request, retried /\ (request.longterm => LongtermPinsTouch))),
         IF request.write \/ \E forced \in AskBreakCow(m, request) : Yes(forced) THEN Reach(m, TRUE, Skip)
         ELSE Reach(m, FALSE, Before(UnshareFor(m, request))))

TryForce(m, value) ==
    Else(Done(Deny(m, TRUE)), Else(Done(Force(m, value)),
         IF Gate(m, TRUE).allowed THEN Else(Before(SplitToForce(m)), Before(Fault(m, TRUE, TRUE))) ELSE Skip))

\* A kernel's unshare fault passes over zero and file pages unless some pin of its own needs them copied.
\* It has split a huge entry by then. A rule that asks for it on an exclusive page may do so for ever.
Unshare(m) ==
    \E asking \in {{d \in UNION UNION {AskUnshare(m, r) : r \in PinRequests \cup GetRequests} : d.answer}} :
        /\ IF IsAnon(PageUnder(m)) \/ mem.pte[m].pmd THEN TRUE ELSE asking # {}
        /\ UnshareFault(m, IF PageUnder(m).exclusive THEN asking ELSE {})

\* A mirror that lacks the page, or the right to write it, waits for any migration, and takes its mapping's faults.
Through(h, write, action) ==
    IF Aim = h THEN Reach(h, write, action)
    ELSE IF mem.ref[h].kind = "none" THEN AfterWait(Aim, Reach(Aim, write, Else(Before(Mirror(Aim, h, write)), Skip)))
    ELSE IF write /\ ~mem.ref[h].write THEN Before(Release(h)) ELSE action

\* A folio that a reference or a swap entry holds back has been unmapped by then, and comes back in the next instruction.
TryDevice(m, whole) ==
    Else(Done(IF whole THEN ToDeviceWhole(m) ELSE ToDevice(m)),
         Try(/\ Present(m) /\ IsAnon(PageUnder(m)) /\ PageUnder(m).size # "hugetlb" /\ ~NoiseOn(m).contended
             /\ Kernel(IF whole THEN TryToMigrate("migrate_whole_start", m, Span(mem, m), {}) ELSE StartMigration(m))
             /\ last'.effect = ""))

\* GUP splits a huge entry before it takes any fault on it.
TryCede(m) ==
    IF mem.vma[m].backing = "hugetlb" THEN Skip
    ELSE UnlessDenied(m, TRUE, IF Present(m) /\ mem.pte[m].pmd THEN Before(SplitToStore(m))
                               ELSE Reach(m, TRUE, Try(Kernel(Cede(m)))))

TryMerge(m, target) == Try(Mergeable(m) /\ Kernel(Merge(m, target)))
Twin(m) == IF Mergeable(m) /\ Duplicates(m) # {} THEN Min(Duplicates(m)) ELSE FrameOf(m)

PageOut(m) == (~IsLarge(m) /\ Drop(m)) \/ Kernel(SwapOut(m))

ProtectEach(m) ==
    LET open == {n \in (IF IsWhole(m) /\ IsLarge(m) THEN Kin(m) ELSE {m}) : Mapped(n) /\ mem.vma[n].may_write} IN
    IF open = {} THEN Skip ELSE Before(Protect(Min(open), FALSE))

\* Swapoff takes the entries in order, and then frees the slots that are left.
SwapOff ==
    LET swapped == {m \in Mappings : mem.pte[m].kind = "swap"}
        cached  == {m \in Mappings : PageUnder(m).swap = "cached"}
        first   == Min(IF swapped # {} THEN swapped ELSE cached)
    IN IF swapped \cup cached = {} THEN Skip
       ELSE Before(Kernel(IF MustWait(first) THEN FinishMigration(first) ELSE Unuse(first) \/ Uncache(first)))

\* A collapse swaps pages in only if the others would let it go ahead.
TryCollapse(m) ==
    LET range   == {n \in MappingsOf(ProcOf(m)) : PageOf(n) < Book[script].pages}
        swapped == {n \in range : Mapped(n) /\ ~Present(n) /\ mem.pte[n].kind # "absent"}
    IN IF /\ swapped # {} /\ Collapsible(range)
          /\ retried \/ \E asked \in AskEach("collapse_on_request", range \ swapped, Seen) : Willing(range, asked)
       THEN Before(Fault(Min(swapped), FALSE, FALSE)) ELSE Try(Kernel(Collapse(range)))

SplitToMove(m) == (\E asked \in AskMove(m) : Yes(asked)) /\ Before(Kernel(SplitFolio(m))) /\ last'.effect = "split"

SplitOnly(m) == Before(Kernel(mem' = SplitPmd(m) /\ last' = Step("roundtrip_move", m, m, "refused", Splitting(m))))

\* The kernel looks at the VMA before it would wait for a migration. It splits a huge entry unless that is shared.
TryMove(m, to) ==
    IF ~mem.vma[m].may_write \/ mem.vma[m].backing # "anon" THEN Done(Vacant(m, to) /\ Transfer(m, to, FALSE, {}))
    ELSE IF IsHugeOnDevice(m) \/ (Present(m) /\ mem.pte[m].pmd /\ (PageUnder(m).exclusive \/ FrameOf(m) = ZeroFrame))
         THEN SplitOnly(m)
    ELSE AfterWait(m, Else(SplitToMove(m), Done(Move(m, to))))

\* If a call on a range cannot take a huge entry of the process's own, the next call, for the pages behind the first, splits it.
SplitUnmoved(m) ==
    /\ IF OnDevice(m) THEN mem.vma[m].may_write ELSE PageUnder(m).exclusive /\ \E asked \in AskMove(m) : Yes(asked)
    /\ mem.pte[m].pmd /\ SplitOnly(m)

MoveInRange(m, goes, stays) ==
    AfterWait(m, Else(Done(goes), Else(~mem.vma[m].tracked /\ Else(SplitUnmoved(m), SplitToMove(m)), stays)))

(* move_normal_pmd takes the page table of one VMA that fills a block, and  *)
(* leaves its entries as they are. The value is 1 if a VMA can be so large. *)
MovesTable(m) ==
    LET size  == Book[script].pages
        first == m - (PageOf(m) % size)
    IN /\ Now.value = 1 /\ PageOf(m) < 2 * size
       /\ IF m # first THEN last.effect = "table"
          ELSE /\ Mapped(m) /\ ~mem.pte[m].pmd /\ ~mem.vma[m].tracked /\ ~mem.vma[m].mergeable
               /\ PageOf(m) + size <= NumPages
               /\ \A n \in first..(first + size - 1) :
                     [mem.vma[n] EXCEPT !.index = 0, !.home = 0] = [mem.vma[m] EXCEPT !.index = 0, !.home = 0]

\* The first entry of a folio has taken the others along.
WentAlong(m) == IsWhole(m) /\ m # Min(Kin(m))

RemapInRange(m) ==
    IF MovesTable(m) THEN Done(UNCHANGED <<mem, eager>> /\ last' = Step("roundtrip_remap", m, m, "table", {}))
    ELSE AfterWait(m, Try(~WentAlong(m) /\ Kernel(RemapBack(m))))

\* A range has one userfaultfd, so a scan's tracking must end first.
TrackRange(m) ==
    LET scanned == {n \in Kin(m) : mem.vma[n].async} IN
    IF scanned = {} THEN Try(Kernel(TrackWhole(m))) ELSE Before(Kernel(Untrack(Min(scanned))))

\* The call is on a range, of which any page may be tracked.
UntrackRange(m) ==
    IF IsWhole(m) THEN (\E n \in Kin(m) : mem.vma[n].tracked) /\ EndTracking("untrack_whole", m, Kin(m), "", {}) ELSE Untrack(m)

\* These give one page of a range another address, and leave a huge entry as it is.
Shift(m, to) ==
    /\ Vacant(m, to) /\ mem' = Shifted(mem, m, to, mem.vma[m], mem.pte[m]) /\ EagerMove(m, to, Nothing)
    /\ last' = Step("remap", m, to, "", {})
MoveOver(m, to) == \E asked \in AskMove(m) : GoesWhole(m, asked) /\ Transfer(m, to, TRUE, asked)

\* The names are those of the table in operations.py.
Execute(op, m) ==
    CASE op = "read"           -> Through(m, FALSE, Done(Read(m)))
      [] op = "write"          -> Through(m, TRUE, Done(Write(m, Now.value)))
      [] op = "touch"          -> Reach(m, TRUE, Skip)
      [] op = "pin"            -> Gup(m, Now.other, Now.request)
      [] op = "get"            -> Gup(m, Now.other, Now.request)
      [] op = "unshare"        -> Reach(m, FALSE, Retry(Unshare(m)))
      [] op = "fault read"     -> OneFault(m, FALSE)
      [] op = "fault write"    -> OneFault(m, TRUE)
      [] op = "fault unshare"  -> Try(Unshare(m))
      [] op = "fault swapin"   -> Try(Kernel(SwapIn(m, TRUE)))
      [] op = "release"        -> Done(Release(m))
      [] op = "fork"           -> IF CededBy(ProcOf(m)) # {} THEN Before(Kernel(DeviceFault(Min(CededBy(ProcOf(m))))))
                                  ELSE Done(Fork(ProcOf(m), ProcOf(Now.other)))
      [] op = "map"            -> Done(Map(m, Now.memory))
      [] op = "unmap"          -> Try(Unmap(m))
      [] op = "unmap all"      -> Try(IF mem.pte[m].pmd THEN UnmapAll(m) ELSE Unmap(m))
      [] op = "mprotect"       -> Try(Mprotect(m))
      [] op = "mprotect whole" -> Try(IF IsWhole(m) /\ IsLarge(m) THEN MprotectWhole(m) \/ MprotectAway(m) ELSE Mprotect(m))
      [] op = "wrprotect"      -> Try(WriteProtect(m))
      [] op = "protect ro"     -> Try(Protect(m, FALSE))
      [] op = "protect ro whole" -> ProtectEach(m)
      [] op = "protect ro huge" -> Try(IF IsWhole(m) THEN ProtectHuge(m) ELSE Protect(m, FALSE))
      [] op = "protect rw"     -> Try(Protect(m, TRUE))
      [] op = "protect rw all" -> Try(~mem.vma[m].may_write /\ IF IsWhole(m) THEN PermitWhole("protect_rw", m, TRUE) ELSE Protect(m, TRUE))
      [] op = "force"          -> TryForce(m, Now.value)
      [] op = "dontneed"       -> Try(DontNeed(m))
      [] op = "truncate"       -> Try(Truncate(m))
      [] op = "supply"         -> Try(Supply(m, Now.value))
      [] op = "dontfork"       -> Try(DontFork(m))
      [] op = "dofork"         -> Try(DoFork(m))
      [] op = "wipeonfork"     -> Try(WipeOnFork(m))
      [] op = "lazyfree"       -> Retry(LazyFree(m))
      [] op = "lazyfree whole" -> Try(IF Present(m) /\ IsLarge(m) THEN LazyFreeWhole(m) ELSE LazyFree(m))
      [] op = "unfree"         -> Try(Kernel(Unfree(m)))
      [] op = "call"           -> Skip
      [] op = "reclaim"        -> Try(Drop(m))
      [] op = "remap"          -> AfterWait(m, Done(Remap(m, Now.other)))
      [] op = "move"           -> TryMove(m, Now.other)
      [] op = "roundtrip remap" -> RemapInRange(m)
      [] op = "roundtrip move" -> IF mem.vma[m].droppable THEN Skip ELSE MoveInRange(m, Kernel(MoveBack(m)), Skip)
      [] op = "remap whole"    -> Try(Shift(m, Now.other))
      [] op = "move whole"     -> MoveInRange(m, MoveOver(m, Now.other), Try(Mapped(m) /\ Transfer(m, Now.other, FALSE, {})))
      [] op = "track"          -> Try(Kernel(Track(m)))
      [] op = "untrack"        -> Try(Kernel(Untrack(m)))
      [] op = "track whole"    -> IF IsWhole(m) THEN TrackRange(m) ELSE Try(Kernel(Track(m)))
      [] op = "untrack whole"  -> Try(Kernel(UntrackRange(m)))
      [] op = "scan"           -> Try(Kernel(Scan(m)))
      [] op = "track soft"     -> Try(TrackSoft(ProcOf(m)))
      [] op = "untrack soft"   -> Try(UntrackSoftSpan(m))
      [] op = "retrack soft"   -> Try(Kernel(RetrackSoft(m)))
      [] op = "numa"           -> Try(Kernel(Hint(m)))
      [] op = "collapse"       -> TryCollapse(m)
      [] op = "swapout cached" -> Try(PageOut(m))
      [] op = "swapout whole cached" -> Try(Drop(m) \/ Kernel(SwapOut(m) \/ SwapOutWhole(m)))
      [] op = "swapout missed" -> Try(Kernel(CacheMerged(m)))
      [] op = "evict"          -> Try(Kernel(Evict(m)))
      [] op = "uncache"        -> Try(Kernel(Uncache(m)))
      [] op = "swapoff"        -> SwapOff
      [] op = "swapoff entry"  -> Try(Kernel(Unuse(m)))
      [] op = "migrate start"  -> Try(Kernel(StartMigration(m)))
      [] op = "migrate whole start" -> Retry(Kernel(StartMigration(m) \/ StartMigrationWhole(m)))
      [] op = "migrate finish" -> Try(Kernel(FinishMigration(m)))
      [] op = "split"          -> Try(Kernel(SplitFolio(m)))
      [] op = "merge"          -> TryMerge(m, Twin(m))
      [] op = "merge zero"     -> TryMerge(m, IF Mergeable(m) /\ Sees(m) = 0 THEN ZeroFrame ELSE Twin(m))
      [] op = "merge protect"  -> TryMerge(m, NoFrame)
      [] op = "merge alone"    -> TryMerge(m, FrameOf(m))
      [] op = "to_device"      -> TryDevice(m, FALSE)
      [] op = "to_device whole" -> Else(~mem.pte[m].pmd /\ Before(Kernel(SplitFolio(m))) /\ last'.effect = "split",
                                        TryDevice(m, mem.pte[m].pmd))
      [] op = "device_exclusive" -> TryCede(m)
      [] op = "mirror"         -> AfterWait(m, Reach(m, Now.request.write, Try(Mirror(m, Now.other, Now.request.write))))

Begin == pc = 1 /\ scope = {} /\ retried = FALSE /\ Start(Book[script].memory, Book[script].pages, Book[script].untouched)

\* A reference that a mapping had no right to take does nothing. Nor does a mirror that has no mapping.
Idle == IF Now.within THEN Now.by \notin scope \/ IsLarge(Now.by)
        ELSE Now.by \in Refs /\ mem.ref[Now.by].kind = "none" /\ (Aim = Now.by \/ Now.op = "release" \/ ~Mapped(Aim))

RegisterOf(r) == 1 + r - NumMappings

\* If the action would take something from a mirror that the design tells, the mirror lets go first.
Warning(action) ==
    /\ \A r \in Refs : TLCSet(RegisterOf(r), FALSE)
    /\ \/ action /\ (\A r \in Told : TLCSet(RegisterOf(r), TRUE)) /\ Forewarned
       \/ LET told == {r \in Refs : TLCGet(RegisterOf(r))} IN told # {} /\ Before(Release(Min(told)))

\* MADV_FREE has gone past these by the time that it splits their folio.
Passed == {n \in Kin(Aim) : Now.op = "lazyfree whole" /\ \A e \in Kin(Aim) : e <= n => mem.pte[e].ceded}

PlayNext ==
    /\ UNCHANGED script
    /\ IF Idle THEN Skip ELSE Warning(Execute(Now.op, Now.by))
    /\ retried' = (pc' = pc /\ IF last'.effect = "told" THEN retried ELSE last'.effect # "noticed")
    /\ scope' = IF Now.within THEN scope
                ELSE IF last'.effect = "split" THEN EntriesOn(mem, FolioUnder(Aim), "present") \ Passed ELSE {}
=============================================================================
