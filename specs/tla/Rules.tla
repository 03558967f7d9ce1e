-------------------------------- MODULE Rules -------------------------------
(* The decisions that a design makes, and all that it may look at to make   *)
(* them. docs/designs.md says when each rule is asked.                      *)
EXTENDS Memory

(* @typeAlias: page = { exclusive: Bool, anon: Bool, ksm: Bool, in_swapcache: Bool,
       mapcount: Int, swapcount: Int, refcount: Int, maybe_pinned: Bool,
       pte_writable: Bool, pte_dirty: Bool, contended: Bool, write_fault: Bool,
       large: Bool, pmd: Bool, hugetlb: Bool, folio_mapcount: Int, one_mm: Bool, maybe_shared: Bool,
       get: Bool, write: Bool, longterm: Bool };
   @typeAlias: noise = { transient: Int, contended: Bool, false_pin: Bool, false_share: Bool, clean: Bool };
   @typeAlias: decision = { rule: Str, at: Int, page: $page, noise: $noise, answer: Bool };
   @typeAlias: step = { op: Str, by: Int, other: Int, effect: Str, decisions: Set($decision) }; *)
RuleTypes == TRUE

CONSTANTS
    \* @type: $page => Bool;
    ReuseOnWrite(_),        \* do_wp_page
    \* @type: $page => Bool;
    ReuseOnSwapin(_),       \* do_swap_page
    \* @type: $page => Bool;
    UnshareOnReadPin(_),    \* gup_must_unshare
    \* @type: $page => Bool;
    UnshareOnReadGet(_),    \* the same for a plain reference
    \* @type: $page => Bool;
    BreakCowOnRead(_),      \* should_force_cow_break, in Linux 5.8
    \* @type: $page => Bool;
    ShareOnFork(_),         \* copy_present_pte
    \* @type: $page => Bool;
    MergeOnKsm(_),          \* write_protect_page
    \* @type: $page => Bool;
    UnmapOnSwap(_),         \* try_to_unmap_one
    \* @type: $page => Bool;
    UnmapOnMigrate(_),      \* try_to_migrate_one
    \* @type: $page => Bool;
    WritableOnMprotect(_),  \* can_change_pte_writable
    \* @type: $page => Bool;
    PrecopyNext(_),         \* copy the next page along with a faulting one
    \* @type: $page => Bool;
    MayGoStale(_),          \* the waiver for a new reference
    \* How many short-lived holders (LRU batches, reclaim, KSM) a rule may find on a page.
    \* @type: Set(Int);
    Transients,
    \* Whether the page lock may be contended.
    \* @type: Bool;
    LockContention,
    \* Whether a page may look pinned when it is not.
    \* @type: Bool;
    FalsePins,
    \* Whether a large folio may look shared when it is not. Linux keeps track of only two owners.
    \* @type: Bool;
    FalseShares,
    \* Whether a read-only entry may be clean. The dirty bit is not tracked.
    \* @type: Bool;
    CleanPtes

ASSUME 0 \in Transients /\ LockContention \in BOOLEAN /\ FalsePins \in BOOLEAN

VARIABLE
    \* The step just taken. Only traces and witnesses read it.
    \* @type: $step;
    last

\* @type: (Str, Int, Int, Str, Set($decision)) => $step;
Step(op, by, other, effect, decisions) ==
    [op |-> op, by |-> by, other |-> other, effect |-> effect, decisions |-> decisions]

\* @type: (Str, $page) => Bool;
Answer(rule, page) ==
    CASE rule = "reuse_on_write"       -> ReuseOnWrite(page)
      [] rule = "reuse_on_swapin"      -> ReuseOnSwapin(page)
      [] rule = "merge_on_ksm"         -> MergeOnKsm(page)
      [] rule = "unmap_on_swap"        -> UnmapOnSwap(page)
      [] rule = "unmap_on_migrate"     -> UnmapOnMigrate(page)
      [] rule = "share_on_fork"        -> ShareOnFork(page)
      [] rule = "writable_on_mprotect" -> WritableOnMprotect(page)
      [] rule = "unshare_on_read_pin"  -> UnshareOnReadPin(page)
      [] rule = "unshare_on_read_get"  -> UnshareOnReadGet(page)
      [] rule = "break_cow_on_read"    -> BreakCowOnRead(page)
      [] rule = "precopy_next"         -> PrecopyNext(page)
      [] rule = "may_go_stale"         -> MayGoStale(page)

