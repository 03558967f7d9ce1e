-------------------------------- MODULE Tour --------------------------------
(* Tests for a real kernel: a shortest path to every kind of step, through  *)
(* the steps that a kernel can be made to take.                             *)
EXTENDS MC

Toured ==
    /\ RunnerCan /\ last'.op # "uncache"
    /\ last'.effect = "promoted" => Duplicates(last'.by) = {}
    \* The other steps meet noise in the random scenarios.
    /\ \A d \in last'.decisions : d.noise # Quiet => last'.op \in {"write_fault", "fork"} /\ ~d.page.large

Touring == Excused(Next) /\ Toured = TRUE

Kind == <<last.op, last.effect,
          {<<d.rule, d.answer, d.noise # Quiet, d.page.exclusive, d.page.anon, d.page.ksm, d.page.in_swapcache,
             d.page.maybe_pinned, d.page.large, d.page.pmd, d.page.hugetlb, d.page.longterm>> :
           d \in {e \in last.decisions : e.rule # "may_go_stale"}}>>

\* A step of a new kind counts as a fault, so that the search gives the path to it.
ASSUME TLCSet(4, {})
IsFirst  == last.op # "start" /\ IsNew(4, Kind)
Familiar == ~IsFirst \/ ~PrintT(ToString([broken |-> Blamed]))
TourView == <<ReducedView, Kind>>
=============================================================================
