(** When giving mappings new entries keeps the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Holders.

Section rewire.
  Context `{layout, design, commitments} (fate_of : mapping → fate) (fresh : mapping → page) (s : state).
  Notation s' := (rewire fate_of fresh s).

  (** The copy is the file's, a new one, or the mapping's old one if no reference is bound to that. *)
  Inductive may_use m (e : entry) i : Prop :=
    | uses_file a : is_shared e = true → i = OfFile a → target e = FileFrame a → may_use m e i
    | uses_new : is_shared e = false → i = Private (now s) m → may_use m e i
    | uses_old old : is_shared e = false → pte s m = Some old → i = copy (eager s (Mapping m)) →
        is_shared old || is_bound s (target old) = false → may_use m e i.

  (** The page is not anonymous, or new, or one to which nobody lays claim. *)
  Inductive may_lead m (e : entry) v : Prop :=
    | to_unowned : negb (is_anon (target e)) && sound_bits e && sound_unowned e = true →
        v = data (pages s (target e)) → may_lead m e v
    | to_fresh extent : target e = Pool (now s) extent m → sound_entry e (fresh m) true false false false = true →
        v = data (fresh m) → may_lead m e v
    | to_common h : frame_of s h = Some (target e) →
        negb (is_bound s (target e))
          && sound_entry e (pages s (target e)) false false false (is_written s (target e)) = true →
        v = data (pages s (target e)) →
        (∀ n e', pte s n = Some e' → target e' = target e → is_anon (target e) = true →
           claims e' (pages s (target e)) || is_migration (kind e) && is_present (kind e')
           || is_migration (kind e') && is_present (kind e) = false) →
        (∀ n e' v', fate_of n = Place e' v' → target e' = target e →
          is_migration (kind e) && is_present (kind e') = false) →
        (∀ n, has s (target e) Large = true → frame_of s' (Mapping n) = Some (target e) → proc_of n = proc_of m →
          n = m) →
        may_lead m e v.

  Record placeable m e v : Prop := {
    placed_exists : m ∈ mappings;
    placed_value : value v = due v;
    placed_copy : may_use m e (copy v);
    placed_frame : may_lead m e (due v) }.

  Context (Hs : invariant s) (Hplaced : ∀ m e v, fate_of m = Place e v → placeable m e v).

  Lemma time_has_begun : 0 < now s.
  Proof. pose proof (frame_is_old _ _ _ (faithful_live _ Hs (File 0) _ eq_refl)). lia. Qed.

  Lemma old_page h f : frame_of s h = Some f → pages s' f = pages s f.
  Proof.
    intros Hold%(faithful_live _ Hs)%frame_is_old. destruct f; simpl in *; [rewrite bool_decide_false by lia|..]; done.
  Qed.

  Lemma entry_after m e : pte s' m = Some e →
    pte s m = Some e ∧ eager s' (Mapping m) = eager s (Mapping m) ∨ fate_of m = Place e (eager s' (Mapping m)).
  Proof. simpl. destruct (fate_of m); naive_solver. Qed.

  Lemma holder_after h f : frame_of s' h = Some f →
    frame_of s h = Some f ∧ eager s' h = eager s h ∨ ∃ m e, h = Mapping m ∧ f = target e ∧
      fate_of m = Place e (eager s' h).
  Proof. destruct h as [m| |]; [|by left..]. simpl. destruct (fate_of m) eqn:?; naive_solver. Qed.

  Lemma placed_data m e v : fate_of m = Place e v → due v = data (pages s' (target e)) ∧ birth (target e) ≤ now s.
  Proof.
    intros [_ _ _ [Hunowned -> | extent -> _ -> | h Hh _ -> _ _ _]]%Hplaced.
    - destruct (target e); [done | simpl; auto with lia..].
    - simpl. by rewrite is_refl.
    - rewrite (old_page h) by done. apply (faithful_live _ Hs), frame_is_old in Hh. auto with lia.
  Qed.

  Lemma never_fresh h extent m : frame_of s h ≠ Some (Pool (now s) extent m).
  Proof. intros Hold%(faithful_live _ Hs)%frame_is_old. simpl in *. lia. Qed.

  Lemma never_new h m : copy (eager s h) ≠ Private (now s) m.
  Proof.
    destruct (frame_of s h) eqn:Hh; [|by rewrite (faithful_dead _ Hs)].
    apply (faithful_live _ Hs), copy_is_old in Hh. intros Hnew. rewrite Hnew in Hh. simpl in *. lia.
  Qed.

  (** Only a page that nobody lays claim to gets a further entry. *)
  Lemma joined_page m e v h :
    fate_of m = Place e v → frame_of s h = Some (target e) → is_anon (target e) = true →
    is_bound s (target e) = false ∧
    ∀ n e', pte s n = Some e' → target e' = target e →
      claims e' (pages s (target e)) || is_migration (kind e) && is_present (kind e')
      || is_migration (kind e') && is_present (kind e) = false.
  Proof.
    intros [_ _ _ [? _ | extent Hfresh _ _ | ? _ ? _ ? _ _]]%Hplaced Hh ?; [sat | | split; [sat | eauto]].
    rewrite Hfresh in Hh. by apply never_fresh in Hh.
  Qed.

  Lemma fresh_holder h extent m : frame_of s' h = Some (Pool (now s) extent m) → h = Mapping m.
  Proof.
    intros [[Hh _] | (n & e & -> & Hsame & Hn)]%holder_after; [by apply never_fresh in Hh|].
    destruct (Hplaced _ _ _ Hn) as [_ _ _ [Hunowned _ | ? ? _ _ | ? Hh _ _ _ _ _]]; [|congruence|].
    - by rewrite <-Hsame in Hunowned.
    - rewrite <-Hsame in Hh. by apply never_fresh in Hh.
  Qed.

  Lemma rewired_entries_fit m e : pte s' m = Some e → fits s' m e (pages s' (target e)) = true.
  Proof.
    unfold fits. change (is_pinned s') with (is_pinned s). change (is_lent s') with (is_lent s).
    change (is_written s') with (is_written s). intros [[Hm Hview] | Hm]%entry_after.
    - rewrite (old_page (Mapping m)) by by apply frame_of_entry.
      assert (is_anon (target e) && claims e (pages s (target e)) ==> is_alone s' m (target e) = true); [|by_formulas].
      apply implb_intro. intros [Hanon Hclaims]%andb_true_iff. apply alone_if_all.
      intros h [[Hh ->] | (n & e' & -> & Hsame & Hn)]%holder_after.
      + rewrite Hview. revert h Hh. apply (alone_spec _ Hs); [done | by_formulas].
      + destruct (joined_page n e' _ (Mapping m) Hn) as [_ Hnone]; rewrite <-?Hsame; auto using frame_of_entry.
        specialize (Hnone m e Hm Hsame). rewrite <-Hsame in Hnone. sat.
    - destruct (Hplaced _ _ _ Hm) as [_ _ _ [? _ | extent Hfresh ? _ | h Hh ? _ _ _ _]].
      + unfold sound_entry. sat.
      + assert (∀ test, any_ref (ref s) (target e) test = false) as Hnone.
        { intros test. apply not_true_is_false. intros (r & x & Hx%frame_of_reference & Hsame & _)%(any_ref_spec _ Hs).
          rewrite Hsame, Hfresh in Hx. by apply never_fresh in Hx. }
        unfold is_pinned, is_lent, is_written. rewrite !Hnone, Hfresh, alone_if_all; [|by intros h ->%fresh_holder].
        simpl. by rewrite is_refl.
      + rewrite (old_page h) by done. expand. sat.
  Qed.

  Lemma rewired_calm : calm s'.
  Proof.
    intros m e n e' Hm Hn Hsame. pose proof (rewired_entries_fit m e Hm) as Hfits.
    destruct (is_anon (target e)) eqn:Hanon; [|expand; sat]. clear Hfits.
    destruct (entry_after _ _ Hm) as [[Hm0 _] | Hm0], (entry_after _ _ Hn) as [[Hn0 _] | Hn0].
    - by apply (is_calm _ Hs m e n e').
    - destruct (joined_page n e' _ (Mapping m) Hn0) as [_ Hnone]; rewrite ?Hsame; auto using frame_of_entry.
      specialize (Hnone m e Hm0 (eq_sym Hsame)). sat.
    - destruct (joined_page m e _ (Mapping n) Hm0) as [_ Hnone]; [rewrite <-Hsame; by apply frame_of_entry | done |].
      specialize (Hnone n e' Hn0 Hsame). sat.
    - destruct (Hplaced _ _ _ Hm0) as [_ _ _ [? _ | extent Hfresh _ _ | ? _ _ _ _ Hothers _]];
      [sat | | by eapply Hothers].
      pose proof (frame_of_entry _ _ _ Hn) as Hframe. rewrite Hsame, Hfresh in Hframe.
      apply fresh_holder in Hframe as [= ->]. rewrite Hm in Hn. injection Hn as <-. by destruct (kind e).
  Qed.

  (** No placed entry uses the copy of a bound reference. *)
  Lemma placed_is_free m e v r x :
    fate_of m = Place e v → ref s r = Some x → binds x = true → copy v ≠ copy (eager s (Ref r)).
  Proof.
    intros [_ _ Hcopy _]%Hplaced Hx Hbinds Hsame. rewrite Hsame in Hcopy.
    destruct Hcopy as [a _ Hfile _ | _ ?%never_new | old _ Hold Hcopy Hfree]; [|done|].
    - apply (file_is_there _ _ _ (faithful_live _ Hs _ _ (frame_of_reference _ _ _ Hx))) in Hfile.
      unfold binds in Hbinds. by rewrite Hfile in Hbinds.
    - assert (is_bound s (target old) = true); [|sat]. apply (bound_spec _ Hs). exists r, x. split_and!; try done.
      symmetry. by apply (faithful_bound _ Hs r x _ _ Hx Hbinds (frame_of_entry _ _ _ Hold)).
  Qed.

  Lemma private_after m : of_file (copy (eager s' (Mapping m))) = false →
    copy (eager s' (Mapping m)) ∈ [Nobody; Private (now s) m; copy (eager s (Mapping m))].
  Proof.
    simpl. destruct (fate_of m) as [| |e v] eqn:Hm; [set_solver..|].
    destruct (Hplaced _ _ _ Hm) as [_ _ [a _ -> _ | _ -> | old _ _ -> _] _]; [done | set_solver..].
  Qed.

  Lemma rewired_reads h f : frame_of s' h = Some f → reads_right s' h f.
  Proof.
    intros [[Hh Hview] | (m & e & -> & -> & Hm)]%holder_after.
    - destruct (faithful_live _ Hs h f Hh). split; rewrite ?Hview, ?(old_page h) by done; simpl; auto.
    - destruct (placed_data _ _ _ Hm), (Hplaced _ _ _ Hm) as [? ? Hcopy _]. pose proof time_has_begun.
      assert (since (copy (eager s' (Mapping m))) ≤ now s ∧ copy (eager s' (Mapping m)) ≠ Nobody ∧
              ∀ a, copy (eager s' (Mapping m)) = OfFile a → target e = FileFrame a) as (? & ? & ?).
      { destruct Hcopy as [a _ -> ? | _ -> | old _ Hold -> ?]; [simpl; naive_solver lia..|].
        destruct (faithful_live _ Hs _ _ (frame_of_entry _ _ _ Hold)). split_and!; [lia | done|].
        intros a Hfile. pose proof (faithful_shared _ Hs m old Hold) as Hshared. rewrite Hfile in Hshared.
        cbn [of_file] in Hshared. symmetry in Hshared. sat. }
      split; try done; cbn [now rewire]; lia.
  Qed.

  Lemma rewired_shared m e : pte s' m = Some e → of_file (copy (eager s' (Mapping m))) = is_shared e.
  Proof.
    intros [[Hm ->] | Hm]%entry_after; [by apply Hs|].
    destruct (Hplaced _ _ _ Hm) as [_ _ [a -> -> _ | -> -> | old -> Hold -> ?] _]; try done.
    rewrite (faithful_shared _ Hs m old Hold). sat.
  Qed.

  Lemma rewired_distinct m e n :
    pte s' m = Some e → is_shared e = false → copy (eager s' (Mapping n)) = copy (eager s' (Mapping m)) → n = m.
  Proof.
    intros Hm Hprivate Hsame. rewrite <-(rewired_shared m e Hm) in Hprivate.
    pose proof (has_copy _ _ _ (rewired_reads _ _ (frame_of_entry _ _ _ Hm))) as Hlive.
    pose proof (private_after m Hprivate) as Hmine. rewrite <-Hsame in Hprivate, Hlive.
    pose proof (private_after n Hprivate) as Hits. rewrite <-Hsame in Hmine.
    revert Hprivate Hlive Hmine Hits. generalize (copy (eager s' (Mapping n))). intros i Hprivate Hlive.
    rewrite !elem_of_cons, elem_of_nil. pose proof never_new as Hnever.
    intros [? | [-> | [-> | []]]] [? | [Hits | [Hits | []]]]; try congruence;
      [by destruct (Hnever (Mapping n) m) | by apply Hnever in Hits |].
    destruct (pte s m) as [old|] eqn:Hold.
    - apply (faithful_distinct _ Hs m old); try done. by rewrite <-(faithful_shared _ Hs m old).
    - rewrite (faithful_dead _ Hs (Mapping m)) in Hlive; [done|]. simpl. by rewrite Hold.
  Qed.

  Lemma rewired_once m n f :
    frame_of s' (Mapping m) = Some f → frame_of s' (Mapping n) = Some f → has s' f Large = true →
    proc_of n = proc_of m → n = m.
  Proof.
    assert (∀ m n e v, fate_of m = Place e v → frame_of s' (Mapping n) = Some (target e) →
                       has s' (target e) Large = true → proc_of n = proc_of m → n = m) as Hnew.
    { clear m n f. intros m n e v [_ _ _ [? _ | ? -> _ _ | h Hh _ _ _ _ Honce]]%Hplaced Hn; unfold has.
      - intros. sat.
      - by apply fresh_holder in Hn as [= ->].
      - rewrite (old_page h) by done. auto. }
    intros Hm Hn Hlarge ?.
    destruct (holder_after _ _ Hm) as [[Hm0 _] | (? & e & [= <-] & -> & ?)]; [|by eapply Hnew].
    destruct (holder_after _ _ Hn) as [[Hn0 _] | (? & e & [= <-] & -> & ?)]; [|symmetry; by eapply Hnew].
    apply (faithful_once _ Hs m n f); try done. unfold has in *. by rewrite <-(old_page (Mapping m)).
  Qed.

  Lemma rewire_ok : invariant s'.
  Proof.
    split; [apply rewired_entries_fit | | apply rewired_calm | split]; try apply Hs.
    - intros r x Hx. rewrite (old_page (Ref r)) by by apply frame_of_reference. by apply (references_fit _ Hs r).
    - intros [m|r|a]; [|apply (faithful_dead _ Hs (Ref r)) | done]. simpl.
      destruct (fate_of m); [apply (faithful_dead _ Hs (Mapping m)) | done..].
    - apply rewired_reads.
    - apply rewired_shared.
    - apply rewired_distinct.
    - intros r x h f Hx Hbinds [[Hh ->] | (m & e & -> & -> & Hm)]%holder_after; [by apply (faithful_bound _ Hs r x)|].
      split; [intros Hsame | intros Hsame; by eapply placed_is_free in Hsame].
      destruct (joined_page m e _ (Ref r) Hm) as [Hfree _]; rewrite ?Hsame.
      + by apply frame_of_reference.
      + unfold binds in Hbinds. sat.
      + assert (is_bound s (target e) = true) by (apply (bound_spec _ Hs); eauto). sat.
    - apply rewired_once.
  Qed.
End rewire.

Section uses.
  Context `{layout, design, commitments} (s : state) (Hs : invariant s).

  Lemma for_each_places some next m new v :
    for_each s some next m = Place new v → ∃ e, pte s m = Some e ∧ some m e = true ∧ next m e = Place new v.
  Proof. unfold for_each. repeat case_match; naive_solver. Qed.

  Lemma entry_reads m e : pte s m = Some e →
    value (eager s (Mapping m)) = due (eager s (Mapping m)) ∧ due (eager s (Mapping m)) = data (pages s (target e)).
  Proof. intros []%frame_of_entry%(faithful_live _ Hs). auto. Qed.

  Lemma blank_frame f : negb (is_anon f || is_file f) ==> (data (pages s f) == 0) = true.
  Proof. destruct f; try done. by rewrite (faithful_zero _ Hs). Qed.

  Lemma copy_out_ok extent some finish :
    (∀ m e, pte s m = Some e → some m e = true →
       negb (is_shared e || is_shared (finish m e) || is_bound s (target e)) &&
       sound_entry (with_target (Pool (now s) extent m) (finish m e)) (new_page extent e (data (pages s (target e))))
                   true false false false = true) →
    invariant (copy_out extent some finish s).
  Proof.
    intros Hcopies. apply rewire_ok; [done|]. intros m ? ? (e & Hm & Hsome & [= <- <-])%for_each_places.
    specialize (Hcopies m e Hm Hsome). destruct (entry_reads m e Hm). split; [by eapply in_mappings | done | |].
    - apply (uses_old _ _ _ _ e); try done; cbn [is_shared with_target]; sat.
    - apply (to_fresh _ _ _ _ _ _ extent); [done|..]; unfold duplicate; rewrite Hm; [cbn [from_option]; sat | done].
  Qed.

  Lemma file_view a : eager s (File a) = view_of (OfFile a) (data (pages s (FileFrame a))).
  Proof.
    destruct (faithful_live _ Hs (File a) _ eq_refl) as [_ _ _ _ Hdue Hvalue _]. specialize (Hvalue eq_refl).
    pose proof (faithful_file _ Hs a). destruct (eager s (File a)). simpl in *. by subst.
  Qed.

  Lemma starts_over_ok fate_of fresh m e v :
    m ∈ mappings →
    negb (is_anon (target e)) && sound_bits e && sound_unowned e && (is_shared e ==> is_file (target e)) = true →
    placeable fate_of fresh s m e (first_view s m e v).
  Proof.
    intros ? Hsound. assert (negb (is_anon (target e)) && sound_bits e && sound_unowned e = true) as Hunowned by sat.
    unfold first_view. destruct (target e) as [|a|] eqn:Hf; [done | rewrite file_view |]; rewrite <-Hf in Hunowned.
    - destruct (is_shared e) eqn:?; split; try done; try (apply to_unowned; by rewrite ?Hf in *);
        [by eapply uses_file | by apply uses_new].
    - split; try done; [apply uses_new; [cbn [is_file] in *; sat | done]|].
      apply to_unowned; [done|]. rewrite Hf. symmetry. apply Hs.
  Qed.

  Lemma shared_is_file m e : pte s m = Some e → is_shared e = true → ∃ a, copy (eager s (Mapping m)) = OfFile a ∧
    target e = FileFrame a.
  Proof.
    intros Hm. rewrite <-(faithful_shared _ Hs m e Hm). destruct (faithful_live _ Hs _ _ (frame_of_entry _ _ _ Hm)).
    destruct (copy _); naive_solver.
  Qed.
End uses.
