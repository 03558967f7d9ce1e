(** Page tables, frames and pins: Memory.tla and Changes.tla, for the features of relcop.

    Here a swap slot goes by the name of the frame that was written to it, so every kind of entry leads
    straight to a frame. There are no dirty bits: a slot always has what its page had. *)
From stdpp Require Export list sets.
From Cowcheck Require Import Options.

Class layout := Layout { num_procs : nat; num_pages : nat; num_refs : nat }.

Record mapping := At { proc_of : nat; page_of : nat }.
Inductive holder := Mapping (m : mapping) | Ref (r : nat) | File (a : nat).
Inductive frame := Pool (n : nat) | FileFrame (a : nat) | ZeroFrame.

Inductive entry_kind := Present | SwapEntry | MigrationEntry.
Inductive swap_slot := NoSlot | Cached | OnDisk.

#[export] Instance mapping_eq_dec : EqDecision mapping. Proof. solve_decision. Defined.
#[export] Instance holder_eq_dec : EqDecision holder. Proof. solve_decision. Defined.
#[export] Instance frame_eq_dec : EqDecision frame. Proof. solve_decision. Defined.
#[export] Instance entry_kind_eq_dec : EqDecision entry_kind. Proof. solve_decision. Defined.
#[export] Instance swap_slot_eq_dec : EqDecision swap_slot. Proof. solve_decision. Defined.

(** [was_exclusive] is what a swap or migration entry remembers of the page's flag. *)
Record entry := Entry {
  kind : entry_kind; target : frame; writable : bool; was_exclusive : bool; shared : bool }.
Record page := Page { in_use : bool; is_ksm : bool; data : nat; is_exclusive : bool; slot : swap_slot }.
(** [waived]: the design lets this pin go stale. *)
Record pin := Pin { pinned : frame; pin_writes : bool; waived : bool }.

Record memory := Memory { pte : mapping → option entry; pages : frame → page; ref : nat → option pin }.

Notation "x == y" := (bool_decide (x = y)) (at level 38, no associativity).
Notation "a ==> b" := (implb a b) (at level 55, right associativity).

Definition is_anon (f : frame) := match f with Pool _ => true | _ => false end.
Definition is_file (f : frame) := match f with FileFrame _ => true | _ => false end.

Definition pte_to f w := Entry Present f w false false.
Definition free_page := Page false false 0 false NoSlot.
Definition new_page v := Page true false v true NoSlot.

Definition with_writable w e := Entry (kind e) (target e) w (was_exclusive e) (shared e).
Definition with_target f e := Entry (kind e) f (writable e) (was_exclusive e) (shared e).
Definition with_ksm b p := Page (in_use p) b (data p) (is_exclusive p) (slot p).
Definition with_data v p := Page (in_use p) (is_ksm p) v (is_exclusive p) (slot p).
Definition with_exclusive b p := Page (in_use p) (is_ksm p) (data p) b (slot p).
Definition with_slot s p := Page (in_use p) (is_ksm p) (data p) (is_exclusive p) s.

Definition update `{EqDecision A} {B} (x : A) (y : B) (f : A → B) := λ z, if decide (z = x) then y else f z.

Definition set_pte m e k := Memory (update m e (pte k)) (pages k) (ref k).
Definition set_page f p k := Memory (pte k) (update f p (pages k)) (ref k).
Definition set_ref r x k := Memory (pte k) (pages k) (update r x (ref k)).
Definition alter_page f (change : page → page) k := set_page f (change (pages k f)) k.
Definition alter_entries_on f (change : entry → entry) k :=
  Memory (λ m, (λ e, if decide (target e = f) then change e else e) <$> pte k m) (pages k) (ref k).

Definition frame_of k h : option frame :=
  match h with
  | Mapping m => target <$> pte k m
  | Ref r => pinned <$> ref k r
  | File a => Some (FileFrame a)
  end.

Definition is_waived k h := match h with Ref r => from_option waived false (ref k r) | _ => false end.

Section layout.
  Context `{layout}.

  Definition all_pages := seq 0 num_pages.
  Definition mappings := p ← seq 0 num_procs; At p <$> all_pages.
  Definition refs := seq 0 num_refs.

  (** The mappings whose entry leads to [f] and passes the test; likewise the pins. *)
  Definition entries_on k f (test : entry → bool) : list mapping :=
    List.filter (λ m, from_option (λ e, (target e == f) && test e) false (pte k m)) mappings.
  Definition refs_on k f : list nat := List.filter (λ r, frame_of k (Ref r) == Some f) refs.

  Definition no_entry k f (test : entry → bool) := entries_on k f test == [].
  Definition no_ref k f := refs_on k f == [].
  Definition of_kind wanted e := kind e == wanted.

  (** Migration holds the page lock from start to finish. *)
  Definition not_migrating k f := no_entry k f (of_kind MigrationEntry).

  (** A holder has left [f]. The last entry takes the swap slot with it, the last holder the frame. *)
  Definition put f k :=
    if is_anon f && no_entry k f (λ _, true)
    then if no_ref k f then set_page f free_page k else alter_page f (with_slot NoSlot) k
    else k.

  (** folio_free_swap *)
  Definition try_free_slot f k :=
    if no_entry k f (of_kind SwapEntry) then alter_page f (with_slot NoSlot) k else k.
End layout.
