(** Page tables, pages and references (Memory.tla), and the eager copy that judges them (Eager.tla).

    Frames are never used twice, so none has to be freed, and a swap slot goes by the name of its frame.
    Every entry leads straight to a frame: an absent one to the page that a load would bring. *)
From stdpp Require Export list sets.
From Cowcheck Require Import Options.

Class layout := Layout { num_procs : nat; num_pages : nat; num_refs : nat }.

Record mapping := At { proc_of : nat; page_of : nat }.
Inductive holder := Mapping (m : mapping) | Ref (r : nat) | File (a : nat).

(** An anonymous frame is named for when and where it was made. [extent] has the makers of its large folio. *)
Inductive frame := Pool (born : nat) (extent : list mapping) (maker : mapping) | FileFrame (a : nat) | ZeroFrame.

Inductive entry_kind := Absent | Present | SwapEntry | MigrationEntry.

Inductive entry_bit :=
  (* Of the entry. A swap or migration entry [Remembers] that its page was exclusive. *)
  | Writable | Remembers | Huge | Dirty | Marked | SoftClean
  (* Of its mapping. *)
  | Hugetlb | MayWrite | Tracked | SoftTracked
  (* What the program has done, which no rule sees: asked for the right to write, called MADV_FREE, and written
     the page since its soft-dirty bits were cleared. *)
  | Permitted | Lazy | Recorded.

Inductive page_flag := Exclusive | Ksm | WasKsm | Slot | OnDisk | PageDirty | Lazyfree | Large | HugetlbPage.

Record entry := Entry { kind : entry_kind; target : frame; backing : frame; is_shared : bool; bit :> entry_bit → bool }.
Record page := Page { data : nat; on_disk : nat; flag :> page_flag → bool }.

(** [waived]: the design lets it go stale. [written]: its holder will mark the page dirty on letting go. *)
Record reference := Reference { held : frame; is_pin : bool; writes : bool; waived : bool; written : bool }.

(** Which copy of a page a holder would use if fork copied everything at once. A private mapping has its own,
    a reference keeps its mapping's, and shared mappings use the file's. *)
Inductive identity := Nobody | Private (since : nat) (first : mapping) | OfFile (a : nat).

(** [value] is what the holder must read. [due] is the last value that the mechanism delivered to it from
    a write to its own copy, which tells a lost write from a leaked one. *)
Record view := View { copy : identity; value : nat; due : nat }.

Record state := State {
  pte : mapping → option entry; pages : frame → page; ref : nat → option reference;
  eager : holder → view; now : nat }.

#[export] Instance mapping_eq_dec : EqDecision mapping. Proof. solve_decision. Defined.
#[export] Instance holder_eq_dec : EqDecision holder. Proof. solve_decision. Defined.
#[export] Instance frame_eq_dec : EqDecision frame. Proof. solve_decision. Defined.
#[export] Instance identity_eq_dec : EqDecision identity. Proof. solve_decision. Defined.
Scheme Boolean Equality for entry_bit.
Scheme Boolean Equality for page_flag.

Notation "x == y" := (bool_decide (x = y)) (at level 38, no associativity).
Notation "a ==> b" := (implb a b) (at level 55, right associativity).

Definition is_anon f := match f with Pool _ _ _ => true | _ => false end.
Definition is_file f := match f with FileFrame _ => true | _ => false end.
Definition of_file i := match i with OfFile _ => true | _ => false end.
Definition is_absent k := match k with Absent => true | _ => false end.
Definition is_present k := match k with Present => true | _ => false end.
Definition is_swap k := match k with SwapEntry => true | _ => false end.
Definition is_migration k := match k with MigrationEntry => true | _ => false end.

Definition set_bit b v (e : entry) :=
  Entry (kind e) (target e) (backing e) (is_shared e) (λ x, if entry_bit_beq x b then v else e x).
