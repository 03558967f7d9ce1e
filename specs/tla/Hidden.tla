------------------------------- MODULE Hidden -------------------------------
(* Following a real kernel. Between two looks at its pages it may do more   *)
(* than the scenario's step, or something else in its place. The looks say  *)
(* which, and the model then takes those actions, if its rules let it.      *)
EXTENDS Play

(* A look is taken at the start and after each step. Most of its fields are the mappings that have such a page.
   by       the step's own mapping
   beside   those that had that mapping's frame or slot before the step
   stayed   those that are present, with the frame that they had
   reread   those from which reclaim took the page too, and which the runner had read it back
   events   "declined" if the kernel lacks the call, "avoided" if it has a bug there, "waited" for a page lock,
            and the habits of an old kernel

   @typeAlias: look = { name: Str, verb: Str, whole: Bool, faults: Bool, by: Int, events: Set(Str),
       beside: Set(Int), stayed: Set(Int), reread: Set(Int), mapped: Set(Int), present: Set(Int),
       swapped: Set(Int), absent: Set(Int), on_disk: Set(Int), zero: Set(Int), ksm: Set(Int), large: Set(Int),
       huge_entry: Set(Int), swapcache: Set(Int), lazyfree: Set(Int), hinting: Set(Int), dirty: Set(Int),
       page_dirty: Set(Int), mergeable: Set(Int), soft_tracked: Set(Int), on_device: Set(Int), ceded: Set(Int),
       soft_clean: Set(Int) };
   @typeAlias: move = { turn: Int, op: Str, by: Int }; *)
CONSTANT
    \* Those of each script that follows a kernel.
    \* @type: Seq(Seq($look));
    Looks

VARIABLE
    \* The hidden steps that are yet to be taken.
    \* @type: Set($move);
    hidden

(* A step's instructions stand between "instead" and "besides". Those two   *)
(* have the number of its look, and how far to jump after hidden steps.     *)
Album == Unexpanded(LAMBDA x, y : Looks, 0, 0)
Mark  == Code[pc]
Was   == Album[script][Mark.value - 1]
Saw   == Album[script][Mark.value]
Own   == Saw.by

OnPage   == Saw.beside \cap Was.present
OnFolio  == IF Counted(Own) THEN EntriesOn(mem, FolioUnder(Own), "present") ELSE {}
If(condition, some) == IF condition THEN some ELSE {}

\* The operation for each of some mappings, after those with a lower turn.
Each(turn, op, some) == {[turn |-> turn * NumMappings + n, op |-> op, by |-> n] : n \in some}
The(kernel, moves)   == {[kernel |-> kernel, moves |-> moves]}

-----------------------------------------------------------------------------
IsOverlooked ==
    /\ "blind to hints" \in Saw.events /\ Saw.verb \in {"migrate", "merge", "split", "swapout"}
    /\ Own \in Was.hinting \cap Saw.hinting /\ (Own \in Was.ksm) = (Own \in Saw.ksm)

\* Migration takes a folio's PTEs one by one, and so leaves it flagged as partly mapped for good.
SplitsMigratedFolio ==
    /\ Saw.whole /\ Saw.verb \in {"swapout", "migrate"} /\ Own \in (Was.large \cap Was.present) \ Was.lazyfree
    /\ (OnFolio \cap Saw.mapped) \ (Saw.large \cup Saw.on_disk \cup Saw.absent) # {}
    /\ \E i \in 2..(Mark.value - 1) : LET before == Album[script][i - 1]  step == Album[script][i] IN
          step.verb = "migrate" /\ step.whole /\ step.by \in before.large /\ before.large \ before.huge_entry # {}
Piecemeal ==
    LET pages == OnFolio \cap Was.mapped IN
    Each(0, "split", {Own}) \cup IF Saw.verb = "swapout" THEN Each(1, "swapout cached", pages)
                                 ELSE Each(1, "migrate start", pages) \cup Each(2, "migrate finish", pages)

(* Reclaim goes from one process to the next until it cannot drop the page. *)
(* The next pass may then swap the folio out, or only split it.             *)
Dropping ==
    LET whole   == Saw.whole \/ Saw.verb = "reclaim"
        mappers == IF whole THEN OnFolio \cap Was.mapped ELSE If(Own \notin Saw.large, OnPage)
        kept    == mappers \ Saw.absent
        out     == kept \cap (Saw.swapped \cup Saw.zero)
        telling == {n \in kept : (n \in Was.dirty) = (n \in Saw.page_dirty \cup out)}
    IN UNION {Each(0, "split", If(~whole, {Own})), Each(1, "reclaim", mappers \ kept),
              Each(2, "reclaim", Lowest(IF telling = {} THEN kept ELSE telling)),
              Each(3, "swapout whole cached", out),
              Each(4, "swapout cached", out \cup If(whole /\ out # {}, OnFolio \ Was.mapped)),
              Each(5, "split", (kept \cap Was.large) \ (out \cup Saw.large))}

\* KSM's own records may lack a mapping. A migration that gives up takes the hint of each entry that it reaches.
IsUnreached ==
    /\ Saw.verb \in {"swapout", "migrate"} /\ Own \in Was.ksm \cap Was.present \cap Saw.stayed
    /\ (Own \in Was.hinting) = (Own \in Saw.hinting)

Siblings  == MappingsOf(ProcOf(Own))
\* KSM cleans the entry by which it comes to a page, which may have been clean before.
Cleaned   == LET clean == (OnPage \cap Saw.stayed) \ Saw.dirty IN
             IF clean \cap Was.dirty # {} THEN clean \cap Was.dirty
             ELSE If(Own \in (Saw.ksm \cap Saw.stayed \cap Saw.dirty) \ Was.ksm, clean \cap Was.mergeable)
HasOrphan == \E f \in Pool : mem.frame[f].kind = "ksm" /\ EntriesOn(mem, {f}, "present") \cap Was.mergeable = {}
Promote(n) == Each(0, "split", {n}) \cup Each(1, "merge alone", {n})

\* migrate_vma_collect_pmd splits the folio of a fault on a tail page, and then cannot lock that page. Any other access faults again.
LeavesTail == Saw.verb = "collapse" /\ (Siblings \cap Was.large \cap Saw.on_device) \ Saw.large # {}

Instead ==
    IF LeavesTail
    THEN The("leaves a tail page on its device, and so gives up a collapse",
             Each(0, "fault read", {n \in Siblings \ Saw.on_device : Mapped(n) /\ ~Present(n) /\ mem.pte[n].kind # "absent"}))
    ELSE IF "declined" \in Saw.events THEN The("does not offer the call", {})
    ELSE IF "avoided" \in Saw.events THEN The("would crash or warn, by a known bug", {})
    ELSE IF IsOverlooked THEN The("cannot aim the call at a page under a hinting entry", {})
    ELSE IF SplitsMigratedFolio THEN The("splits a folio that has been migrated", Piecemeal)
    ELSE IF Saw.verb \in {"swapout", "reclaim"} /\ Own \in Was.lazyfree
         THEN The("drops a lazily freed folio in an order of its own", Dropping)
    ELSE IF IsUnreached
         THEN The("leaves the entry of a KSM page",
                  Each(0, "swapout missed", If(Saw.reread = {}, ({Own} \cap Saw.swapcache) \ Was.swapcache))
                  \cup Each(1, "fault read", (OnPage \cap Saw.stayed \cap Was.hinting) \ Saw.hinting))
    ELSE IF Saw.verb = "collapse" /\ "waited" \in Saw.events /\ Siblings \cap (Saw.swapped \cup Saw.ceded) # {}
         THEN The("gives up a collapse once it has waited for a page that is not present",
                  Each(0, "fault read", (Siblings \cap (Was.swapped \cup Was.ceded) \cap Saw.present) \ Saw.ceded))
    ELSE IF Saw.verb = "merge" /\ Cleaned # {} /\ Own \notin Cleaned
         THEN The("comes first to another mapping of the page to merge", Promote(Min(Cleaned)))
    ELSE IF Saw.verb = "merge" /\ Own \in Saw.stayed /\ HasOrphan
         THEN The("passes over a duplicate that no mergeable mapping has", Promote(Own))
    ELSE {}

-----------------------------------------------------------------------------
Besides ==
    LET others  == Was.mapped \ {Own}
        merged  == If(Saw.verb = "merge", (OnPage \cap Saw.ksm) \ Saw.stayed)
        zeroed  == If(Saw.name = "merge zero", (OnPage \cap Saw.zero) \ Was.zero)
        unfreed == {n \in Saw.on_device \ Saw.lazyfree : PageUnder(n).lazyfree}
        hinted  == {n \in others \cap Was.large : mem.pte[n].hint}
        tracked == {n \in Saw.mapped : mem.vma[n].soft}
        dirtied == If(Saw.name \notin {"track soft", "fork"}, tracked \ Saw.soft_tracked)
        cleaned == {n \in If("loses soft-dirty" \in Saw.events, Saw.soft_tracked) : CanRetrack(n)}
        \* vma_needs_copy. The runner has the child read such a page.
        omitted == {n \in If(Saw.verb = "fork", Saw.soft_clean \ Was.mapped) : Present(n) /\ ~IsAnon(PageUnder(n)) /\ ~mem.pte[n].soft}
        \* A page that is read from disk and copied in one fault is never seen cached.
        written == IF Saw.verb \in {"swapout", "reclaim"} THEN Was.mapped
                   ELSE IF Saw.verb = "collapse" THEN others ELSE others \cap Saw.beside
        evicted == {n \in written \cap Saw.on_disk : ~OnDisk(n)}
    IN {deed \in UNION {
           The("swaps a shared page out of every process",
               Each(0, "swapout cached", Saw.reread) \cup Each(1, "fault read", Saw.reread)),
           The("merges the page's other mappings in the same scan",
               Each(2, "merge", merged \cap others) \cup Each(2, "merge zero", zeroed \cap others)),
           The("restores a folio's other hinting entries", Each(3, "fault read", If(Saw.faults, hinted \ Saw.hinting))),
           The("sets VM_SOFTDIRTY as mappings merge", Each(4, "untrack soft", dirtied)),
           The("loses VM_SOFTDIRTY as mappings merge", Each(5, "retrack soft", cleaned)),
           The("goes on to write a page to disk", Each(6, "evict", evicted)),
           The("has asynchronous tracking ended once a store shows",
               Each(7, "untrack", If("noticed" \in Saw.events /\ mem.vma[Own].async, {Own}))),
           The("forgets on a device that a page was lazily freed", Each(8, "unfree", unfreed)),
           The("gives a child no entries for a mapping that never had an anonymous page",
               Each(9, "dontneed", omitted) \cup Each(10, "fault read", omitted))} : deed.moves # {}}

-----------------------------------------------------------------------------
Foremost == CHOOSE move \in hidden : \A other \in hidden : move.turn <= other.turn

\* For Now, NoiseOn and Advance. What held the step's page held it for the hidden steps too.
NowOrHidden == IF hidden = {} THEN Mark ELSE [Mark EXCEPT !.op = Foremost.op, !.by = Foremost.by]
NoiseOrOwn(m) == NoiseAt(IF hidden = {} THEN m ELSE Mark.by)
AdvanceHidden(done) ==
    /\ hidden' = IF done /\ hidden # {} THEN hidden \ {Foremost} ELSE hidden
    /\ pc' = pc + IF hidden = {} THEN Bit(done) ELSE IF hidden' = {} THEN Mark.other ELSE 0

\* Each is printed, so that no step is left out or added in silence.
Plan(deeds) ==
    /\ \A deed \in deeds : PrintT(ToString([script |-> script, at |-> pc, kernel |-> deed.kernel, idle |-> deed.moves = {}]))
    /\ hidden' = UNION {deed.moves : deed \in deeds}
    /\ pc' = pc + IF deeds = {} THEN 1 ELSE IF hidden' = {} THEN Mark.other ELSE 0
    /\ last' = Step("skip", Mark.by, 0, "", {})
    /\ UNCHANGED <<mem, eager, script, scope, retried>>

FollowNext ==
    IF hidden = {} /\ Mark.op \in {"instead", "besides"}
    THEN \E deeds \in {IF Mark.op = "instead" THEN Instead ELSE Besides} : Plan(deeds) ELSE PlayNext
=============================================================================
