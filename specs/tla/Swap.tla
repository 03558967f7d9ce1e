-------------------------------- MODULE Swap --------------------------------
(* Reclaim and the swap cache, under the page lock. Reclaim replaces one    *)
(* entry at a time, so a page can be mapped and swapped out at once.        *)
EXTENDS Rules

CONSTANTS
    \* Whether a swap entry remembers the page's exclusive flag.
    \* @type: Bool;
    SwapKeepsExclusive,
    \* Whether a read fault maps writable a page that it found exclusive.
    \* @type: Bool;
    WritableOnReadSwapin,
    \* Whether a write fault frees the slot of an exclusive page even if a reference holds that.
    \* @type: Bool;
    SwapinFreesHeldSlot

\* try_to_unmap_one
SwapOut(m) ==
    /\ Present(m) /\ IsAnon(PageUnder(m)) /\ PageUnder(m).size = "small"
    /\ \E d \in Ask("unmap_on_swap", m, Inspect(mem, m)) :
          /\ mem' = IF ~d.answer THEN mem
                    ELSE [mem EXCEPT
                            !.pte[m] = [@ EXCEPT !.kind = "swap", !.writable = FALSE,
                                                 !.exclusive = SwapKeepsExclusive /\ PageUnder(m).exclusive],
                            !.frame[mem.pte[m].frame] = [@ EXCEPT !.exclusive = FALSE, !.swap = "cached"]]
          /\ last' = Step("swap_out", m, 0, IF d.answer THEN "swapped" ELSE "refused", {d})

\* __remove_mapping: only the swap cache holds the page. What comes back from disk is no KSM page.
Evict(m) ==
    LET f == mem.pte[m].frame IN
    /\ mem.pte[m].kind = "swap" /\ PageUnder(m).swap = "cached"
    /\ PtesOn(mem, f) = EntriesOn(mem, f, "swap") /\ RefsOn(mem, f) = {}
    /\ mem' = [mem EXCEPT !.frame[f] = [@ EXCEPT !.swap = "disk", !.kind = "anon", !.exclusive = FALSE]]
    /\ last' = Step("evict", m, 0, "", {})

\* do_swap_page
SwapIn(m, write) ==
    LET f == mem.pte[m].frame IN
    /\ mem.pte[m].kind = "swap" /\ ~Migrating(f)
    /\ \E k \in {[mem EXCEPT !.pte[m] = PteTo(f, FALSE), !.frame[f].swap = "cached"]} :
       \E d \in Ask("reuse_on_swapin", m,
                    [Inspect(k, m) EXCEPT !.exclusive = mem.pte[m].exclusive, !.write_fault = write]) :
          /\ mem' = LET owned == [k EXCEPT !.frame[f].exclusive = TRUE,
                                           !.pte[m].writable = write \/ WritableOnReadSwapin]
                    IN IF ~d.answer THEN k
                       ELSE IF write /\ (SwapinFreesHeldSlot \/ RefsOn(k, f) = {}) THEN TryFreeSlot(owned, f) ELSE owned
          /\ last' = Step("swap_in", m, 0, IF d.answer THEN "reused" ELSE "read-only", {d})

Uncache(m) ==
    /\ Present(m) /\ PageUnder(m).swap = "cached" /\ EntriesOn(mem, mem.pte[m].frame, "swap") = {}
    /\ mem' = TryFreeSlot(mem, mem.pte[m].frame)
    /\ last' = Step("uncache", m, 0, "", {})
=============================================================================
