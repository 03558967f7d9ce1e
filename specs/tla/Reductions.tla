----------------------------- MODULE Reductions -----------------------------
(* What makes a TLC search small. A configuration switches each one on.     *)
EXTENDS Known, Bags

CONSTANTS
    FieldsRead,  \* for each rule, the fields that it mentions
    Checked      \* the properties to check

\* For Pick: frames, references and idle processes are interchangeable.
Lowest(names) == IF names = {} THEN {} ELSE {Min(names)}

\* For Requests.
DistinctRequests ==
    {request \in AllRequests : request.longterm => \E rule \in DOMAIN FieldsRead : "longterm" \in FieldsRead[rule]}

(* For Noises. Noise acts only through a rule's answer, so one noise for    *)
(* each answer gives the same states. Even the plain search does this.      *)
Loudness(noise) == 3 * noise.transient + 2 * Bit(noise.false_pin) + 4 * Bit(noise.contended)
                   + 5 * Bit(noise.clean) + 6 * Bit(noise.false_share)
OnePerAnswer(rule, page, noises) ==
    LET calm  == Answer(rule, page)
        flips == {noise \in noises : Answer(rule, Disturb(page, noise)) # calm}
    IN IF flips = {} THEN {Quiet}
       ELSE {Quiet, CHOOSE noise \in flips : \A other \in flips : Loudness(noise) <= Loudness(other)}
PlainNoises(rule, m, page) == OnePerAnswer(rule, page, EveryNoise)

\* The reduced search tries only the noise that the rule's fields show.
Audible == [rule \in DOMAIN FieldsRead |->
              {noise \in EveryNoise \ {Quiet} :
                  /\ noise.contended => "contended" \in FieldsRead[rule]
                  /\ noise.clean => "pte_dirty" \in FieldsRead[rule]
                  /\ noise.false_pin => "maybe_pinned" \in FieldsRead[rule]
                  /\ noise.false_share => "maybe_shared" \in FieldsRead[rule]
                  /\ noise.transient > 0 =>
                        \/ "refcount" \in FieldsRead[rule]
                        \/ "maybe_pinned" \in FieldsRead[rule] /\ noise.transient >= PinBias}]
TellingNoises(rule, m, page) == IF Audible[rule] = {} THEN {Quiet} ELSE OnePerAnswer(rule, page, Audible[rule])

(* A constraint. Contents steer nothing but KSM, which merges most when all *)
(* pages are equal. So from every state, each write of a new value is tried *)
(* and judged, but the search goes on only where everything holds 0.        *)
AllZero == last.op = "write" => Sees(last.by) = 0

-----------------------------------------------------------------------------
(* The view: a state without its names. Once the references are numbered,   *)
(* what remains is a forest, a bag of frames each with a bag of mappings.   *)
(* Taking every numbering makes equal views mean exactly isomorphic states. *)
(* With several pages a mapping keeps its name, which ties it to a process. *)
Numberings == [held \in SUBSET Refs |->
                  {n \in [held -> 1..Cardinality(held)] : \A r, s \in held : r # s => n[r] # n[s]}]

(* For NameOf. Processes are interchangeable too, so they may be renumbered *)
(* in any way. Sorting them by a summary gives most mirror images one name. *)
NameOf(m) == m
Summary(m) == IF ~Mapped(m) THEN 0
              ELSE 1 + Bit(Present(m)) + 2 * Bit(mem.pte[m].writable) + 4 * Bit(mem.pte[m].pmd)
                     + 8 * Bit(\E r \in Refs : Identity(r) = m) + 16 * Bit(PageUnder(m).size = "thp")
Weight(p)  == (64 * Summary(MappingAt(p, 0)) + Summary(MappingAt(p, NumPages - 1))) * NumProcs + p
SortedName(m) == LET own == Weight(ProcOf(m)) IN
                 MappingAt(Cardinality({p \in Procs : Weight(p) <= own}), PageOf(m))

BagOver(set, Describe(_)) == BagOfAll(Describe, SetToBag(set))

Forest(number) ==
    LET Ghost(h) == <<eager[h].value, eager[h].due,
                      IF IsShared(h) THEN {0} ELSE {number[r] : r \in {s \in DOMAIN number : Identity(s) = Identity(h)}}>>
        Mapping(m) == <<[mem.pte[m] EXCEPT !.frame = IF NumPages = 1 THEN 0 ELSE NameOf(m)], Ghost(m)>>
        Frame(f) == <<IF f \in Pool THEN 0 ELSE f, mem.frame[f],
                      BagOver(PtesOn(mem, f), Mapping),
                      {<<[mem.ref[r] EXCEPT !.frame = number[r]], Ghost(r)>> : r \in RefsOn(mem, f)}>>
    IN BagOver({f \in Frames : mem.frame[f].kind # "free"}, Frame)

Watched == Checked \cap Events

Unreduced == <<mem, eager, {event \in Watched : Happened(event)}>>
Nameless  == <<{Forest(number) : number \in Numberings[{r \in Refs : mem.ref[r].kind # "none"}]},
               [h \in Files |-> eager[h]], {event \in Watched : Happened(event)}>>
=============================================================================