-----------------------------------------------------------------------------
\* A pin adds this to a small page's count. A huge one has a separate, exact count of pins.
PinBias == 1024

\* What a kernel sees of the page under the present entry m. References count for the whole folio.
\* @type: ($memory, Int) => $page;
Inspect(k, m) ==
    LET pte   == k.pte[m]
        page  == k.frame[pte.frame]
        large == page.size = "thp"
        folio == IF large THEN {f \in Pool : k.frame[f].size = "thp"} ELSE {pte.frame}
        \* A huge entry counts once.
        maps  == {n \in Mappings : /\ k.pte[n].frame \in folio /\ k.pte[n].kind = "present"
                                   /\ k.pte[n].pmd => PageOf(n) = 0}
        refs  == {r \in Refs : k.ref[r].frame \in folio}
        pins  == Cardinality({r \in refs : k.ref[r].kind = "pin"})
        count == Cardinality(maps)
        oneMm == \A n \in maps : ProcOf(n) = ProcOf(m)
        Mapcount(f) == Cardinality(EntriesOn(k, f, "present"))
    IN [exclusive      |-> page.exclusive,
        anon           |-> IsAnon(page),
        ksm            |-> page.kind = "ksm",
        in_swapcache   |-> page.swap # "no",
        mapcount       |-> IF ~large THEN count
                           ELSE IF pte.pmd THEN Max({Mapcount(f) : f \in folio}) ELSE Mapcount(pte.frame),
        swapcount      |-> IF page.swap = "no" THEN 0 ELSE Cardinality(EntriesOn(k, pte.frame, "swap")),
        refcount       |-> count + Bit(page.swap # "no") + Cardinality(refs)
                           + (IF page.size = "small" THEN (PinBias - 1) * pins ELSE 0),
        maybe_pinned   |-> pins > 0,
        pte_writable   |-> pte.writable,
        pte_dirty      |-> TRUE,
        large          |-> large,
        pmd            |-> pte.pmd,
        hugetlb        |-> page.size = "hugetlb",
        folio_mapcount |-> count,
        one_mm         |-> oneMm,
        maybe_shared   |-> IF large THEN ~oneMm ELSE count > 1,
        contended |-> FALSE, write_fault |-> FALSE, get |-> FALSE, write |-> FALSE, longterm |-> FALSE]

-----------------------------------------------------------------------------
(* Noise comes and goes between steps, so it is chosen afresh each time a   *)
(* rule is asked and is no part of the state.                               *)
Quiet == [transient |-> 0, contended |-> FALSE, false_pin |-> FALSE, false_share |-> FALSE, clean |-> FALSE]
EveryNoise == {[transient |-> t, contended |-> c, false_pin |-> p, false_share |-> s, clean |-> d] :
                  t \in Transients, c \in {FALSE, LockContention}, p \in {FALSE, FalsePins},
                  s \in {FALSE, FalseShares}, d \in {FALSE, CleanPtes}}

\* @type: ($page, $noise) => $page;
Disturb(page, noise) ==
    [page EXCEPT !.refcount = @ + noise.transient,
                 !.contended = noise.contended,
                 !.pte_dirty = page.pte_writable \/ ~noise.clean,
                 !.maybe_pinned = @ \/ (~page.large /\ ~page.hugetlb /\ (noise.false_pin \/ noise.transient >= PinBias)),
                 !.maybe_shared = @ \/ (page.large /\ page.folio_mapcount > 1 /\ noise.false_share)]

\* The noise to try. A reduction or a scenario may narrow it.
\* @type: (Str, Int, $page) => Set($noise);
Noises(rule, m, page) == EveryNoise

\* @type: (Str, Int, $page, $noise) => $decision;
Decide(rule, m, page, noise) ==
    LET seen == Disturb(page, noise) IN
    [rule |-> rule, at |-> m, page |-> seen, noise |-> noise, answer |-> Answer(rule, seen)]

\* Every way the rule may decide about the page under m.
\* @type: (Str, Int, $page) => Set($decision);
Ask(rule, m, page) == LET calm == page IN {Decide(rule, m, calm, noise) : noise \in Noises(rule, m, calm)}

\* For a rule that is asked only sometimes: each outcome is one decision or none.
\* @type: (Bool, Str, Int, $page) => Set(Set($decision));
AskIf(asked, rule, m, page) == IF asked THEN {{d} : d \in Ask(rule, m, page)} ELSE {{}}
\* @type: Set($decision) => Bool;
Yes(outcome) == \E d \in outcome : d.answer
=============================================================================
