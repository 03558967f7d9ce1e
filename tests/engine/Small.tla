-------------------------------- MODULE Small -------------------------------
(* A counter for the tests of the compiler, and steps that it must refuse.  *)
EXTENDS Integers, Sequences, FiniteSets, TLC

CONSTANTS
    \* @type: Int;
    Limit,
    \* @type: Str;
    Mischief,
    \* @type: (Str, { size: Int }) => Bool;
    Allows(_, _),
    Untyped

VARIABLES
    \* @type: Int;
    count,
    \* @type: { seen: Set(Int), row: Int -> Int };
    notes

Initial == count = 0 /\ notes = [seen |-> {}, row |-> [i \in 1..2 |-> 0]]

\* Its argument must not be evaluated unless it is needed.
Unless(skipped, value) == IF skipped THEN 0 ELSE value

Following ==
    /\ count < Limit /\ Allows("step", [size |-> count]) /\ \E by \in {1, 2} : count' = count + by
    /\ CASE Mischief = "none"   -> notes' = [notes EXCEPT !.row[1] = Unless(TRUE, notes.row[count + 7])]
         [] Mischief = "index"  -> notes' = [notes EXCEPT !.row[1] = notes.row[count + 1]]
         [] Mischief = "member" -> notes' = [notes EXCEPT !.seen = {count}]
         [] Mischief = "choice" -> notes' = [notes EXCEPT !.row[1] = CHOOSE n \in 1..3 : n > count]
         [] Mischief = "open"   -> TRUE

Kept     == TRUE
Viewed   == <<count, notes>>
Findings == {name \in {"seven"} : count = 7 /\ Limit = 8}
Details  == 0 - count

RECURSIVE Sum(_)
Sum(n) == IF n = 0 THEN 0 ELSE n + Sum(n - 1)

Recursion == count' = Sum(3) /\ UNCHANGED notes
Enabling  == ENABLED Kept /\ UNCHANGED <<count, notes>>
Joining   == count' = Len(<<1>> \o <<2>>) /\ UNCHANGED notes
Mixing    == count' = (IF count = 0 THEN 1 ELSE "one") /\ UNCHANGED notes
Guessing  == count' = Untyped /\ UNCHANGED notes
Priming   == LET now == count + 1 IN now' = 2 /\ UNCHANGED <<count, notes>>
Unbounded == (\E n : count' = n) /\ UNCHANGED notes
=============================================================================
