(** Under rules that meet the obligations, the operations of Device.v keep the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Folios cop.proof.Protection.

Section device.
  Context `{layout, design, commitments} `{!obliging c}.

  Lemma put_away_ok f s s' : invariant s → put_away f s = Some s' → invariant s'.
  Proof.
    unfold put_away. intros Hs ?. inv_guards. assert (invariant (unmap_to_migrate f s)) as Hunmapped.
    { apply unmap_to_migrate_ok; [done | unfold has_migration; sat |]. intros n en ? ?. recall. sat. }
    clear Hs. set (unmapped := unmap_to_migrate f s) in *. clearbody unmapped. by_change.
  Qed.

  Lemma send_ok m s s' : invariant s → send m s = Some s' → invariant s'.
  Proof.
    unfold send. intros Hs Hsent. inv_guards. apply fmap_Some in Hsent as (? & ? & ->).
    by eapply try_free_slot_ok, amend_ok, put_away_ok.
  Qed.

  Lemma insert_page_ok whole m s s' : invariant s → insert_page whole m s = Some s' → invariant s'.
  Proof.
    intros Hs. apply on_entry_ok; [done|]. clear s Hs. intros s range Hs Hdone. cbv zeta in Hdone.
    set (extent := if whole then _ else _) in *. destruct (_ && _) eqn:Hguard; [|done].
    destruct (pte _ m); [|done]. apply fmap_Some in Hdone as (? & Hdone & ->).
    apply amend_ok; [done|]. revert Hdone. apply put_away_ok, copy_out_ok; [done|]. intros n en Hn Hrange.
    assert (whole && is_folio extent ==> is_part (Pool (now s) extent n) = true).
    { destruct whole; [|done]. apply part_of_range, (such_spec _ Hs). eauto. }
    pose proof (blank_frame s Hs (target en)). clearbody extent. unfold inserted. close_with ltac:(oblige insert_only_storable writable_on_insert).
  Qed.

  Lemma recall_page_ok m s s' : invariant s → recall_page m s = Some s' → invariant s'.
  Proof.
    unfold recall_page. intros Hs. destruct (pte s m); [|done]. destruct (_ && _); [|done].
    apply finish_migration_ok. case_match; auto using shatter_ok.
  Qed.

  Lemma cede_ok m s s' : invariant s → cede m s = Some s' → invariant s'.
  Proof. intros Hs. apply after_split_ok; [done|]. clear s Hs. intros. inv_guards. apply amend_ok; [done | by_change]. Qed.

  Lemma retake_ok m s s' : invariant s → retake m s = Some s' → invariant s'.
  Proof.
    unfold retake. intros. inv_guards. apply upgrade_ok; [by apply amend_ok | | done].
    intros ? ? ? ? ?. oblige restore_only_owned writable_on_restore. compute_bits. sat.
  Qed.
End device.
