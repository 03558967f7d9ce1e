-------------------------------- MODULE Known -------------------------------
(* Known issues: the steps that a design's authors accept as unsafe. An     *)
(* issue names a rule, its answer and a condition on the page. From such a  *)
(* decision on, a run is excused the properties that the issue breaks.      *)
EXTENDS Properties

\* What is true of the page under m, or of all under a huge entry, though no kernel can see it.
\* @typeAlias: truth = { pins: Int, gets: Int, write_gets: Int, foreign_gets: Int, unasked: Bool };
\* @type: (Int, Bool) => $truth;
Truth(m, unasked) ==
    LET span == Span(mem, m)
        held == UNION {RefsOn(mem, f) : f \in {FrameOf(n) : n \in span} \ {NoFrame}}
        gets == {r \in held : mem.ref[r].kind = "get"}
    IN [pins         |-> Cardinality(held \ gets),
        gets         |-> Cardinality(gets),
        write_gets   |-> Cardinality({r \in gets : mem.ref[r].write}),
        foreign_gets |-> Cardinality({r \in gets : Identity(r) \notin {Identity(n) : n \in span}}),
        unasked      |-> unasked]

\* A design's own module replaces these three. It numbers its issues.
\* @type: Set(Int);
Issues == {}
\* @type: (Int, Str, Bool, $page, $truth) => Bool;
Matches(issue, rule, answer, page, truth) == FALSE
\* @type: Int => Set(Str);
Breaks(issue) == {}

\* Fork shares swap and migration entries without asking, which counts as a yes.
Unasked == IF last'.op # "fork" THEN {}
           ELSE {m \in MappingsOf(ProcOf(last'.by)) :
                    mem.pte[m].kind \in {"swap", "migration"} /\ ~mem.vma[m].dontfork /\ ~mem.vma[m].wipeonfork}

\* The issues that the step runs into.
Met == {issue \in Issues :
           \/ \E d \in last'.decisions : Matches(issue, d.rule, d.answer, d.page, Truth(d.at, FALSE))
           \/ \E m \in Unasked : Matches(issue, "share_on_fork", TRUE, Seen(m), Truth(m, TRUE))}

Excuses == UNION {Breaks(issue) : issue \in Met}
=============================================================================
