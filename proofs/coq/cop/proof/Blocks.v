(** The changes that are safe whatever the rules say, and how a proof uses an obligation. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Change cop.proof.Rewire cop.proof.References cop.proof.Counts.

Class obliging `{design, commitments} (c : chance) : Prop := { meets : meets_obligations; noise_allowed : is_allowed c }.

Lemma obliged `{layout, design, commitments} `{!obliging c} o r r' why s m e :
  invariant s → pte s m = Some e → is_met (inspect s m e) o (noise_at r' m) (noise_at r m) why = true.
Proof. intros Hs Hm. apply meets. by rewrite (inspect_possible s Hs m e Hm), !noise_allowed. Qed.

#[export] Hint Unfold unshared owned bound untracked_now storable : formulas.

Ltac add_obligation met :=
  let Hmet := fresh "Hmet" in pose proof met as Hmet; cbv beta iota zeta delta [is_met] in Hmet.

(** Adds what obligation [o] requires wherever the rule [r] is asked. [r'] is the rule that was asked before it. *)
Ltac oblige_after o r r' :=
  unfold ask in *;
  repeat match goal with
  | Hs : invariant ?s, Hm : pte ?s ?m = Some ?e |- _ =>
      let add why := learn (obliged o r r' why s m e Hs Hm) in
      match goal with
      | _ : context [answer r (Situation (inspect s m e) _ ?why)] |- _ => add why
      | |- context [answer r (Situation (inspect s m e) _ ?why)] => add why
      end
  end;
  cbv beta iota zeta delta [is_met] in *.

Ltac oblige o r := oblige_after o r r.

(** Like [close_change], with the obligations that [ask_for] adds. *)
Ltac close_with ask_for := recall; expand; use_had; ask_for; expand; sat.

Section blocks.
  Context `{layout, design, commitments, chance}.

  Lemma try_free_slot_ok f s : invariant s → invariant (try_free_slot f s).
  Proof. intros. unfold try_free_slot. case_match; [done | by_change]. Qed.

  Lemma dirty_pages_ok some s : invariant s → invariant (change_pages some (λ p, p⟪PageDirty := true⟫) s).
  Proof. intros. by_change. Qed.

  Lemma smudge_ok s : invariant s → invariant (smudge s).
  Proof.
    intros. unfold smudge. cbv zeta. set (soiled := change_pages (λ m _, coin PageSoiled m) _ _).
    assert (invariant soiled) by (apply dirty_pages_ok; by_change). clearbody soiled. by_change.
  Qed.

  Lemma untracked_ok some s : invariant s → invariant (change_entries some (λ _, untracked) s).
  Proof. intros. by_change. Qed.

  Lemma change_pages_keeps_entries some on_page s m : pte (change_pages some on_page s) m = pte s m.
  Proof. simpl. destruct (pte s m) as [[]|]; simpl; by try case_match. Qed.

  Lemma copied_out extent some finish s m e : pte s m = Some e → some m e = true →
    pte (copy_out extent some finish s) m = Some (with_target (Pool (now s) extent m) (finish m e)) ∧
    pages (copy_out extent some finish s) (Pool (now s) extent m) Exclusive = true.
  Proof. intros Hm Hsome. simpl. unfold for_each, duplicate. by rewrite Hm, Hsome, is_refl. Qed.

  Lemma part_of_range born range m : m ∈ range → is_folio range ==> is_part (Pool born range m) = true.
  Proof. intros. cbn [is_part]. rewrite bool_decide_true by done. sat. Qed.

  Lemma into_huge_page_ok some (opens marked : selection) s s' :
    invariant s →
    (∀ m e, pte s m = Some e → some m e = true →
       has_folios && negb (is_bound s (target e)) && (marked m e ==> e Marked)
       && (guards_tracking && e Tracked ==> marked m e) && (guards_permissions && opens m e ==> e MayWrite) = true) →
    into_huge_page some opens marked s = Some s' → invariant s'.
  Proof.
    unfold into_huge_page. intros Hs Hmay ?. inv_guards. apply copy_out_ok; [done|]. intros m e Hm Hsome.
    specialize (Hmay m e Hm Hsome).
    assert (m ∈ such s some) as ?%(part_of_range (now s)) by (apply (such_spec _ Hs); eauto). by_formulas.
  Qed.

  (** ** Batches *)

  Lemma leader_spec r s (same : entry → bool) (needs : bool) m e :
    (∀ n e' before, pte s n = Some e' → joins r s before n e' ==> needs && eqb (same before) (same e') = true) →
    pte s m = Some e →
    leader r s m e = (m, e) ∨
    ∃ l el, leader r s m e = (l, el) ∧ pte s l = Some el ∧ needs && alike r s el e && eqb (same el) (same e) = true.
  Proof.
    intros Hjoins. destruct m as [p a]. unfold leader. simpl. revert e. induction a as [|a IH]; intros e Hm; [by left|].
    simpl. destruct (pte s (At p a)) as [before|] eqn:Hbefore; [|by left].
    specialize (Hjoins _ _ before Hm). destruct (joins _ _ _ _ _) eqn:Hjoined; [right | by left].
    unfold joins in Hjoined.
    destruct (IH before eq_refl) as [-> | (l & el & -> & Hl & Halike)]; [exists (At p a), before | exists l, el];
      (split_and!; [done.. |]); [sat|].
    assert (same_folio s (target el) (target before) && same_folio s (target before) (target e) ==>
      same_folio s (target el) (target e) = true).
    { apply implb_intro. unfold same_folio. rewrite andb_true_iff, !bool_decide_eq_true. by intros [-> ->]. }
    unfold alike in *. sat.
  Qed.

  Lemma batch_spec r s (same : entry → bool) m e n en :
    (∀ n e' before, pte s n = Some e' → joins r s before n e' ==> true && eqb (same before) (same e') = true) →
    pte s m = Some e → pte s n = Some en → batch_of r s m e n en = true →
    n = m ∨ alike r s en e && eqb (same en) (same e) = true.
  Proof.
    intros Hjoins Hm Hn Hsame%bool_decide_eq_true. revert Hsame.
    destruct (leader_spec r s same true m e Hjoins Hm) as [-> | (l & el & -> & Hl & ?)],
             (leader_spec r s same true n en Hjoins Hn) as [-> | (l' & el' & -> & Hl' & ?)]; cbn [fst]; intros ->;
      [by left | right..]; inv_guards; unfold alike in *.
    - pose proof (folio_facts s (target el') (target en)). sat.
    - sat.
    - assert (same_folio s (target el') (target en) && same_folio s (target el') (target e) ==>
                same_folio s (target en) (target e) = true); [|sat].
      apply implb_intro. unfold same_folio. rewrite andb_true_iff, !bool_decide_eq_true. by intros [<- <-].
  Qed.
End blocks.

(** Adds what being in one folio says of two frames. *)
Ltac relate_folios :=
  repeat match goal with
  | _ : context [same_folio ?s (target ?e) (target ?e')], _ : pte _ _ = Some ?e' |- _ =>
      lazymatch goal with _ : context [same_folio s (target e') (target e)] |- _ => fail | _ =>
        pose proof (folio_facts s (target e) (target e')) end
  end.
