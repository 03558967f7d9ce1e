--------------------------------- MODULE Tlb ---------------------------------
(* Threads that store through their TLBs and take write faults (do_wp_page, *)
(* wp_page_copy), while a protector takes rights from the PTE and flushes   *)
(* only later. Userfaultfd does that with the mmap lock held for reading,   *)
(* and anything else keeps faults out. KSM is never kept out. Each step on  *)
(* the PTE holds the page table lock. Memory is sequentially consistent.    *)
EXTENDS Race, Sequences

CONSTANTS
    Writers,                \* how many threads store
    MarkPending,            \* the protector marks its flush as pending (inc_tlb_flush_pending)
    Userfaultfd,            \* the mapping is registered for write protection
    FlushBeforeCopy,        \* a write fault in such a mapping performs a pending flush
    ExcludeFaults,          \* in any other, the protector holds the mmap lock for writing
    CopyRechecksPte,
    CopyFlushes             \* the old translation is flushed before the copy is mapped
ASSUME Writers \in 1..3
ASSUME {MarkPending, Userfaultfd, FlushBeforeCopy, ExcludeFaults, CopyRechecksPte, CopyFlushes} \subseteq BOOLEAN

Threads == {"t" \o ToString(n) : n \in 1..Writers}

\* "rw" is writable and dirty. The other two are read-only.
Entry(frame, rights) == [frame |-> frame, rights |-> rights]
Rights == {"rw", "dirty", "clean"}
Empty == Entry("none", "none")
Flushed == [t \in Threads |-> Empty]

\* Each thread adds 1 to the page, once. `stored` is what the page should then hold.
TlbLabels == [t \in Threads |-> "store"] @@ [protector |-> "begin"]
TlbMemory ==
    [pte |-> Entry("page", "rw"), tlb |-> Flushed, pending |-> FALSE, seen |-> Flushed,
     data |-> [page |-> 0, ksm |-> 0], copy |-> [t \in Threads |-> 0], copies |-> 0, stored |-> 0]

-----------------------------------------------------------------------------
Exclusive == ExcludeFaults /\ ~Userfaultfd

Begin ==
    /\ At("protector", "begin") /\ (Exclusive => \A t \in Threads : pc[t] \in {"store", "done"})
    /\ Step("protector", "protect", "starts a batch", [pending |-> MarkPending])

\* userfaultfd and soft-dirty tracking take the write bit, and MADV_FREE the dirty bit.
Protect ==
    /\ At("protector", "protect")
    /\ \E rights \in IF mem.pte.rights = "clean" THEN {"clean"} ELSE Rights \ {"rw"} :
          Step("protector", "flush", "write-protects and defers the flush",
               [pte |-> Entry(mem.pte.frame, rights)])

Flush ==
    /\ At("protector", "flush")
    /\ Step("protector", "done", "flushes the TLBs", [tlb |-> Flushed, pending |-> FALSE])

Protector == Begin \/ Protect \/ Flush

-----------------------------------------------------------------------------
Fill(t) == mem.tlb[t] # mem.pte /\ Event(t, "caches the PTE", [tlb |-> [mem.tlb EXCEPT ![t] = mem.pte]])

Write(t) ==
    /\ At(t, "store") /\ mem.tlb[t].rights = "rw"
    /\ Step(t, "done", "stores through its TLB",
            [data |-> [mem.data EXCEPT ![mem.tlb[t].frame] = @ + 1], stored |-> mem.stored + 1,
             remark |-> IF mem.tlb[t] = mem.pte THEN "" ELSE "stale"])

(* `held` are the frames that others have a reference to. Any other may     *)
(* have one too, as in Linux 5.9 to 5.18, where that forces a copy.         *)
Fault(t, held) ==
    /\ At(t, "store") /\ mem.tlb[t].rights # "rw" /\ mem.pte.rights # "rw"
    /\ Exclusive => pc["protector"] \in {"begin", "done"}
    /\ LET flush == IF FlushBeforeCopy /\ Userfaultfd /\ mem.pending
                    THEN [tlb |-> Flushed, remark |-> "flushing"] ELSE Nothing
       IN \/ Step(t, "copy", "faults and must copy", flush @@ [seen |-> [mem.seen EXCEPT ![t] = mem.pte]])
          \/ /\ mem.pte.frame \notin held \cup {"ksm"} \cup {mem.seen[other].frame : other \in Threads}
             /\ Step(t, "store", "faults and reuses the page",
                     flush @@ [pte |-> Entry(mem.pte.frame, "rw")])

Copy(t) ==
    /\ At(t, "copy")
    /\ Step(t, "install", "copies the page",
            [copy |-> [mem.copy EXCEPT ![t] = mem.data[mem.seen[t].frame]]])

Install(t) ==
    /\ At(t, "install")
    /\ LET put   == [seen |-> [mem.seen EXCEPT ![t] = Empty], copy |-> [mem.copy EXCEPT ![t] = 0]]
           frame == "copy" \o ToString(mem.copies + 1)
       IN IF CopyRechecksPte /\ mem.pte # mem.seen[t]
          THEN Step(t, "store", "finds the PTE changed and retries", put)
          ELSE Step(t, "store", "maps the copy",
                    put @@ [pte  |-> Entry(frame, "rw"), tlb |-> IF CopyFlushes THEN Flushed ELSE mem.tlb,
                            data |-> (frame :> mem.copy[t]) @@ mem.data, copies |-> mem.copies + 1])

Thread(t, held) == Fill(t) \/ Write(t) \/ Fault(t, held) \/ Copy(t) \/ Install(t)

-----------------------------------------------------------------------------
Coherence ==
    \A entry \in ({mem.pte} \cup {mem.tlb[t] : t \in Threads}) \ {Empty} : mem.data[entry.frame] = mem.stored
=============================================================================
