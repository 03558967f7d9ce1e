------------------------------- MODULE Layout -------------------------------
(* Names for everything that can hold a page, and for the page frames.      *)
(* Holders share one range of numbers, which TLC indexes like an array.     *)
EXTENDS Integers, FiniteSets

CONSTANTS
    \* Processes that may exist at one time.
    \* @type: Int;
    NumProcs,
    \* Virtual pages in each process.
    \* @type: Int;
    NumPages,
    \* Pins and plain references that may be held at one time.
    \* @type: Int;
    NumRefs,
    \* Frames for anonymous memory.
    \* @type: Int;
    NumFrames

ASSUME NumProcs >= 1 /\ NumPages >= 1 /\ NumRefs >= 0 /\ NumFrames >= NumPages

Procs == 1..NumProcs
Pages == 0..(NumPages - 1)

\* A holder is a page-table entry, a reference, or the page cache's hold on a file page.
NumMappings == NumProcs * NumPages
NumHolders  == NumMappings + NumRefs + NumPages
Mappings    == 1..NumMappings
Refs        == (NumMappings + 1)..(NumMappings + NumRefs)
Files       == (NumMappings + NumRefs + 1)..NumHolders
Holders     == 1..NumHolders

MappingAt(p, a) == (p - 1) * NumPages + a + 1
MappingsOf(p)   == {MappingAt(p, a) : a \in Pages}
ProcOf(m)       == ((m - 1) \div NumPages) + 1
PageOf(m)       == (m - 1) % NumPages
FileAt(a)       == NumMappings + NumRefs + a + 1

\* The pool comes first, then one frame for each file page, then the zero page.
NoFrame      == 0
Pool         == 1..NumFrames
FileFrame(a) == NumFrames + a + 1
ZeroFrame    == NumFrames + NumPages + 1
Frames       == 1..ZeroFrame

\* Swap slots have numbers of their own. Each is in use for an entry or for a page of the pool.
NoSlot == 0
Slots  == 1..NumFrames

\* @type: Set(Int) => Int;
Min(S) == CHOOSE x \in S : \A y \in S : x <= y
\* @type: Set(Int) => Int;
Max(S) == CHOOSE x \in S : \A y \in S : x >= y
\* @type: (Int, Set(Int)) => Int;
Rank(x, S) == Cardinality({y \in S : y < x})
\* @type: (Int, Set(Int)) => Int;
Nth(n, S) == CHOOSE x \in S : Rank(x, S) = n
Bit(flag) == IF flag THEN 1 ELSE 0

\* The choices among interchangeable names. A reduction may keep just one.
\* @type: Set(Int) => Set(Int);
Pick(S) == S
=============================================================================
