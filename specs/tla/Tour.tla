-------------------------------- MODULE Tour --------------------------------
(* Tests for a real kernel: a shortest path to every kind of step, through  *)
(* the steps that a kernel can be made to take.                             *)
EXTENDS Reductions, Playable, Sequences

CONSTANT MaxLength

\* The states so far. The view hides it.
VARIABLE path

Snapshot == [mem |-> mem, eager |-> eager, last |-> last]

Toured ==
    /\ RunnerCan /\ last'.op # "uncache"
    /\ last'.effect = "promoted" => Duplicates(last'.by) = {}
    \* The other steps meet noise in the random scenarios.
    /\ \A d \in last'.decisions : d.noise # Quiet => last'.op \in {"write_fault", "fork"} /\ ~d.page.large

Kind == <<last.op, last.effect,
          {<<d.rule, d.answer, d.noise # Quiet, d.page.exclusive, d.page.anon, d.page.ksm, d.page.in_swapcache,
             d.page.maybe_pinned, d.page.large, d.page.pmd, d.page.hugetlb, d.page.longterm>> :
           d \in {e \in last.decisions : e.rule # "may_go_stale"}}>>

ASSUME TLCSet(1, {})
Announce == IF Kind' \in TLCGet(1) THEN TRUE
            ELSE TLCSet(1, TLCGet(1) \cup {Kind'}) /\ PrintT(ToString([path |-> path']))

TourInit == Init /\ path = <<Snapshot>>
TourNext == /\ Len(path) <= MaxLength
            /\ Next /\ Toured /\ path' = Append(path, Snapshot') /\ Announce
=============================================================================
