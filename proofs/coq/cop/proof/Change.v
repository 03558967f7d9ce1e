(** When a change of flags keeps the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Holders.

Definition restyled (e new : entry) := Entry (kind new) (target e) (backing e) (is_shared e) new.

Section change.
  Context `{layout, design, commitments}.
  Context (some : selection) (on_entry : mapping → entry → entry) (on_page : (selection → bool) → page → page) (s :
    state).
  Notation s' := (change some on_entry on_page s).

  Definition had_on f (test : selection) := any s (λ m e, some m e && (target e == f) && test m e).

  Lemma changed_entry m e : pte s m = Some e → pte s' m = Some (if some m e then restyled e (on_entry m e) else e).
  Proof. simpl. by intros ->. Qed.

  Lemma entry_before m e' :
    pte s' m = Some e' → ∃ e, pte s m = Some e ∧ e' = if some m e then restyled e (on_entry m e) else e.
  Proof. simpl. rewrite fmap_Some. done. Qed.

  Lemma change_keeps_frames h : frame_of s' h = frame_of s h.
  Proof. destruct h as [m| |]; try done. simpl. destruct (pte s m); simpl; by try case_match. Qed.

  Lemma change_keeps_alone m f : is_alone s' m f = is_alone s m f.
  Proof.
    unfold is_alone. induction (_ ++ _) as [|h l IH]; [done|]. cbn [forallb]. by rewrite IH, change_keeps_frames.
  Qed.

  Context (Hs : invariant s).

  Lemma had_spec f test :
    had_on f test = true ↔ ∃ m e, pte s m = Some e ∧ some m e = true ∧ target e = f ∧ test m e = true.
  Proof.
    unfold had_on. rewrite (any_spec _ Hs). do 2 setoid_rewrite andb_true_iff. setoid_rewrite bool_decide_eq_true.
    naive_solver.
  Qed.

  Lemma had_at m e test : pte s m = Some e → some m e = true → test m e ==> had_on (target e) test = true.
  Proof. intros. apply implb_intro. rewrite had_spec. eauto 7. Qed.

  Lemma changed_page m e :
    pte s m = Some e → some m e = true → pages s' (target e) = on_page (had_on (target e)) (pages s (target e)).
  Proof.
    intros Hm Hsome. pose proof (had_at m e (λ _ _, true) Hm Hsome) as Hhad. simpl in *. unfold had_on in Hhad.
    by rewrite Hhad.
  Qed.

  Lemma page_cases f : pages s' f = pages s f ∧ had_on f (λ _ _, true) = false ∨ ∃ m e, pte s m = Some e ∧
    some m e = true ∧ target e = f.
  Proof.
    destruct (had_on f (λ _ _, true)) eqn:Hhad; [right; apply had_spec in Hhad; naive_solver|].
    left. simpl. unfold had_on in Hhad. by rewrite Hhad.
  Qed.

  (** Only the owner of a page remembers that it was exclusive. *)
  Lemma had_remembers m e :
    pte s m = Some e → is_anon (target e) && had_on (target e) (with_bit Remembers) ==> some m e && e Remembers = true.
  Proof.
    intros Hm. apply implb_intro. intros [Hanon (n & e' & Hn & ? & Hsame & Hremembers)%had_spec]%andb_true_iff.
    assert (m = n) as -> by (apply (alone_unique _ Hs n e' m e); try done; by_formulas).
    inv_guards. by apply andb_true_iff.
  Qed.

  Lemma calm_if_kinds_stay :
    (∀ m e, kind (on_entry m e) = kind e ∨ kind (on_entry m e) = SwapEntry) → calm s'.
  Proof.
    intros Hkinds m ? n ? (e & Hm & ->)%entry_before (e' & Hn & ->)%entry_before.
    pose proof (is_calm _ Hs m e n e' Hm Hn) as Hcalm. revert Hcalm.
    destruct (some m e), (some n e'); simpl; destruct (Hkinds m e) as [Hk|Hk], (Hkinds n e') as [Hk'|Hk'];
      rewrite ?Hk, ?Hk'; simpl; rewrite ?andb_false_r; auto.
  Qed.

  Lemma change_ok :
    calm s' →
    (∀ m e had, pte s m = Some e → some m e = true → (∀ test, test m e ==> had test = true) →
       is_anon (target e) && had (with_bit Remembers) ==> e Remembers = true →
       let p := pages s (target e) in
       data (on_page had p) = data p ∧
       (on_page had p Large ==> p Large) && fits s m (restyled e (on_entry m e)) (on_page had p) = true) →
    (∀ m e w ew had, pte s m = Some e → some m e = false → pte s w = Some ew → some w ew = true → target ew = target e →
       is_anon (target e) && negb (is_alone s m (target e) || is_alone s w (target e)
         || had (with_bit Remembers)) = true →
       is_migration (kind e) && is_present (kind ew) = false → (∀ test, test w ew ==> had test = true) →
       fits s m e (on_page had (pages s (target e))) = true) →
    invariant s'.
  Proof.
    intros Hcalm Hchanged Hbystander.
    assert (∀ m e, pte s m = Some e → some m e = true →
              let p := pages s (target e) in let p' := pages s' (target e) in
              data p' = data p ∧ (p' Large ==> p Large) && fits s m (restyled e (on_entry m e)) p' = true) as Hnew.
    { intros m e Hm Hsome. rewrite (changed_page m e) by done. apply Hchanged; eauto using had_at.
      pose proof (had_remembers m e Hm). sat. }
    assert (∀ f, data (pages s' f) = data (pages s f) ∧ has s' f Large ==> has s f Large = true) as Hpages.
    { intros f. unfold has. destruct (page_cases f) as [[-> _] | (m & e & Hm & Hsome & <-)]; [split; [done | sat]|].
      destruct (Hnew m e Hm Hsome). split; [done | sat]. }
    split; [| |done|].
    - intros m ? (e & Hm & ->)%entry_before. unfold fits. rewrite change_keeps_alone.
      destruct (some m e) eqn:Hsome; [by destruct (Hnew m e Hm Hsome) as [_ [_ ?]%andb_true_iff]|].
      change (fits s m e (pages s' (target e)) = true).
      destruct (page_cases (target e)) as [[-> _] | (w & ew & Hw & Hwsome & Hsame)]; [by apply Hs|].
      destruct (is_anon (target e)) eqn:Hanon; [|clear Hnew; by_formulas].
      rewrite <-Hsame, (changed_page w ew), Hsame by done.
      apply (Hbystander m e w ew); try done; [|by apply (is_calm _ Hs m e w) | rewrite <-Hsame; eauto using had_at].
      pose proof (had_remembers m e Hm).
      assert (is_alone s m (target e) = false).
      { apply not_true_is_false. intros ?. assert (w = m) as -> by by apply (alone_unique _ Hs m e w ew). congruence. }
      assert (is_alone s w (target e) = false); [|sat].
      apply not_true_is_false. intros ?. assert (m = w) as -> by (apply (alone_unique _ Hs w ew m e); congruence).
      congruence.
    - intros r x Hx. pose proof (references_fit _ Hs r x Hx) as Hold.
      destruct (page_cases (held x)) as [[-> _] | (m & e & Hm & Hsome & Hsame)]; [done|].
      assert (binds x ==> is_bound s (held x) = true) by (apply implb_intro; rewrite (bound_spec _ Hs); eauto).
      destruct (Hnew m e Hm Hsome) as [_ ?]. unfold sound_reference, restyled in *. rewrite <-Hsame in *. expand. sat.
    - pose proof (is_faithful _ Hs) as Hold. split; try setoid_rewrite change_keeps_frames; try apply Hold.
      + rewrite (proj1 (Hpages _)). apply Hold.
      + intros h f []%(faithful_live _ Hold). split; try done. by rewrite (proj1 (Hpages _)).
      + intros m ? (e & Hm & ->)%entry_before. case_match; by apply (faithful_shared _ Hold m e).
      + intros m ? n (e & Hm & ->)%entry_before. case_match; by apply (faithful_distinct _ Hold m e).
      + intros m n f Hm Hn ?. apply (faithful_once _ Hold m n f Hm Hn). destruct (Hpages f). sat.
  Qed.
End change.

#[export] Hint Unfold restyled : formulas.

Ltac use_had :=
  try match goal with Hhad : ∀ test, _ ==> ?had test = true |- _ =>
    repeat match goal with |- context [had ?test] => learn (Hhad test) end; clear Hhad
  end.

(** Leaves two goals: about an entry [en] at [n] that changes, and about one that stays while [w] changes its page. *)
Ltac open_change n en w ew :=
  unfold change_entries, change_pages; apply change_ok;
  [ done
  | try (apply calm_if_kinds_stay; [done | by auto])
  | intros n en ? ? ? ? ?; cbv zeta; try (split; [reflexivity|])
  | intros n en w ew ? ? ? ? ? ? ? ? ? ].

Ltac close_change := recall; expand; use_had; expand; sat.

Ltac by_change := let n := fresh in let en := fresh in let w := fresh in let ew := fresh in
  open_change n en w ew; inv_guards; close_change.
