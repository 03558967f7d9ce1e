-------------------------------- MODULE Tally -------------------------------
(* Counts the pages that many scenarios copy, and prints the known issues   *)
(* that they meet and the properties that they break. They come as a tree,  *)
(* so that steps with which several begin are taken once. Each of Play's    *)
(* scripts is a node: [code, next], with memory and pages if it is a root.  *)
EXTENDS Play

CONSTANTS
    Roots,
    Sides   \* a number for each design; the rules answer as the design `side` does

VARIABLES side, copies

\* By the step just taken.
Copied ==
    Bit(last.op # "fork" /\ last.effect \in {"copied", "copied needlessly"})
    + Cardinality({d \in last.decisions : IF d.answer THEN d.rule = "precopy_next" ELSE d.rule = "share_on_fork"})

TallyInit == /\ side \in Sides /\ script \in Roots /\ copies = 0 /\ Begin

TallyNext ==
    /\ UNCHANGED side
    /\ IF pc <= Len(Code) THEN PlayNext /\ copies' = copies + Copied' /\ \A issue \in Met : PrintT(ToString([met |-> issue]))
       ELSE script' \in Book[script].next /\ pc' = 1 /\ UNCHANGED <<mem, eager, last, scope, retried, copies>>

\* Invariants that always hold, and print something at the end of each node.
ReportCopies == pc > Len(Code) => PrintT(ToString(<<side, script, copies>>))
ReportBroken == pc > Len(Code) => PrintT(ToString([node |-> script, broken |-> {p \in Checked : ~Holds(p)}]))
=============================================================================
