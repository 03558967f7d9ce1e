----------------------------- MODULE Transitions ----------------------------
(* Prints each state that TLC expands, and then every step from it, as the  *)
(* rows of numbers that Explore.v also prints.                              *)
EXTENDS Reductions, Sequences

CONSTANT Depth
Shallow == TLCGet("level") <= Depth

\* Each kind of noise by itself.
FewNoises == {Quiet, [Quiet EXCEPT !.contended = LockContention], [Quiet EXCEPT !.false_pin = FalsePins]}
                \cup {[Quiet EXCEPT !.transient = t] : t \in Transients}

Position(x, names) == CHOOSE i \in DOMAIN names : names[i] = x

Place(h) == IF h \in Mappings /\ OnDisk(h) THEN <<"slot", mem.pte[h].slot>> ELSE <<"frame", FrameOf(h)>>

\* Coq has one name for a frame and its slot, so both sides name a page by its first holder.
PlaceRow(h) ==
    <<Min({x \in Holders : Place(x) = Place(h)}), Bit(FrameOf(h) = ZeroFrame)>> \o
    IF FrameOf(h) = NoFrame THEN <<1, 0, Sees(h), 0, 3>>
    ELSE LET page == mem.frame[FrameOf(h)] IN
         <<Bit(IsAnon(page)), Bit(page.kind = "ksm"), page.data, Bit(page.exclusive), Position(page.swap, <<"no", "cached">>)>>

HolderRow(h) ==
    (IF h \in Live THEN PlaceRow(h) ELSE <<>>) \o
    IF h \in Mappings /\ Mapped(h)
    THEN LET e == mem.pte[h] IN
         <<Position(e.kind, <<"present", "swap", "migration">>), Bit(e.writable), Bit(e.exclusive), Bit(e.shared)>>
    ELSE IF h \in Refs THEN <<Bit(mem.ref[h].write), Bit(mem.ref[h].waived)>>
    ELSE <<>>

InUse == Cardinality(Pool \ Free(mem)) + Cardinality({s \in Slots : mem.slot[s].used /\ mem.slot[s].frame = NoFrame})

\* Coq names copies in another way, so both sides name one by the last holder that uses it.
LastUser(h) == IF h \in Live THEN Max({x \in Holders : Identity(x) = Identity(h)}) ELSE 0

Rows == <<[h \in Holders |-> HolderRow(h)], << <<InUse>> >>,
          [h \in Holders |-> <<LastUser(h), eager[h].value, eager[h].due>>]>>

\* The same rows recur, so they are printed as strings, which are parsed once.
PrintedNext ==
    /\ PrintT(ToString([state |-> ToString(Rows),
                        broken |-> {property \in Checked : ~Holds(property)},
                        pages |-> {<<m, Disturb(Inspect(mem, m), noise)>> :
                                      m \in {n \in Mappings : Present(n)}, noise \in EveryNoise}]))
    /\ Next
    /\ PrintT(ToString(<<last'.op, last'.by, ToString(Rows')>>))
=============================================================================
