(** Taking and dropping a reference, a store, and a move to another address. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Holders.

Section references.
  Context `{layout, design, commitments} (s : state) (Hs : invariant s).

  Lemma any_ref_set r new v f test : r ∈ refs →
    any_ref (ref (set_ref r new v s)) f test = true ↔
    (∃ x, new = Some x ∧ held x = f ∧ test x = true) ∨ ∃ r' x, r' ≠ r ∧ ref s r' = Some x ∧ held x = f ∧ test x = true.
  Proof.
    intros Hr. unfold any_ref, count_refs. set (found := List.filter _ _). transitivity (∃ r', r' ∈ found).
    { destruct found; split; [done | set_solver | set_solver | done]. }
    unfold found. setoid_rewrite elem_of_filter. simpl. split.
    - intros (r' & _ & Hr').
      case_bool_decide; [destruct new | destruct (ref s r') eqn:?]; simpl in *; try done; inv_guards; eauto 7.
    - intros [(x & -> & <- & ?) | (r' & x & ? & Hx & <- & ?)];
      [exists r; simpl; by rewrite is_refl; simpl; rewrite is_refl|].
      exists r'. rewrite bool_decide_false, Hx by done. simpl. rewrite is_refl. split; [|done].
      apply (faithful_live _ Hs _ _ (frame_of_reference _ _ _ Hx)).
  Qed.

  Lemma other_holder r new v h : h ≠ Ref r →
    frame_of (set_ref r new v s) h = frame_of s h ∧ eager (set_ref r new v s) h = eager s h ∧
    is_waived (set_ref r new v s) h = is_waived s h.
  Proof.
    intros. simpl. rewrite bool_decide_false by done. destruct h; simpl; by rewrite ?bool_decide_false by congruence.
  Qed.

  (** The page is held by all who use the copy of [w], and by nobody else. *)
  Definition is_own_page w f := is_anon f = true ∧ ∀ h f', frame_of s h = Some f' →
    (f' = f → copy (eager s h) = copy (eager s w)) ∧
      (copy (eager s h) = copy (eager s w) → is_waived s h = false → f' = f).

  Lemma alone_owns m e : pte s m = Some e → is_anon (target e) && is_alone s m (target e) = true →
    is_own_page (Mapping m) (target e).
  Proof.
    intros Hm [Hanon Halone]%andb_true_iff. split; [done|]. intros h f Hh.
    split; [intros ->; by apply (proj1 (alone_spec _ Hs _ _ Hanon) Halone)|].
    pose proof (anon_is_private _ Hs m e Hm Hanon) as Hprivate. pose proof (frame_of_entry _ _ _ Hm).
    intros Hcopy Hkept.
    assert (of_file (copy (eager s h)) = false) as Hnofile by by rewrite Hcopy, (faithful_shared _ Hs m e).
    destruct h as [n|r|a].
    - rewrite (faithful_distinct _ Hs m e n) in Hh by done. congruence.
    - simpl in Hh, Hkept. destruct (ref s r) as [x|] eqn:Hx; simplify_eq/=. pose proof (faithful_loose _ Hs r x Hx).
      symmetry. apply (faithful_bound _ Hs r x (Mapping m)); try done. sat.
    - by rewrite (faithful_file _ Hs) in Hnofile.
  Qed.

  (** The reference [r] becomes [x], as if it were taken from the holder [w]. *)
  Lemma set_reference_ok r x w :
    r ∈ refs → frame_of s w = Some (held x) → w = Ref r ∨ ref s r = None →
    (waived x = false → is_waived s w = false) →
    (∀ old, ref s r = Some old → written old ==> written x = true) →
    sound_reference x (pages s (held x))
      && (of_file (copy (eager s w)) || binds x || waived x && negb (writes x)) = true →
    (binds x = true → ∀ h f, frame_of s h = Some f →
       (f = held x → copy (eager s h) = copy (eager s w)) ∧
         (copy (eager s h) = copy (eager s w) → is_waived s h = false → f = held x)) →
    (∀ m e, pte s m = Some e → target e = held x → binds x = true →
       let p := pages s (held x) in
       negb (p OnDisk) && (is_pin x ==> is_present (kind e)) && (by_flag ==> p Exclusive || e Remembers) = true) →
    invariant (set_ref r (Some x) (eager s w) s).
  Proof.
    intros Hr Hw Hwho Hwaived Hwritten Hsound Hbound Hentries. set (s' := set_ref _ _ _ _).
    assert (∀ h f, frame_of s' h = Some f →
              ∃ old, frame_of s old = Some f ∧ eager s' h = eager s old ∧
                (is_waived s' h = false → is_waived s old = false)) as Hold.
    { intros h f. destruct (decide (h = Ref r)) as [->|Hother].
      - simpl. rewrite !is_refl. intros [= <-]. eauto.
      - destruct (other_holder r (Some x) (eager s w) h Hother) as (Hframe & Hview & Hwaiver).
        fold s' in Hframe, Hview, Hwaiver.
        rewrite Hframe, Hview, Hwaiver. eauto. }
    assert (∀ r' y, ref s' r' = Some y → y = x ∧ eager s' (Ref r') = eager s w ∨ ref s r' = Some y ∧
      eager s' (Ref r') = eager s (Ref r')) as Hrefs.
    { intros r' y. clear. simpl. repeat case_bool_decide; naive_solver. }
    split; [| |apply Hs | split; try apply Hs].
    - intros m e Hm. change (pte s m = Some e) in Hm. change (pages s') with (pages s).
      assert (is_anon (target e) && is_alone s m (target e) ==> is_alone s' m (target e) = true).
      { apply implb_intro. intros [Hanon Halone]%andb_true_iff. apply alone_if_all. intros h (old & ? & -> & _)%Hold.
        by apply (proj1 (alone_spec _ Hs _ _ Hanon) Halone). }
      assert (∀ test, any_ref (ref s') (target e) test ==> (held x == target e) && test x
        || any_ref (ref s) (target e) test = true) as Hmore.
      { intros test. apply implb_intro. unfold s'.
        rewrite any_ref_set, orb_true_iff, andb_true_iff, bool_decide_eq_true, (any_ref_spec _ Hs) by done.
        clear. naive_solver. }
      assert (is_written s (target e) ==> is_written s' (target e) = true).
      { apply implb_intro. unfold is_written, s'. rewrite any_ref_set, (any_ref_spec _ Hs) by done.
        intros (r' & y & Hy & Hsame & ?). destruct (decide (r' = r)) as [->|]; [left | right; by exists r', y].
        specialize (Hwritten y Hy). destruct Hwho as [-> | ?]; [|congruence].
        rewrite (frame_of_reference _ _ _ Hy) in Hw. exists x. split_and!; [congruence.. | sat]. }
      pose proof (Hmore is_pin : is_pinned s' _ ==> _ || is_pinned s _ = true) as Hpin.
      pose proof (Hmore (λ x, negb (is_pin x) && writes x) : is_lent s' _ ==> _ || is_lent s _ = true) as Hlent.
      cbv beta in Hlent. case_bool_decide as Hsame; [|by_formulas].
      pose proof (implb_intro _ _ (Hentries m e Hm (eq_sym Hsame))). unfold sound_reference, binds in *.
      rewrite Hsame in *. by_formulas.
    - intros r' y [[-> _] | [? _]]%Hrefs; [cbn [pages s' set_ref]; sat | by apply (references_fit _ Hs r')].
    - intros h. destruct (decide (h = Ref r)) as [->|Hother]; [simpl; by rewrite is_refl|].
      destruct (other_holder r (Some x) (eager s w) h Hother) as (Hframe & Hview & _). unfold s'.
      rewrite Hframe, Hview. apply Hs.
    - intros h f Hh. destruct (Hold h f Hh) as (old & []%(faithful_live _ Hs) & Hview & ?). split; rewrite ?Hview; auto.
      destruct (decide (h = Ref r)) as [->|Hother]; [done|].
      unfold s' in Hh. rewrite (proj1 (other_holder _ _ _ _ Hother)) in Hh. apply (faithful_live _ Hs _ _ Hh).
    - intros r' y [[-> ->] | [? ->]]%Hrefs; [sat | by apply Hs].
    - intros r' y h f [[-> ->] | [Hy ->]]%Hrefs Hbinds (old & Hh & -> & ?)%Hold.
      + destruct (Hbound Hbinds old f Hh). auto.
      + destruct (faithful_bound _ Hs r' y old f Hy Hbinds Hh). auto.
  Qed.

  Lemma hold_ok m e r x :
    pte s m = Some e → r ∈ refs → ref s r = None → held x = target e →
    let p := pages s (target e) in
    is_present (kind e) && (if is_pin x then on with_pins else on with_get && (writes x ==> on writable_gets))
    && (binds x ==> is_alone s m (target e) && negb (p Ksm) && (by_flag ==> p Exclusive))
    && (is_shared e || binds x || waived x && negb (writes x)) = true →
    invariant (set_ref r (Some x) (eager s (Mapping m)) s).
  Proof.
    intros Hm Hr Hfree Hsame p Hmay. subst p. pose proof (frame_of_entry _ _ _ Hm) as Hframe.
    assert (binds x = true → is_anon (target e) = true ∧ is_alone s m (target e) = true) as Hown.
    { intros Hbinds. split; [unfold binds in Hbinds; rewrite Hsame in Hbinds|]; sat. }
    apply set_reference_ok; rewrite ?Hsame; auto; [congruence | | |].
    - rewrite (faithful_shared _ Hs m e Hm). unfold sound_reference. rewrite Hsame. by_formulas.
    - intros [Hanon Halone]%Hown. apply (alone_owns m e Hm). sat.
    - intros n e' Hn Hsame' Hbinds. destruct (Hown Hbinds).
      assert (n = m) as -> by by apply (alone_unique _ Hs m e n e'). rewrite Hm in Hn. injection Hn as <-. by_formulas.
  Qed.

  Lemma mark_written_ok r x :
    ref s r = Some x → writes x = true →
    invariant (set_ref r (Some (Reference (held x) (is_pin x) true (waived x) true)) (eager s (Ref r)) s).
  Proof.
    intros Hx Hwrites. pose proof (frame_of_reference _ _ _ Hx) as Hframe.
    assert (binds (Reference (held x) (is_pin x) true (waived x) true) = binds x) as Hbinds
      by (unfold binds; simpl; by rewrite Hwrites).
    apply set_reference_ok; rewrite ?Hbinds; auto.
    - apply (faithful_live _ Hs _ _ Hframe).
    - simpl. by rewrite Hx.
    - intros. compute_bits. sat.
    - pose proof (references_fit _ Hs r x Hx). pose proof (faithful_loose _ Hs r x Hx).
      unfold sound_reference in *. rewrite Hbinds. compute_bits. sat.
    - intros ? h f. by apply (faithful_bound _ Hs r x).
    - intros m e Hm Hsame ?. compute_bits. rewrite <-Hsame.
      assert (is_bound s (target e) = true) by (apply (bound_spec _ Hs); eauto).
      assert (is_pin x ==> is_pinned s (target e) = true)
        by (apply implb_intro; intros; apply (any_ref_spec _ Hs); eauto).
      by_formulas.
  Qed.

  Lemma drop_reference_ok r x :
    ref s r = Some x → (∀ m e, pte s m = Some e → target e = held x → written x ==> pages s (held x) PageDirty = true) →
    invariant (set_ref r None nothing s).
  Proof.
    intros Hx Hdirty. set (s' := set_ref _ _ _ _).
    assert (r ∈ refs) as Hr by apply (faithful_live _ Hs _ _ (frame_of_reference _ _ _ Hx)).
    assert (∀ h f, frame_of s' h = Some f → frame_of s h = Some f ∧ eager s' h = eager s h ∧
      is_waived s' h = is_waived s h) as Hold.
    { intros h f. destruct (decide (h = Ref r)) as [->|Hother]; [simpl; by rewrite is_refl|].
      unfold s'. by destruct (other_holder r None nothing h Hother) as (-> & -> & ->). }
    assert (∀ r' y, ref s' r' = Some y → ref s r' = Some y ∧ eager s' (Ref r') = eager s (Ref r')) as Hrefs.
    { intros r' y. clear. simpl. repeat case_bool_decide; naive_solver. }
    split; [| |apply Hs | split; try apply Hs].
    - intros m e Hm. change (pte s m = Some e) in Hm. change (pages s') with (pages s).
      assert (is_anon (target e) && is_alone s m (target e) ==> is_alone s' m (target e) = true).
      { apply implb_intro. intros [Hanon Halone]%andb_true_iff. apply alone_if_all. intros h (? & -> & _)%Hold.
        by apply (proj1 (alone_spec _ Hs _ _ Hanon) Halone). }
      assert (∀ test, any_ref (ref s') (target e) test ==> any_ref (ref s) (target e) test = true) as Hfewer.
      { intros test. apply implb_intro. unfold s'. rewrite any_ref_set, (any_ref_spec _ Hs) by done. clear.
        naive_solver. }
      assert (is_written s (target e) ==> is_written s' (target e) || pages s (target e) PageDirty = true).
      { apply implb_intro. unfold is_written, s'. rewrite orb_true_iff, any_ref_set, (any_ref_spec _ Hs) by done.
        intros (r' & y & Hy & Hsame & ?). destruct (decide (r' = r)) as [->|]; [right | left; right; by exists r', y].
        rewrite Hx in Hy. injection Hy as <-. specialize (Hdirty m e Hm (eq_sym Hsame)). rewrite Hsame in Hdirty. sat. }
      pose proof (Hfewer _ : is_pinned s' _ ==> is_pinned s _ = true).
      pose proof (Hfewer _ : is_lent s' _ ==> is_lent s _ = true).
      by_formulas.
    - intros r' y [? _]%Hrefs. by apply (references_fit _ Hs r').
    - intros h. destruct (decide (h = Ref r)) as [->|Hother]; [simpl; by rewrite !is_refl|].
      destruct (other_holder r None nothing h Hother) as (Hframe & Hview & _). unfold s'. rewrite Hframe, Hview.
      apply Hs.
    - intros h f ([]%(faithful_live _ Hs) & Hview & Hwaiver)%Hold. by split; rewrite ?Hview, ?Hwaiver.
    - intros r' y [? ->]%Hrefs. by apply Hs.
    - intros r' y h f [Hy ->]%Hrefs Hbinds (Hh & -> & ->)%Hold. by apply (faithful_bound _ Hs r' y).
  Qed.

  (** ** Stores *)

  Lemma store_ok w f v :
    frame_of s w = Some f → of_file (copy (eager s w)) = true ∨ is_own_page w f →
    (∀ m e, pte s m = Some e → target e = f → is_anon f ==> e Dirty && is_present (kind e) || pages s f PageDirty
      || is_written s f = true) →
    (∀ m e, w = Mapping m → pte s m = Some e →
       (guards_tracking ==> negb (is_soft_clean e)) && (is_anon (target e) || is_shared e) = true) →
    invariant (store w f v s).
  Proof.
    intros Hw Hmay Hdirty Hnoticed. set (s' := store _ _ _ _). destruct (faithful_live _ Hs w f Hw) as [_ _ _ Hlive _ _ Hfile].
    assert (∀ h, frame_of s' h = frame_of s h) as Hframes by (intros [m| |]; simpl; by try destruct (pte s m)).
    assert (∀ h, copy (eager s' h) = copy (eager s h)) as Hcopies by (intros h; simpl; by case_match).
    assert (∀ f', flag (pages s' f') = pages s f') as Hflags by (intros f'; simpl; case_bool_decide; by subst).
    assert (f ≠ ZeroFrame ∧ ∀ h f', frame_of s h = Some f' →
      (f' = f → (copy (eager s h) == copy (eager s w)) || of_file (copy (eager s w)) && is_file f = true) ∧
      (copy (eager s h) = copy (eager s w) → is_waived s h = false → f' = f)) as [? Hreach].
    { destruct Hmay as [Hshared | [? Hown]].
      - destruct (copy (eager s w)) as [| |a]; try done. rewrite (Hfile a eq_refl). split; [done|].
        intros h f' []%(faithful_live _ Hs). split; [intros _; apply orb_true_r | auto].
      - split; [by intros ->|]. intros h f' [Hholds ?]%Hown. split; [|done]. intros ->%Hholds. by rewrite is_refl. }
    split; [| | |split]; try setoid_rewrite Hframes; try setoid_rewrite Hcopies.
    - intros m ? (e & Hm & ->)%fmap_Some. unfold fits. cbn [target set_bit].
      replace (is_alone s' m (target e)) with (is_alone s m (target e))
        by (unfold is_alone; induction (_ ++ _) as [|h l IH]; [done | cbn [forallb]; by rewrite IH, Hframes, !Hcopies]).
      change (is_pinned s') with (is_pinned s). change (is_lent s') with (is_lent s).
      change (is_written s') with (is_written s).
      pose proof (implb_intro (Mapping m == w) _ (λ Hw, Hnoticed m e (eq_sym (bool_decide_eq_true_1 _ Hw)) Hm)).
      cbn [pages s' store]. destruct (bool_decide_reflect (target e = f)) as [<-|Hother].
      + specialize (Hdirty m e Hm eq_refl). by_formulas.
      + rewrite (bool_decide_false (copy _ = _)); [by_formulas|]. intros ?.
        by apply Hother, (Hreach (Mapping m)); [apply frame_of_entry|..].
    - intros r x Hx. unfold sound_reference, sound_page. rewrite Hflags. by apply (references_fit _ Hs r).
    - intros m ? n ? (e & Hm & ->)%fmap_Some (e' & Hn & ->)%fmap_Some. by apply (is_calm _ Hs m e n e').
    - simpl. rewrite bool_decide_false by done. apply Hs.
    - apply Hs.
    - intros h Hh. simpl. rewrite Hh, (faithful_dead _ Hs h Hh), (bool_decide_false (None = _)), bool_decide_false
      by done.
      by rewrite andb_false_r.
    - intros h f' Hh. destruct (faithful_live _ Hs h f' Hh) as [? ? ? ? Hdue Hvalue ?], (Hreach h f' Hh)
      as [Hgets Hmisses].
      split; rewrite ?Hcopies; try done; cbn [eager pages s' store]; rewrite Hh; destruct (decide (f' = f)) as [->|];
        rewrite ?is_refl, ?andb_true_r, ?(Hgets eq_refl), ?(bool_decide_false (Some _ = _)),
          ?(bool_decide_false (f' = f)),
          ?andb_false_r, ?orb_false_r by congruence; try done; case_bool_decide; try done.
      intros ?. by exfalso; auto.
    - intros m ? (e & Hm & ->)%fmap_Some. by apply (faithful_shared _ Hs m e).
    - intros m ? n (e & Hm & ->)%fmap_Some. by apply (faithful_distinct _ Hs m e).
    - apply Hs.
    - apply Hs.
    - intros m n f'. unfold has. rewrite Hflags. apply Hs.
  Qed.

  (** ** Another address *)

  Lemma exchange_twice m to n : exchange m to (exchange m to n) = n.
  Proof. unfold exchange. repeat case_bool_decide; congruence. Qed.

  Lemma relocate_ok m to : m ∈ mappings → to ∈ mappings → proc_of to = proc_of m → invariant (relocate m to s).
  Proof.
    intros ? ? ?. set (s' := relocate _ _ _).
    set (was h := match h with Mapping n => Mapping (exchange m to n) | _ => h end).
    assert (∀ h, frame_of s' h = frame_of s (was h)) as Hframes by by intros [].
    assert (∀ h, is_waived s' h = is_waived s (was h)) as Hwaivers by by intros [].
    assert (∀ a b, exchange m to a = exchange m to b → a = b) as Hinj.
    { intros a b Hsame. by rewrite <-(exchange_twice m to a), Hsame, exchange_twice. }
    split; [| apply Hs | | split]; try setoid_rewrite Hframes; try setoid_rewrite Hwaivers; try apply Hs.
    - intros n e Hn. change (pte s (exchange m to n) = Some e) in Hn.
      assert (is_anon (target e) && is_alone s (exchange m to n) (target e) ==> is_alone s' n (target e) = true).
      { apply implb_intro. intros [Hanon Halone]%andb_true_iff. apply alone_if_all. intros h. rewrite Hframes.
        apply (proj1 (alone_spec _ Hs _ _ Hanon) Halone). }
      unfold fits. change (is_pinned s') with (is_pinned s). change (is_lent s') with (is_lent s).
      change (is_written s') with (is_written s). change (pages s') with (pages s). by_formulas.
    - intros a e b e'. apply (is_calm _ Hs).
    - intros h. apply (faithful_dead _ Hs (was h)).
    - intros h f [Hexists]%(faithful_live _ Hs). split; rewrite ?Hwaivers; try done.
      destruct h; try done. simpl in *. unfold exchange in Hexists. repeat case_bool_decide; by subst.
    - intros a e. apply (faithful_shared _ Hs).
    - intros a e b Ha ? ?. apply Hinj. by apply (faithful_distinct _ Hs _ e).
    - intros r x h. apply (faithful_bound _ Hs r x (was h)).
    - intros a b f ? ? ? ?. apply Hinj, (faithful_once _ Hs _ _ f); try done. unfold exchange.
      repeat case_bool_decide; congruence.
  Qed.
End references.
