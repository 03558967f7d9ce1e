------------------------------- MODULE MCRace -------------------------------
(* What a TLC search of a race reports besides its verdict.                 *)
EXTENDS Race

\* Always true. Prints each phrase the first time it is met, so that what never fired is known.
ASSUME TLCSet(1, {""})
NoteWhatFired ==
    \/ step.phrase \in TLCGet(1)
    \/ TLCSet(1, TLCGet(1) \cup {step.phrase}) /\ PrintT(ToString([fired |-> step.phrase]))

\* Always false. TLC names one broken invariant, and this prints the truth of them all.
Report(invariants) == ~PrintT(ToString([holds |-> invariants]))
=============================================================================
