-------------------------------- MODULE Tour --------------------------------
(* Tests for a real kernel: a shortest path to every kind of step, through  *)
(* the steps that a kernel can be made to take.                             *)
EXTENDS Reductions, Sequences

CONSTANT MaxLength

\* The states so far. The view hides it.
VARIABLE path

Snapshot == [mem |-> mem, eager |-> eager, last |-> last]

Playable ==
    /\ last'.op # "uncache" /\ last'.effect # "protected"
    /\ last'.effect = "promoted" => Duplicates(last'.by) = {}
    \* A migration cannot be paused.
    /\ last.op = "migrate_start" /\ last.effect = "" => last'.op = "migrate_finish" /\ last'.by = last.by
    \* Holders change more than a rule's answer, except in these steps, and they need a page to hold.
    /\ \A d \in last'.decisions : d.noise # Quiet =>
          /\ last'.op \in {"write_fault", "unshare_fault", "fork", "ksm"}
          /\ ~d.noise.clean /\ ~d.noise.false_share

Kind == <<last.op, last.effect,
          {<<d.rule, d.answer, d.noise, d.page.exclusive, d.page.anon, d.page.ksm, d.page.in_swapcache,
             d.page.maybe_pinned, d.page.large, d.page.pmd, d.page.hugetlb, d.page.longterm>> :
           d \in {e \in last.decisions : e.rule # "may_go_stale"}}>>

ASSUME TLCSet(1, {})
Announce == IF Kind' \in TLCGet(1) THEN TRUE
            ELSE TLCSet(1, TLCGet(1) \cup {Kind'}) /\ PrintT(ToString([path |-> path']))

TourInit == Init /\ path = <<Snapshot>>
TourNext == /\ Len(path) <= MaxLength
            /\ Next /\ Playable /\ path' = Append(path, Snapshot') /\ Announce
=============================================================================
