(** The decisions that a design makes, and what it may look at to make them: Rules.tla. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Memory.
Local Open Scope Z_scope.

Inductive rule :=
  | reuse_on_write | reuse_on_swapin | unshare_on_read_pin | break_cow_on_read | share_on_fork
  | merge_on_ksm | unmap_on_swap | unmap_on_migrate | writable_on_mprotect | precopy_next | may_go_stale
  | free_slot_on_swapin | copy_on_swapin.

(** The features and the options. *)
Inductive switch :=
  | with_pins | with_mprotect | with_merging | with_swap | with_migration | with_zero | with_file
  | transient_refs | lock_contention | false_pins
  | swap_keeps_exclusive | writable_on_read_swapin | precopy_installs.

(** The truth about the page under a present entry. *)
Record facts := Facts {
  exclusive : bool; anon : bool; ksm : bool; in_swapcache : bool; pte_writable : bool; one_mm : bool;
  mapcount : Z; swapcount : Z; pins : Z }.

(** Noise comes and goes between steps, so it is chosen afresh each time that a rule is asked. *)
Record noise := Noise { transient : Z; contended : bool; false_pin : bool; clean : bool }.
Definition quiet := Noise 0 false false false.

Record sight := Sight { truth :> facts; heard :> noise; write_fault : bool; write : bool; longterm : bool }.

Definition refcount (p : sight) := mapcount p + Z.b2z (in_swapcache p) + 1024 * pins p + transient p.
Definition maybe_pinned (p : sight) := (pins p >? 0) || false_pin p || (transient p >=? 1024).

(** A rule is any function at all. One from a design file reads neither [pins] nor the noise directly. *)
Class design := Design { answer : rule → sight → bool; on : switch → bool }.

Definition allowed `{design} (n : noise) :=
  (transient n >=? 0)
  && ((transient n >? 0) ==> on transient_refs)
  && (contended n ==> on lock_contention)
  && (false_pin n ==> on false_pins).

Definition inspect `{layout} (k : memory) (m : mapping) (e : entry) : facts :=
  let p := pages k (target e) in
  let maps := entries_on k (target e) (of_kind Present) in
  let swaps := entries_on k (target e) (of_kind SwapEntry) in
  {| exclusive := is_exclusive p;
     anon := is_anon (target e);
     ksm := is_ksm p;
     in_swapcache := negb (slot p == NoSlot);
     pte_writable := writable e;
     one_mm := forallb (λ n, proc_of n == proc_of m) maps;
     mapcount := Z.of_nat (length maps);
     swapcount := if slot p == NoSlot then 0 else Z.of_nat (length swaps);
     pins := Z.of_nat (length (refs_on k (target e))) |}.

(** At swap-in, [exclusive] is the entry's bit. *)
Definition showing_exclusive b t :=
  Facts b (anon t) (ksm t) (in_swapcache t) (pte_writable t) (one_mm t) (mapcount t) (swapcount t) (pins t).
