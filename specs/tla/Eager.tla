-------------------------------- MODULE Eager -------------------------------
(* What memory means: fork copies everything at once and nothing is ever    *)
(* shared. The mechanism runs in lockstep with this and is judged by it.    *)
EXTENDS Layout

(* copy   which copy of the page a holder uses. A private mapping has its own,
          a reference keeps its mapping's, shared mappings use the file's.
          A copy goes by the number of the mapping or file that owns it.
   value  what it must read.
   due    the last value that the mechanism delivered to it from a write
          to its own copy. It tells a lost write from a leaked one.

   @typeAlias: view = { copy: Int, value: Int, due: Int }; *)
EagerTypes == TRUE

VARIABLE
    \* @type: Int -> $view;
    eager

\* @type: (Int, Int) => $view;
Using(copy, value) == [copy |-> copy, value |-> value, due |-> value]
Nothing == Using(0, 0)

Live == {h \in Holders : eager[h].copy # 0}
Identity(h) == eager[h].copy
IsShared(h) == Identity(h) \in Files

\* @type: (Str, Set(Int)) => (Int -> $view);
EagerStart(kind, mapped) ==
    [h \in Holders |->
        IF h \in Files THEN Using(h, 0)
        ELSE IF h \notin mapped THEN Nothing
        ELSE Using(IF kind = "shared" THEN FileAt(PageOf(h)) ELSE h, 0)]

EagerMap(m, kind) ==
    LET file == eager[FileAt(PageOf(m))] IN
    eager' = [eager EXCEPT ![m] =
                IF kind = "shared" THEN file
                ELSE Using(m, IF kind = "file" THEN file.value ELSE 0)]

EagerFork(parent, child) ==
    eager' = [h \in Holders |->
                IF h \notin MappingsOf(child) THEN eager[h]
                ELSE LET from == MappingAt(parent, PageOf(h)) IN
                     IF Identity(from) = 0 \/ IsShared(from) THEN eager[from]
                     ELSE [eager[from] EXCEPT !.copy = h]]

EagerTake(r, m) == eager' = [eager EXCEPT ![r] = eager[m]]

EagerRelease(r) == eager' = [eager EXCEPT ![r] = Nothing]

\* References keep the copy, under a number that no later mapping can have.
EagerUnmap(m) ==
    LET orphan == Min(Refs \ {Identity(r) : r \in Refs}) IN
    eager' = [h \in Holders |->
                IF h = m THEN Nothing
                ELSE IF Identity(h) = m THEN [eager[h] EXCEPT !.copy = orphan]
                ELSE eager[h]]

(* `reached` are the holders to which the mechanism delivered the write.    *)
(* POSIX lets a write to a file show through private mappings that still    *)
(* use the file's page; `followers` are those.                              *)
\* @type: (Int, Int, Set(Int), Set(Int)) => Bool;
EagerWrite(writer, value, reached, followers) ==
    eager' = [h \in Holders |->
                IF Identity(h) = Identity(writer) \/ (IsShared(writer) /\ h \in followers)
                THEN [eager[h] EXCEPT !.value = value, !.due = IF h \in reached THEN value ELSE @]
                ELSE eager[h]]
=============================================================================
