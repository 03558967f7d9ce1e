(** The theorem is not empty: RelCOP reaches the states that matter, and worse rules reach unsafe ones. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.RelCop cop.Accounting.

Section play.
  Context `{layout, design}.

  Definition quiet := Chance (λ _ _, Noise (λ _, false) (λ _, 0%Z)) (λ _ _, false).

  Definition play : list action → option state :=
    foldl (λ so_far a, (so_far ≫= step quiet a) ≫= step quiet Tabulate) (Some boot).

  Lemma play_reachable actions s : play actions = Some s → reachable s.
  Proof.
    revert s. induction actions as [|a actions IH] using rev_ind; [intros ? [= <-]; constructor|].
    unfold play. rewrite foldl_app. intros s (next & (before & ?%IH & ?)%bind_Some & ?)%bind_Some.
    by apply (reachable_step quiet Tabulate next); [apply (reachable_step quiet a before)|..].
  Qed.

  Lemma reached_by actions (goal : state → Prop) :
    from_option goal False (play actions) → ∃ s, reachable s ∧ goal s.
  Proof. destruct (play actions) as [s|] eqn:?; [|done]. eauto using play_reachable. Qed.
End play.

Definition reaches (rules : design) (goal : state → Prop) := ∃ s, @reachable (Layout 40 1 2) rules s ∧ goal s.
#[local] Instance forty_processes : layout := Layout 40 1 2.

Definition full_relcop := relcop (λ _, true).
Definition parent := At 0 0.
Definition child := At 1 0.
(** The page that the parent maps first. *)
Definition first_page := Pool 1 [] parent.

Ltac by_playing actions := apply (reached_by actions); vm_compute; repeat split.
Notation anonymous m := (Map [m] AnonMemory 0).

Theorem relcop_reaches_sharing : reaches full_relcop (λ s, sharers s first_page = 40).
Proof. by_playing (anonymous parent :: (Fork 0 <$> seq 1 39)). Qed.

Definition pin_for (writing : bool) := Request false writing false.

(** The child writes through its own copy, and the parent through its pin. *)
Theorem relcop_reaches_pinned_fork :
  reaches full_relcop (λ s, reads s <$> [Mapping parent; Ref 0; Mapping child] = [Some 1; Some 1; Some 2]).
Proof.
  by_playing [anonymous parent; Take parent 0 (pin_for true); Fork 0 1; Write (Ref 0) 1; Write (Mapping child) 2].
Qed.

(** The parent, who has moved on, cannot be seen through the pin that outlives the child's mapping. *)
Theorem relcop_reaches_orphaned_pin :
  reaches full_relcop (λ s, reads s <$> [Mapping parent; Ref 0; Mapping child] = [Some 2; Some 1; None]).
Proof.
  by_playing [anonymous parent; Write (Mapping parent) 1; Fork 0 1; Take child 0 (pin_for false); Unmap false child;
              WriteFault parent; Write (Mapping parent) 2].
Qed.

Theorem relcop_reaches_merging : reaches full_relcop (λ s, pages s first_page Ksm = true ∧ card (P s first_page) = 2).
Proof.
  by_playing [anonymous parent; anonymous child; MergePage parent Promote; MergePage child (Replace (Mapping parent))].
Qed.

(** The child's swap entry stays with the page that is being migrated under the parent. *)
Theorem relcop_reaches_swap_and_migration :
  reaches full_relcop (λ s, (λ m, kind <$> pte s m) <$> [parent; child] = [Some MigrationEntry; Some SwapEntry] ∧
                            card (P s first_page) = 2).
Proof. by_playing [anonymous parent; Fork 0 1; SwapOut child; StartMigration parent]. Qed.

(** A write to the file shows through a private mapping that has not been written. *)
Theorem relcop_reaches_file_write :
  reaches full_relcop (λ s, P s (FileFrame 0) ≠ [] ∧ reads s (Mapping parent) = Some 1).
Proof. by_playing [Map [parent] PrivateFile 0; Map [child] SharedFile 0; Write (Mapping child) 1]. done. Qed.

(** Once the child has gone, the parent writes to a page of a large folio, and needs no copy. *)
Theorem folio_accounting_reaches_reuse :
  let folio := At 0 <$> seq 0 8 in
  ∃ s, @reachable (Layout 2 8 0) folio_accounting s ∧
       frame_of s (Mapping parent) = Some (Pool 1 folio parent) ∧
         holds s (λ _ e, e Writable && negb (e Huge)) parent = true.
Proof.
  apply (@reached_by (Layout 2 8 0) _ [Map (At 0 <$> seq 0 8) HugeMemory 0; Fork 0 1; Unmap true child;
    SplitEntry parent;
                                       WriteFault parent]).
  by vm_compute.
Qed.

(** Trust the map count, and pin without unsharing. *)
Definition by_mapcount :=
  Design (λ r p, match r with
                 | reuse_on_write => (truth p # mapcount =? 1)%Z
                 | unshare_on_read_pin => false
                 | _ => relcop_answer r p
                 end) (within_the_paper (λ _, true)).

(** The vmsplice leak: the child's pin sees what the parent writes later. *)
Theorem mapcount_reuse_leaks : reaches by_mapcount (λ s, ¬ isolation s (Ref 0)).
Proof.
  by_playing [anonymous parent; Fork 0 1; Take child 0 (pin_for false); Unmap false child; WriteFault parent;
              Write (Mapping parent) 1].
  intros Hisolated. by discriminate Hisolated.
Qed.