Definition set_flag b v (p : page) := Page (data p) (on_disk p) (λ x, if page_flag_beq x b then v else p x).
Notation "e ⟨ b := v ⟩" := (set_bit b v e) (at level 8, left associativity, format "e ⟨ b  :=  v ⟩").
Notation "p ⟪ b := v ⟫" := (set_flag b v p) (at level 8, left associativity, format "p ⟪ b  :=  v ⟫").

Definition with_kind k (e : entry) := Entry k (target e) (backing e) (is_shared e) e.
Definition with_target f (e : entry) := Entry (kind e) f (backing e) (is_shared e) e.
Definition plain_page v := Page v 0 (λ _, false).
Definition view_of i v := View i v v.
Definition nothing := view_of Nobody 0.

(** What a monitor reads as "not written", so that a store must fault to set the bit. *)
Definition is_soft_clean (e : entry) := e SoftClean && e SoftTracked.

(** Only anonymous pages have flags. *)
Definition has s f b := is_anon f && pages s f b.

Definition folio_of s f : frame + nat * list mapping :=
  match f with Pool born extent _ => if pages s f Large then inr (born, extent) else inl f | _ => inl f end.
Definition same_folio s f f' := folio_of s f == folio_of s f'.
Definition is_folio (extent : list mapping) := match extent with _ :: _ :: _ => true | _ => false end.
Definition extent_of f := match f with Pool _ extent _ => extent | _ => [] end.

Definition frame_of s h : option frame :=
  match h with
  | Mapping m => target <$> pte s m
  | Ref r => held <$> ref s r
  | File a => Some (FileFrame a)
  end.

Definition is_waived s h := match h with Ref r => from_option waived false (ref s r) | _ => false end.

(** Nothing is mapped. [Map] steps lead from here to each initial state of Cow.tla. *)
Definition boot :=
  State (λ _, None) (λ _, plain_page 0) (λ _, None)
        (λ h, match h with File a => view_of (OfFile a) 0 | _ => nothing end) 1.

(** Some of the entries. *)
Definition selection := mapping → entry → bool.
Definition holds s (some : selection) m := from_option (some m) false (pte s m).
Definition only m : selection := λ n _, n == m.
Definition with_bit b : selection := λ _ e, e b.

(** The entries that change together with [e]: all of a huge entry, or [e] alone. *)
Definition span s m (e : entry) : selection := λ n e',
  if e Huge
  then (proc_of n == proc_of m) && e' Huge && eqb (is_present (kind e')) (is_present (kind e))
       && same_folio s (target e) (target e')
  else n == m.

(** The process's present entries for a large folio, or [e] alone. *)
Definition kin s m (e : entry) : selection := λ n e',
  if has s (target e) Large
  then (proc_of n == proc_of m) && is_present (kind e') && same_folio s (target e) (target e') else n == m.

Section layout.
  Context `{layout}.

  Definition mappings := p ← seq 0 num_procs; At p <$> seq 0 num_pages.
  Definition refs := seq 0 num_refs.

  Definition such s some := List.filter (holds s some) mappings.
  Definition any s some := existsb (holds s some) mappings.
  Definition all s (some test : selection) := negb (any s (λ m e, some m e && negb (test m e))).
  Definition any_in_folio s f (test : entry → bool) := any s (λ _ e, same_folio s f (target e) && test e).

  Definition count_refs (table : nat → option reference) (test : nat → reference → bool) : Z :=
    Z.of_nat (length (List.filter (λ r, from_option (test r) false (table r)) refs)).
  Definition any_ref table f (test : reference → bool) := (count_refs table (λ _ x, (held x == f) && test x) >? 0)%Z.

  (** Whether [f] has a pin, and whether it is lent out for writing by a plain reference. *)
  Definition is_pinned s f := any_ref (ref s) f is_pin.
  Definition is_lent s f := any_ref (ref s) f (λ x, negb (is_pin x) && writes x).

  (** Nobody holds [f] but [m] and the references taken from it. *)
  Definition is_alone s m f :=
    forallb (λ h, (frame_of s h == Some f) ==> (copy (eager s h) == copy (eager s (Mapping m))))
            ((Mapping <$> mappings) ++ (Ref <$> refs)).
End layout.
