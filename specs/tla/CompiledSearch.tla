---------------------------- MODULE CompiledSearch --------------------------
(* Every search of every design, as one program. What a configuration       *)
(* chooses for TLC is a constant here, which the program reads as it starts.*)
EXTENDS Departures, Tour

CONSTANTS
    \* @type: Bool;
    Reducing,
    \* @type: Bool;
    Focusing,
    \* Which runs to take.
    \* @type: Str;
    Runs

ChosenPick(names)           == IF Reducing THEN Lowest(names) ELSE names
ChosenRequests              == IF Reducing THEN DistinctRequests ELSE AllRequests
ChosenNoises(rule, m, page) == IF Reducing THEN TellingNoises(rule, m, page) ELSE PlainNoises(rule, m, page)
ChosenOrder                 == IF Focusing THEN SortedOrder ELSE [p \in Procs |-> p]

Initial   == Searching
Following == CASE Runs = "all"       -> Recorded(IF Focusing THEN Focused ELSE Next)
               [] Runs = "random"    -> Wandering(Next)
               [] Runs = "departing" -> DepartingNext
               [] Runs = "tour"      -> Touring
Kept      == Runs = "random" \/ ((Reducing => OneValue) /\ GoesOn)
Viewed    == IF Runs = "tour" THEN <<{}, {}, {TourView}>>
             ELSE IF Reducing THEN <<{ReducedView}, {}, {}>> ELSE <<{}, {PlainView}, {}>>
Findings  == IF ~EnoughFrames THEN {"frames"} \cup {p \in Checked : ~Keeps(p)}
             ELSE IF Runs = "tour" THEN {name \in {"kind"} : IsFirst} ELSE {p \in Checked : ~Keeps(p)}
Details   == Blamed
=============================================================================
