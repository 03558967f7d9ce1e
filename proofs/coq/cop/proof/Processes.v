(** Under rules that meet the obligations, the operations of Processes.v keep the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Rewrites.

Section processes.
  Context `{layout, design, commitments} `{!obliging c}.

  Lemma vacant_spec s m : is_vacant s m = true → m ∈ mappings ∧ pte s m = None.
  Proof. unfold is_vacant, holds. intros. inv_guards. by destruct (pte s m). Qed.

  Lemma map_pages_ok range what v s s' : invariant s → map_pages range what v s = Some s' → invariant s'.
  Proof.
    unfold map_pages. intros Hs ?. destruct (forallb _ _) eqn:Hvacant; [|done]. inv_guards.
    apply rewire_ok; [done|]. intros m e view. case_bool_decide as Hm; [|done]. intros [= <- <-].
    destruct (vacant_spec s m) as [? _]; [by apply (proj1 (forallb_spec _ _) Hvacant)|].
    pose proof (part_of_range (now s) range m Hm).
    destruct (is_anon (target (first_entry s what range m))) eqn:Hanon.
    - destruct what; try done; (split; [done | done | by apply uses_new | eapply to_fresh; [done | | done]]);
        cbn [first_entry may_map extent_of] in *; expand; cbn [first_entry extent_of] in *; expand; sat.
    - apply starts_over_ok; [done..|]. destruct what; try done; cbn [first_entry may_map] in *; expand; sat.
  Qed.

  Lemma unmap_ok whole m s s' : invariant s → unmap whole m s = Some s' → invariant s'.
  Proof.
    intros Hs. apply on_entry_ok; [done|]. clear s Hs. intros s ? ? ?. inv_guards. apply rewire_ok; [done|].
    by intros ? ? ? (? & _ & _ & ?)%(for_each_places s).
  Qed.

  Lemma emptied_target s m e :
    invariant s → pte s m = Some e → is_shared e ==> is_file (target e) = true.
  Proof. intros Hs Hm. apply implb_intro. by intros (a & _ & ->)%(shared_is_file s Hs m e Hm). Qed.

  Lemma discard_ok m s s' : invariant s → discard m s = Some s' → invariant s'.
  Proof.
    intros Hs. apply after_split_ok; [done|]. clear s Hs. intros s ? Hs _ ?. inv_guards. apply amend_ok, rewire_ok; [done..|].
    intros n ? ? (en & Hn & _ & [= <- <-])%(for_each_places s Hs).
    apply starts_over_ok; [done | by eapply in_mappings |].
    pose proof (emptied_target s n en Hs Hn). unfold emptied. destruct (is_shared en) eqn:?; by_formulas.
  Qed.

  (** ** Fork *)

  Section fork.
    Context (parent child : nat) (s : state) (Hs : invariant s).
    Context (Hvacant : ∀ a, a < num_pages → At child a ∈ mappings ∧ pte s (At child a) = None).
    Context (Hunasked : all s (passes parent)
                          (λ m e, is_swap (kind e) || is_migration (kind e) ==>
                            negb (ask wait_on_fork plainly s m e)) = true).
    Notation on_page := (λ (had : selection → bool) (p : page), p⟪Exclusive :=
      p Exclusive && negb (had (λ _ e, is_present (kind e)))⟫).
    Notation protected := (change (shares parent s) (after_sharing s) on_page s).

    Lemma shared_pages_are_free m e :
      pte s m = Some e →
      shares parent s m e ==> negb (is_bound s (target e) || is_anon (target e) && after_sharing s m e Writable) = true.
    Proof.
      intros Hm. unfold shares, copies, after_sharing. recall. expand.
      add_obligation (obliged fork_spares_lent wait_on_fork wait_on_fork plainly s m e Hs Hm).
      oblige fork_spares_pinned share_on_fork. oblige fork_spares_lent share_on_fork.
      oblige fork_protects protect_on_fork.
      expand. sat.
    Qed.

    Lemma protected_ok : invariant protected.
    Proof.
      open_change n en w ew; [|close_change].
      pose proof (shared_pages_are_free n en ltac:(done)). unfold after_sharing in *. close_change.
    Qed.

    Lemma protected_data f : data (pages protected f) = data (pages s f).
    Proof. simpl. by case_match. Qed.

    Lemma in_layout_spec p a : At p a ∈ mappings ↔ p < num_procs ∧ a < num_pages.
    Proof.
      unfold mappings. rewrite elem_of_list_bind. setoid_rewrite elem_of_list_fmap. setoid_rewrite elem_of_seq.
      split; [intros (? & (? & [= -> ->] & ?) & ?); lia | intros []; exists p; split; [exists a; split; [done|]|]; lia].
    Qed.

    (** A placed entry is the child's, and leads to its parent's page if it leads to an old anonymous one. *)
    Lemma child_spec n new v : child_fate parent child s n = Place new v →
      ∃ e, pte s (At parent (page_of n)) = Some e ∧ proc_of n = child ∧
           ∀ m e', pte s m = Some e' → is_anon (target e') = true → target new = target e' →
             target e = target e' ∧ kind new = kind e.
    Proof.
      unfold child_fate. destruct (pte s _) as [e|] eqn:He; [|done]. destruct (_ || _) eqn:Hgoes; [done|].
      apply orb_false_iff in Hgoes as [?%negb_false_iff%bool_decide_eq_true _]. intros Hplace. exists e.
      do 2 (split; [done|]).
      intros m e' Hm Hanon Hsame.
      destruct (wipes _ e) eqn:Hwipes; [|destruct (copies _ _ _ _)]; injection Hplace as <- _; [..|done].
      - rewrite <-Hsame in Hanon. unfold wipes, inherited in *. compute_bits. clear Hunasked Hm Hsame.
        destruct (is_shared e) eqn:?; by_formulas.
      - apply frame_of_entry, (faithful_live _ Hs), frame_is_old in Hm. rewrite <-Hsame in Hm. simpl in Hm. lia.
    Qed.

    Lemma common_page_ok n e v fresh :
      let m := At parent (page_of n) in
      pte s m = Some e → proc_of n = child → shares parent s m e = true → v = data (pages s (target e)) →
      may_lead (child_fate parent child s) fresh protected n (shared_entry s m e) v.
    Proof.
      intros m Hm Hchild Hshares ->. pose proof protected_ok as Hp. pose proof (shared_pages_are_free m e Hm) as Hfree.
      pose proof (changed_entry (shares parent s) (after_sharing s) on_page s m e Hm) as Hnow. rewrite Hshares in Hnow.
      assert (is_present (kind e) ==> negb (pages protected (target e) Exclusive) = true) as Hunmarked.
      { rewrite (changed_page _ _ _ s Hs m e) by done.
        pose proof (had_at (shares parent s) (after_sharing s) on_page s Hs m e (λ _ e,
          is_present (kind e)) Hm Hshares).
        compute_bits. sat. }
      assert (is_present (kind e) ==> eqb (closed (leader batch_on_fork s m e).2 Dirty) (e Dirty) = true) as Hdirty.
      { destruct (leader_spec batch_on_fork s (λ e, e Dirty) true m e) as [-> | (l & el & -> & Hl & ?)];
        [|done | unfold alike in *; by_formulas..].
        intros n' e' before Hn'. unfold joins, alike, compared. oblige fork_batches_dirty batch_on_fork. expand. sat. }
      pose proof (entry_facts _ Hp _ _ Hnow) as Hfacts.
      add_obligation (obliged fork_keeps_permission permit_on_fork permit_on_fork plainly s m e Hs Hm).
      change (is_bound s) with (is_bound protected) in Hfree. rewrite <-protected_data.
      destruct (is_anon (target e)) eqn:Hanon.
      2:{ apply to_unowned; [|done]. unfold shared_entry, inherited, after_sharing in *. expand. sat. }
      apply (to_common _ _ _ _ _ _ (Mapping m));
        [rewrite change_keeps_frames; apply (frame_of_entry _ _ _ Hm) | | done |..].
      - unfold shared_entry, inherited, after_sharing in *. expand. sat.
      - intros n' e' Hn' Hsame _. change (target e' = target e) in Hsame.
        pose proof (is_calm _ Hp _ _ _ _ Hnow Hn' Hsame). pose proof (is_calm _ Hp _ _ _ _ Hn' Hnow (eq_sym Hsame)).
        destruct (is_alone protected n' (target e')) eqn:Halone.
        + assert (m = n') as <- by (apply (alone_unique _ Hp n' e' m _ Hn' Hnow); [by rewrite Hsame.. | done]).
          rewrite Hnow in Hn'. injection Hn' as <-. unfold shared_entry, inherited, after_sharing in *. expand. sat.
        + pose proof (entry_facts _ Hp _ _ Hn'). unfold shared_entry, inherited, after_sharing in *. expand. sat.
      - intros n' new v' (e' & He' & _ & Hparent)%child_spec Hsame. destruct (Hparent m e Hm Hanon Hsame) as [? ->].
        by apply (is_calm _ Hs m e _ e' Hm He').
      - intros n' Hlarge Hn' Hproc. cbn [frame_of pte rewire] in Hn'.
        destruct (child_fate parent child s n') as [| |new v'] eqn:Hfate; [|done|].
        + apply fmap_Some in Hn' as (? & (e' & He' & _)%entry_before & _). destruct n' as [p a]. simpl in Hproc.
          rewrite Hproc, Hchild in *.
          destruct (Hvacant a); [|congruence]. by apply (in_mappings _ Hs), in_layout_spec in He' as [_ ?].
        + apply child_spec in Hfate as (e' & He' & _ & Hparent).
          destruct (Hparent m e Hm Hanon (inj Some _ _ Hn')) as [Hsame _].
          assert (At parent (page_of n') = m) as [= ?]; [|destruct n, n'; simpl in *; congruence].
          apply (faithful_once _ Hp _ _ (target e)); rewrite ?change_keeps_frames; try done; [|rewrite <-Hsame];
            by apply frame_of_entry.
    Qed.

    Lemma children_ok : invariant (rewire (child_fate parent child s) (λ n,
      duplicate s [] (At parent (page_of n))) protected).
    Proof.
      pose proof protected_ok as Hp. apply rewire_ok; [done|]. intros n new v Hfate.
      destruct (child_spec _ _ _ Hfate) as (e & Hm & Hchild & _). set (m := At parent (page_of n)) in *.
      assert (n ∈ mappings) as Hn.
      { destruct n as [p a]. simpl in Hchild. rewrite Hchild. apply Hvacant.
        by eapply in_layout_spec, (in_mappings _ Hs m). }
      destruct (entry_reads s Hs m e Hm) as [Hvalue Hdue].
      add_obligation (obliged fork_keeps_permission permit_on_fork permit_on_fork plainly s m e Hs Hm).
      unfold child_fate in Hfate. fold m in Hfate. rewrite Hm in Hfate.
      destruct (_ || skips m) eqn:Hgoes in Hfate; [done|].
      destruct (wipes m e) eqn:Hwipes; [|destruct (copies parent s m e) eqn:Hcopies]; injection Hfate as <- <-.
      - apply (starts_over_ok protected Hp _ _ n _ 0 Hn). unfold wipes, inherited, emptied in *.
        destruct (is_shared e) eqn:?; by_formulas.
      - unfold copies in Hcopies. split; [done | done | apply uses_new; [cbn; by_formulas | done] |].
        apply (to_fresh _ _ _ _ _ _ []); [done|..]; unfold duplicate; fold m; rewrite Hm; [|done].
        cbn [from_option]. unfold copied_entry, inherited.
        close_with ltac:(oblige fork_copy_only_permitted writable_on_fork).
      - assert (shares parent s m e = true)
        by (pose proof (is_refl parent); unfold shares; rewrite Hcopies; unfold passes; cbn [proc_of m]; sat).
        destruct (is_shared e) eqn:Hshared; (split; [done | done | | by apply common_page_ok]); [|by apply uses_new].
        destruct (shared_is_file s Hs m e Hm Hshared) as (a & ? & ?). by eapply uses_file.
    Qed.
  End fork.

  Lemma fork_ok parent child s s' : invariant s → fork parent child s = Some s' → invariant s'.
  Proof.
    unfold fork. intros Hs ?. destruct (forallb _ _) eqn:Hvacant; [|by rewrite andb_false_r in *].
    destruct (all _ _ _) eqn:?; [|by rewrite andb_false_r in *]. inv_guards.
    apply amend_ok, amend_ok, split_entries_ok, children_ok; try done.
    intros a ?. apply vacant_spec, (proj1 (forallb_spec _ _) Hvacant), elem_of_seq. lia.
  Qed.
End processes.
