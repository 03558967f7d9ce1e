------------------------------- MODULE Precopy -------------------------------
(* The precopy of "Copy-on-Write (COW) Optimization Study", section 5. Two  *)
(* pages that differ are shared with a child. A write fault on the first    *)
(* copies it, and then makes a copy for the second. The paper's listing     *)
(* takes that from the first page again, and neither maps nor frees it.     *)
(* A thread stores to the second page, and its fault and store are one      *)
(* step. Memory is sequentially consistent.                                 *)
EXTENDS Race

CONSTANTS
    CopyNextPage,   \* the extra copy is of the page that the second PTE maps
    MapCopy,        \* it is mapped, or else freed
    RecheckPte      \* it is freed if that PTE has changed meanwhile
ASSUME {CopyNextPage, MapCopy, RecheckPte} \subseteq BOOLEAN

Pages == {"first", "second"}

\* The child keeps the frames `first` and `second`. `stored` is what each page should hold.
Init ==
    Start([fault |-> "copy", thread |-> "store"],
          [pte |-> [first |-> "first", second |-> "second"], stored |-> [first |-> 1, second |-> 2],
           data |-> [first |-> 1, second |-> 2, copy |-> 0, extra |-> 0, own |-> 0], allocated |-> FALSE])

Shared(page) == mem.pte[page] = page

Writing(page, frame, value) ==
    [pte |-> [mem.pte EXCEPT ![page] = frame], data |-> [mem.data EXCEPT ![frame] = value],
     stored |-> [mem.stored EXCEPT ![page] = value]]

-----------------------------------------------------------------------------
Copy == At("fault", "copy") /\ Step("fault", "precopy", "copies the first page", Writing("first", "copy", 1))

Precopy ==
    /\ At("fault", "precopy")
    /\ LET From(frame) == [data |-> [mem.data EXCEPT !.extra = mem.data[frame]], allocated |-> TRUE]
       IN IF ~Shared("second") THEN Step("fault", "done", "finds the second page private", Nothing)
          ELSE IF CopyNextPage THEN Step("fault", "map", "copies the second page", From("second"))
          ELSE Step("fault", "map", "copies the first page again", From("first"))

Map ==
    /\ At("fault", "map")
    /\ IF ~MapCopy THEN Step("fault", "done", "forgets the extra copy", Nothing)
       ELSE IF RecheckPte /\ ~Shared("second")
       THEN Step("fault", "done", "frees the extra copy", [allocated |-> FALSE])
       ELSE Step("fault", "done", "maps the extra copy as the second page",
                 [pte |-> [mem.pte EXCEPT !.second = "extra"]])

Store ==
    /\ At("thread", "store")
    /\ Step("thread", "done", "stores 3 to the second page",
            Writing("second", IF Shared("second") THEN "own" ELSE mem.pte.second, 3))

-----------------------------------------------------------------------------
Next == Copy \/ Precopy \/ Map \/ Store
Spec == Init /\ [][Next]_vars /\ \A cpu \in {"fault", "thread"} : WF_vars(Next /\ By(cpu))

Coherence == \A page \in Pages : mem.data[mem.pte[page]] = mem.stored[page]
NoLeak == At("fault", "done") /\ mem.allocated => mem.pte.second = "extra"
=============================================================================
