(** Under rules that meet the obligations, the operations of Faults.v keep the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Rewrites.

Section faults.
  Context `{layout, design, commitments} `{!obliging c}.

  (** ** Stores *)

  Definition may_store s m e :=
    (is_shared e || is_anon (target e) && is_alone s m (target e)) && (guards_tracking ==> negb (is_soft_clean e)).

  Lemma store_through_ok m e v s s' :
    invariant s → pte s m = Some e →
    may_store s m e && (is_anon (target e) ==> e Dirty && is_present (kind e) || pages s (target e) PageDirty) = true →
    store_through m v s = Some s' → invariant s'.
  Proof.
    unfold store_through, may_store. intros Hs Hm Hmay. rewrite Hm. intros <-%(inj Some).
    apply store_ok; [done | by apply frame_of_entry | | | intros ? ? [= <-] ?; inv_guards; sat].
    - rewrite (faithful_shared _ Hs m e Hm). destruct (is_shared e) eqn:?; [by left | right].
      apply alone_owns; [done.. | sat].
    - intros n e' Hn Hsame. apply implb_intro. intros Hanon.
      assert (n = m) as -> by (apply (alone_unique _ Hs m e n e'); try done; by_formulas). rewrite Hm in Hn.
      injection Hn as <-. sat.
  Qed.

  Lemma dirty_store_ok m e v s s' :
    invariant s → pte s m = Some e → may_store s m e = true →
    store_through m v (change_pages (only m) (λ p, p⟪PageDirty := true⟫) s) = Some s' → invariant s'.
  Proof.
    intros Hs Hm Hmay. apply (store_through_ok m e);
      [by apply dirty_pages_ok | by rewrite change_pages_keeps_entries |].
    unfold may_store, change_pages in *.
    rewrite change_keeps_alone, (changed_page _ _ _ s Hs m e) by (done || apply is_refl).
    compute_bits. sat.
  Qed.

  Lemma write_to_ok h v s s' : invariant s → write_to h v s = Some s' → invariant s'.
  Proof.
    intros Hs. destruct h as [m|r|]; [| |done]; cbn [write_to].
    - destruct (pte s m) as [e|] eqn:Hm; [|done]. destruct (_ && _) eqn:?; [|done].
      eapply store_through_ok; [by_change | by apply changed_entry|].
      unfold may_store, only, change_entries. rewrite is_refl, change_keeps_alone. by_formulas.
    - destruct (ref s r) as [x|] eqn:Hx; [|done]. destruct (writes x) eqn:Hwrites; [|done]. intros <-%(inj Some).
      pose proof (mark_written_ok s Hs r x Hx Hwrites) as Hmarked. set (marked := set_ref _ _ _ _) in *.
      eassert (ref marked r = Some _) as Hnew by (simpl; by rewrite is_refl).
      apply store_ok; [done | by rewrite (frame_of_reference _ _ _ Hnew) | | | done].
      + pose proof (faithful_loose _ Hmarked r _ Hnew) as Hloose. destruct (of_file _) eqn:?; [by left | right].
        assert (binds (Reference (held x) (is_pin x) true (waived x) true) = true) as Hbinds by (compute_bits; sat).
        split; [unfold binds in Hbinds; compute_bits; sat|]. intros h f.
        apply (faithful_bound _ Hmarked r _ h f Hnew Hbinds).
      + intros. assert (is_written marked (held x) = true) by (apply (any_ref_spec _ Hmarked); eauto). sat.
  Qed.

  Lemma store_beside_ok m v s s' : invariant s → store_beside m v s = Some s' → invariant s'.
  Proof.
    unfold store_beside. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done]. destruct (_ && _) eqn:?; [|done].
    apply (store_through_ok m e); [done..|]. unfold may_store. by_formulas.
  Qed.

  (** ** Faults *)

  Ltac by_the_gate :=
    oblige_after fault_follows_permission writable_on_fault allow_write_fault; oblige fault_notifies notify_on_write.

  Lemma fill_ok writing force m s s' : invariant s → fill writing force m s = Some s' → invariant s'.
  Proof.
    unfold fill, filled, opens, notifies. intros. inv_guards. apply amend_ok; [done|]. case_match.
    - apply copy_out_ok; [done|]. intros n en ? ?. pose proof (blank_frame s ltac:(done) (target en)).
      inv_guards. close_with by_the_gate.
    - open_change n en w ew; inv_guards; [| close_with by_the_gate..].
      intros a ? b ? (ea & Ha & ->)%entry_before (eb & Hb & ->)%entry_before Hsame.
      assert (target eb = target ea) as Hsame' by by repeat case_match.
      pose proof (is_calm s ltac:(done) a ea b eb Ha Hb Hsame').
      destruct (only m a ea) eqn:?; [done|]. destruct (only m b eb) eqn:?; [|done]. clear Hsame. inv_guards.
      by_formulas.
  Qed.

  Lemma supply_ok m v s s' : invariant s → supply m v s = Some s' → invariant s'.
  Proof.
    unfold supply. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done]. destruct (_ && _) eqn:?; [|done].
    destruct (copied_out [] (only m) (supplied s) s m e Hm (is_refl m)) as [Hnew ?].
    assert (invariant (copy_out [] (only m) (supplied s) s)).
    { clear Hnew. apply copy_out_ok; [done|]. intros. inv_guards. unfold supplied.
      close_with ltac:(oblige supply_only_storable writable_on_supply; oblige supply_marks mark_on_supply). }
    eapply store_through_ok; [done.. |]. unfold may_store, supplied in *. clear Hs. by_formulas.
  Qed.

  Section fault.
    Context (writing force : bool) (m : mapping) (e : entry) (s : state) (Hs : invariant s) (Hm : pte s m = Some e).
    Context (Hfaults : all s (span s m e) (takes_fault writing force s) = true).

    Lemma small_span_is_asked : all s (span s m e) (reuses writing s) = false →
      e Huge || negb (reuses writing s m e) = true.
    Proof.
      intros (n & e' & Hn & Hrefused)%negb_false_iff%(any_spec _ Hs). unfold span in Hrefused.
      destruct (e Huge); [done|].
      apply andb_true_iff in Hrefused as [->%bool_decide_eq_true ?]. rewrite Hm in Hn. by injection Hn as <-.
    Qed.

    Ltac by_losing n en Hn :=
      pose proof (overruled_harmless at_fault plainly s n en mark_bit false Hs Hn);
      pose proof (overruled_harmless at_fault plainly s n en soft_dirty_bit false Hs Hn);
      unfold carried, loses; cbn [is_harmless] in *.

    Lemma resolve_ok s' : resolve writing force m e s = Some s' → invariant s'.
    Proof.
      pose proof (span_self s m e). pose proof small_span_is_asked as Hrefused. unfold resolve. cbv zeta.
      destruct (all s _ (reuses _ _)) eqn:Hreuses; [clear Hrefused | clear Hreuses; specialize (Hrefused eq_refl)];
        unfold takes_fault, reuses, precopies, opens, notifies in *.
      - intros <-%(inj Some). set (reused := change _ _ _ _).
        enough (invariant reused) by (case_match; auto using try_free_slot_ok).
        clear Hm. open_change n en w ew; close_with ltac:(by_the_gate; oblige reuse_only_unshared reuse_on_write).
      - destruct (is_shared e) eqn:?; [|destruct (e Huge) eqn:Hhuge].
        + intros <-%(inj Some). open_change n en w ew; inv_guards; close_with by_the_gate.
        + destruct (on huge_zero_stays_huge && _) eqn:Hzero; [|done]. apply into_huge_page_ok; [done|].
          intros n en Hn Hspan.
          assert (is_anon (target e) = false) by (inv_guards; by destruct (target e)).
          pose proof (folio_facts s (target e) (target en)). pose proof Hspan as Hnear. unfold span in Hnear.
          by_losing n en Hn. close_with by_the_gate.
        + intros <-%(inj Some). apply copy_out_ok; [done|]. intros n en Hn. by_losing n en Hn.
          destruct (decide (n = m)) as [->|].
          * intros _. rewrite Hm in Hn. injection Hn as <-.
          close_with ltac:(by_the_gate; oblige reuse_pinned reuse_on_write).
          * rewrite (bool_decide_false (n = m)) by done. intros ?. clear Hm.
          close_with ltac:(oblige precopy_spares_pinned precopy_next).
    Qed.

    (** What a fault leaves is the mapping's own. *)
    Lemma resolved s' : resolve writing force m e s = Some s' →
      ∃ e', pte s' m = Some e' ∧
            is_present (kind e') && eqb (is_shared e') (is_shared e) && (is_shared e || has s' (target e') Exclusive)
            && (writing ==> negb (e' Marked || e' SoftClean)) = true.
    Proof.
      pose proof (span_self s m e) as Hself. unfold resolve. cbv zeta. unfold takes_fault in Hfaults.
      destruct (all s _ (reuses _ _)) eqn:Hreuses.
      - intros <-%(inj Some). set (reused := change _ _ _ _). eexists. split.
        { instantiate (1 := restyled e (faulted writing (opens force s m e) e)).
          unfold try_free_slot. repeat case_match; rewrite ?change_pages_keeps_entries; unfold reused;
            by rewrite (changed_entry _ _ _ _ _ _ Hm), Hself. }
        set (final := if _ && _ then _ else _).
        assert (pages final (target e) Exclusive = true); [|clearbody final; unfold reuses in *; by_formulas].
        assert (pages reused (target e) Exclusive = true) by (unfold reused; by rewrite (changed_page _ _ _ s Hs m e)).
        unfold final, try_free_slot. clearbody reused. repeat case_match; try done. simpl. by case_match.
      - destruct (is_shared e) eqn:?; [|destruct (e Huge) eqn:?; [unfold into_huge_page|]]; intros; inv_guards.
        + eexists. split; [by apply changed_entry|]. unfold only. rewrite is_refl. by_formulas.
        + edestruct copied_out as [Hnew Hmarked]; [..|eexists; split; [apply Hnew|]]; [done..|]. expand. sat.
        + edestruct copied_out as [Hnew Hmarked]; [..|eexists; split; [apply Hnew|]];
          [done | cbv beta; by rewrite is_refl|]. unfold carried in *. expand. sat.
    Qed.
  End fault.

  Lemma break_cow_ok writing force m e s s' :
    invariant s → pte s m = Some e → break_cow writing force m e s = Some s' → invariant s'.
  Proof.
    unfold break_cow. intros. inv_guards.
    destruct (resolve _ _ _ _ _) eqn:?; [|by apply split_span_ok]. do 2 (apply amend_ok; [done|]). by eapply resolve_ok.
  Qed.

  Lemma marking_stands m e s s' : invariant s → marking m e s s' = s'.
  Proof.
    intros Hs. unfold marking, amend, amend_as. cbv zeta. destruct (any _ _) eqn:Hsome; [exfalso|done].
    apply (any_spec _ Hs) in Hsome as (n & en & Hn & Hdiffers).
    pose proof (obliged fault_marks_exclusive exclusive_on_fault exclusive_on_fault plainly s n en Hs Hn) as Hmet.
    unfold overruled, ask in Hdiffers. cbn [existsb rewriter_at default id] in Hdiffers.
    cbv beta iota zeta delta [is_met] in Hmet. revert Hmet Hdiffers. generalize (inspect s n en). intros. sat.
  Qed.

  Lemma at_once_resolves writing force m e s : invariant s →
    break_cow_at_once writing force m e s = require all s (span s m e) (takes_fault writing force s); resolve writing force m e s.
  Proof.
    intros. unfold break_cow_at_once. destruct (resolve _ _ _ _ _); [|done].
    cbn [fmap option_fmap option_map]. by rewrite marking_stands.
  Qed.

  Lemma at_once writing force m e s s' :
    invariant s → pte s m = Some e → break_cow_at_once writing force m e s = Some s' →
    invariant s' ∧ ∃ e', pte s' m = Some e' ∧
      is_present (kind e') && eqb (is_shared e') (is_shared e) && (is_shared e || has s' (target e') Exclusive)
      && (writing ==> negb (e' Marked || e' SoftClean)) = true.
  Proof. intros Hs. rewrite at_once_resolves by done. intros. inv_guards. split; [by eapply resolve_ok | by eapply resolved]. Qed.

  Lemma reuse_along_ok m e s : invariant s → pte s m = Some e → invariant (reuse_along m e s).
  Proof.
    intros Hs Hm. unfold reuse_along. cbv zeta. destruct (any _ _); [|done].
    assert (∀ n en, pte s n = Some en → negb (n == m) && batch_of batch_on_write s m e n en ==>
              alike batch_on_write s en e && eqb (owns s en) (owns s e) = true) as Hlike.
    { intros n en Hn. apply implb_intro. intros. inv_guards.
      destruct (batch_spec batch_on_write s (owns s) m e n en) as [-> | ?]; try done; [|by rewrite is_refl in *].
      intros n' e' before Hn'. unfold joins, alike, compared. oblige fault_batches_exclusive batch_on_write. expand. sat. }
    unfold takes_fault, reuses, opens, notifies, alike in *.
    open_change n en w ew; [specialize (Hlike n en ltac:(done)) | specialize (Hlike w ew ltac:(done))]; relate_folios;
      close_with ltac:(by_the_gate; oblige reuse_only_unshared reuse_on_write).
  Qed.

  Lemma handle_write_fault_ok m s s' : invariant s → handle_write_fault m s = Some s' → invariant s'.
  Proof. unfold handle_write_fault. intros. inv_guards. eapply break_cow_ok; [by apply reuse_along_ok | eassumption..]. Qed.

  Lemma force_fault_ok m s s' : invariant s → force_fault m s = Some s' →
    invariant s' ∧ ∃ e, pte s' m = Some e ∧ may_store s' m e
      && (guards_tracking ==> negb (e Tracked || is_soft_clean e)) = true.
  Proof.
    unfold force_fault, may_store. intros Hs Hforce. destruct (pte s m) as [e|] eqn:Hm; [|done]. inv_guards.
    destruct (e Writable) eqn:?; inv_guards; [|destruct (_ && ask force_through _ _ _ _) eqn:?; inv_guards].
    - split; [done|]. exists e. split; [done | by_formulas].
    - split; [done|]. exists e. split; [done|]. close_with ltac:(oblige force_only_unshared force_through).
    - destruct (at_once _ _ _ _ _ _ Hs Hm Hforce) as (? & e' & ? & ?). split; [done|]. exists e'. split; [done|].
      clear Hs. by_formulas.
  Qed.

  Lemma force_fault_permitted m s s' : guards_permissions = true → invariant s → force_fault m s = Some s' →
    holds s (λ _ e, is_shared e ==> e Permitted) m = true.
  Proof.
    unfold force_fault. intros ? Hs Hforce. destruct (pte s m) as [e|] eqn:Hm; [|done]. rewrite (holds_at _ _ _ _ Hm).
    inv_guards. destruct (e Writable) eqn:?; [by_formulas|].
    destruct (lets_fault true s m e) eqn:?; [|done]. clear Hforce. unfold lets_fault in *.
    close_with ltac:(oblige force_spares_shared allow_write_fault).
  Qed.

  Lemma force_ok m v s s' : invariant s → force m v s = Some s' → invariant s'.
  Proof.
    unfold force. intros Hs. destruct (force_fault m s) eqn:Hfault; [|done].
    destruct (force_fault_ok _ _ _ Hs Hfault) as (? & e & ? & ?). eapply dirty_store_ok; [done.. | sat].
  Qed.

  (** ** References *)

  Lemma hold_reference_ok m e r q s s' :
    invariant s → pte s m = Some e → r ∈ refs → ref s r = None →
    is_present (kind e) && may_request q && (wants_write q ==> e Writable || has s (target e) Exclusive)
    && (has s (target e) Exclusive || wants_get q && negb (wants_write q)
        || negb (breaks_cow q s m e || unshares q s m e)) = true →
    hold m r q s = Some s' → invariant s'.
  Proof.
    unfold hold. intros Hs Hm ? ? ?. rewrite Hm. intros <-%(inj Some). apply (hold_ok s Hs m e); try done.
    add_obligation (obliged pin_only_owned (unshare_rule q) break_cow_on_read (asking q) s m e Hs Hm).
    add_obligation (obliged get_may_go_stale (unshare_rule q) break_cow_on_read (asking q) s m e Hs Hm).
    unfold binds, may_request, breaks_cow, unshares, may_unshare, unshare_rule in *.
    destruct (wants_get q) eqn:?; cbn [asking and_also because occasion_beq] in *; by_formulas.
  Qed.

  Lemma batch_is_owned m e q s : invariant s → pte s m = Some e →
    is_present (kind e) && may_request q && follows_batch q s m e ==>
    has s (target e) Exclusive || wants_get q || negb (breaks_cow q s m e || unshares q s m e) = true.
  Proof.
    intros Hs Hm. unfold follows_batch, may_request.
    destruct (leader_spec batch_on_pin s (λ e, on with_pins && owns s e) (on with_pins ==> by_flag) m e)
      as [-> | (l & el & -> & Hl & ?)]; [|done | unfold at_entry; cbn [fst snd]; sat |].
    { intros n e' before Hn. unfold joins, alike, compared. oblige pin_batches_exclusive batch_on_pin. expand. sat. }
    add_obligation (obliged pin_only_owned (unshare_rule q) break_cow_on_read (asking q) s l el Hs Hl).
    unfold breaks_cow, unshares, may_unshare, unshare_rule, alike in *. relate_folios.
    destruct (wants_get q) eqn:?; cbn [asking and_also because occasion_beq] in *; by_formulas.
  Qed.

  Lemma take_reference_ok m r q s s' : invariant s → take_reference m r q s = Some s' → invariant s'.
  Proof.
    unfold take_reference. intros Hs Htake. destruct (pte s m) as [e|] eqn:Hm; [|done]. inv_guards.
    destruct (follows_batch q s m e) eqn:Hfollows; [|clear Hfollows; inv_guards].
    { pose proof (batch_is_owned m e q s Hs Hm). assert (wants_write q = false) by (unfold follows_batch in *; sat).
      eapply (hold_reference_ok m e r q s); try done. sat. }
    destruct (unshares q s m e) eqn:Hunshares; [|eapply (hold_reference_ok m e r q s); try done; sat].
    destruct (break_cow_at_once _ _ _ _ _) as [next|] eqn:Hfault; [|done].
    destruct (at_once _ _ _ _ _ _ Hs Hm Hfault) as (? & e' & ? & ?).
    assert (ref next = ref s) as Hrefs.
    { revert Hfault. rewrite at_once_resolves by done. clear. unfold resolve, into_huge_page, try_free_slot.
      repeat case_match; intros; by simplify_eq. }
    apply (hold_reference_ok m e' r q next); rewrite ?Hrefs; try done. unfold unshares, may_unshare in Hunshares. sat.
  Qed.

  Lemma unshare_for_ok m q s s' : invariant s → unshare_for m q s = Some s' → invariant s'.
  Proof. unfold unshare_for. intros. inv_guards. by eapply break_cow_ok. Qed.

  Lemma release_ok r s s' : invariant s → release r s = Some s' → invariant s'.
  Proof.
    unfold release. intros Hs. destruct (ref s r) as [x|] eqn:Hx; [|done]. intros <-%(inj Some).
    apply (drop_reference_ok _ (dirty_pages_ok _ _ Hs) r x Hx). intros m e. rewrite change_pages_keeps_entries.
    intros Hm <-.
    apply implb_intro. intros Hwritten. unfold change_pages. rewrite (changed_page _ _ _ s Hs m e); [done.. |].
    by rewrite Hwritten, is_refl.
  Qed.
End faults.
