(** Under rules that meet the obligations, an amendment keeps the invariant, at any site and in any state. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Blocks.

Section rewrites.
  Context `{layout, design, commitments} `{!obliging c}.

  (** Where no property depends on it, an entry may lose a bit. It gains none but a mark. *)
  Definition is_harmless b (has : bool) :=
    match b with
    | dirty_bit => negb (has || on with_swap || on with_lazyfree || has_folios)
    | mark_bit => if has then on with_tracking else negb guards_tracking
    | soft_dirty_bit => negb (has || guards_tracking && on with_tracking)
    | exclusive_bit => negb (has || by_flag)
    | write_bit => negb has
    end.

  Lemma overruled_harmless place why s m e b has :
    invariant s → pte s m = Some e → overruled place why s m e b has ==> is_harmless b has = true.
  Proof.
    intros Hs Hm. unfold overruled, ask. pose proof (inspect_possible s Hs m e Hm) as Hpossible.
    assert (∀ r, forallb (λ o, is_met (inspect s m e) o (noise_at r m) (noise_at r m) why) (guarding r) = true) as Hmet.
    { intros r. apply forallb_forall. intros o _. by apply obliged. }
    revert Hpossible Hmet. generalize (inspect s m e). intros t Hpossible Hmet.
    assert (possible_flags t = true) as Hflags by (unfold possible in Hpossible; sat). clear Hpossible.
    destruct place, b; cbn [rewriter_at default carries is_harmless id]; try done;
      lazymatch goal with |- context [answer ?r] => specialize (Hmet r) end;
      cbv beta iota zeta delta [guarding forallb is_met possible_flags has_empty_entries] in *; sat.
  Qed.

  Lemma amend_by_ok (is_to : mapping → amendments) s :
    (∀ n b has, is_to n b has ==> is_harmless b has = true) → invariant s → invariant (amend_by is_to s).
  Proof.
    intros Hharmless Hs. unfold amend_by. cbv zeta.
    Ltac by_harmless Hharmless :=
      let n := fresh in let en := fresh in let w := fresh in let ew := fresh in
      open_change n en w ew; unfold amended;
      repeat match goal with
      | |- context [?is_to ?n ?b ?has] => learn (Hharmless n b has)
      | _ : context [?is_to ?n ?b ?has] |- _ => learn (Hharmless n b has)
      end;
      clear Hharmless; cbn [is_harmless] in *; close_change.
    set (entries := change_entries _ _ s). assert (invariant entries) by (unfold entries; by_harmless Hharmless).
    clearbody entries. clear Hs. set (lowered := change_pages _ _ entries).
    assert (invariant lowered) by (unfold lowered; by_harmless Hharmless).
    clearbody lowered. set (raised := change_pages _ _ lowered).
    assert (invariant raised) by (unfold raised; by_harmless Hharmless).
    clearbody raised. by_harmless Hharmless.
  Qed.

  Lemma amend_ok place why seen from s : invariant seen → invariant s → invariant (amend_as place why seen from s).
  Proof.
    intros Hseen. unfold amend_as. cbv zeta. destruct (any _ _); [|done]. apply amend_by_ok.
    intros n b has. apply implb_intro. intros (m & e & Hm & Hsays)%(any_spec _ Hseen).
    pose proof (overruled_harmless place (why m e) seen m e b has Hseen Hm). sat.
  Qed.

  Lemma split_entries_ok some s : invariant s → invariant (split_entries some s).
  Proof. intros. unfold split_entries. by_change. Qed.

  Lemma split_span_ok m e s : invariant s → invariant (split_span m e s).
  Proof. intros. by apply amend_ok, split_entries_ok. Qed.

  Lemma after_split_ok m next s s' :
    invariant s → (∀ s e, invariant s → pte s m = Some e → next e s = Some s' → invariant s') →
    after_split m next s = Some s' → invariant s'.
  Proof.
    unfold after_split. intros ? Hnext Hdone. inv_guards. eapply Hnext; [by apply split_span_ok | eassumption..].
  Qed.

  Lemma on_entry_ok whole m next s s' :
    invariant s → (∀ s range, invariant s → next range s = Some s' → invariant s') →
    on_entry whole m next s = Some s' → invariant s'.
  Proof. intros Hs Hnext. destruct whole; cbn [on_entry]; [intros; inv_guards; eauto | apply after_split_ok; eauto]. Qed.
End rewrites.
