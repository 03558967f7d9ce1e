------------------------------- MODULE Search -------------------------------
(* A search that judges each run by the properties that no known issue on   *)
(* its way has excused.                                                     *)
EXTENDS Focus, Playable

CONSTANT
    \* Sets of properties. A run goes on from a known issue as long as one of them has none that is excused.
    \* @type: Set(Set(Str));
    Pursued

VARIABLE
    \* @type: Set(Str);
    excused

Searching     == Init /\ excused = {}
Excused(step) == step /\ excused' = excused \cup Excuses

Faulty(property) == IF property \in excused THEN {} ELSE Culprits(property)
Keeps(property)  == Faulty(property) = {}

\* A constraint. TLC still judges a state from which it does not go on.
GoesOn == excused = {} \/ \E goal \in Pursued : goal \cap excused = {}

\* Views.
ReducedView == <<Nameless, excused \cap Checked>>
PlainView   == <<Unreduced, excused \cap Checked>>
=============================================================================
