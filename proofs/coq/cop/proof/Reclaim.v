(** Under rules that meet the obligations, the operations of Reclaim.v keep the invariant. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Rewrites.

Section reclaim.
  Context `{layout, design, commitments} `{!obliging c}.

  Lemma cached_bytes (p : page) : p Slot ==>
    eqb ((if p Slot then on_disk p else 0) == data p) (on_disk p == data p) = true.
  Proof. destruct (p Slot); [apply eqb_reflx | done]. Qed.

  (** Every page of a folio can go to swap if one can. *)
  Lemma cache_ok m e s :
    invariant s → pte s m = Some e → on with_swap && is_anon (target e) && negb (e Hugetlb) = true →
      invariant (cache (target e) s).
  Proof.
    intros Hs Hm ?. unfold cache. open_change n en w ew; [|congruence].
    pose proof (cached_bytes (pages s (target en))).
    destruct (same_folio_cases s (target e) (target en)) as [[_ ?] | ?]; [done | close_change..].
  Qed.

  Lemma swap_entry_spec s n en : invariant s → pte s n = Some en → on with_swap = true → is_present (kind en) = true →
    let first := (leader batch_on_swap s n en).2 in
    eqb (has s (target first) Exclusive) (has s (target en) Exclusive)
    && (guards_tracking && on with_tracking ==> eqb (first SoftClean) (en SoftClean)) = true.
  Proof.
    intros Hs Hn ? ?. apply andb_true_iff. split.
    - destruct (leader_spec batch_on_swap s (owns s) true n en) as [-> | (l & el & -> & Hl & ?)];
        [|done | unfold alike in *; by_formulas..].
      intros n' e' before Hn'. unfold joins, alike, compared. oblige swap_batches_exclusive batch_on_swap. expand. sat.
    - destruct (leader_spec batch_on_swap s (λ e, guards_tracking && on with_tracking && e SoftClean) true n en)
        as [-> | (l & el & -> & _ & ?)]; [|done | compute_bits; sat..].
      intros n' e' before Hn'. unfold joins, alike, compared. oblige swap_batches_records batch_on_swap. expand. sat.
  Qed.

  Lemma swap_out_ok m s s' : invariant s → swap_out m s = Some s' → invariant s'.
  Proof.
    unfold swap_out, swappable. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done]. cbv zeta.
    destruct (_ && negb (has _ _ _)) eqn:Hguard; [|done]. destruct (any _ _); [|done]. intros <-%(inj Some).
    apply amend_ok, amend_ok, split_entries_ok; [done..|]. set (goes := λ n e', _ && ask unmap_on_swap _ _ _ _).
    replace (target e) with (target (if goes m e then restyled e (swap_entry s m e) else e)) at 1 by by case_match.
    apply (cache_ok m); [| by rewrite (changed_entry _ _ _ _ _ _ Hm) | case_match; unfold swap_entry; expand; sat].
    unfold goes. open_change n en w ew.
    - pose proof (cached_bytes (pages s (target en))). inv_guards.
      pose proof (swap_entry_spec s n en Hs ltac:(done) ltac:(done) ltac:(done)) as Hbits. revert Hbits. unfold swap_entry.
      generalize (leader batch_on_swap s n en).2. intros first ?.
      destruct (same_folio_cases s (target e) (target en)) as [[_ ?] | ?]; [done|..];
        close_with ltac:(oblige_after swap_spares_pinned unmap_on_swap exclusive_on_swap;
                         oblige swap_remembers_only_exclusive exclusive_on_swap).
    - pose proof (cached_bytes (pages s (target en))). inv_guards.
      destruct (same_folio_cases s (target e) (target ew)) as [[_ ?] | ?];
        [done | assert (target en = target e) by congruence |]; close_change.
  Qed.

  Lemma cache_merged_ok m s s' : invariant s → cache_merged m s = Some s' → invariant s'.
  Proof. unfold cache_merged, swappable. intros. inv_guards. eapply cache_ok; [done.. | sat]. Qed.

  Lemma evict_ok m s s' : invariant s → evict m s = Some s' → invariant s'.
  Proof.
    unfold evict. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done]. destruct (_ && _) eqn:Hguard; [|done].
    intros <-%(inj Some).
    open_change n en w ew; [|congruence].
    pose proof (unheld_spec s Hs m e Hm (target en) is_pin : _ ==> negb (is_pinned s _) = true).
    pose proof (unheld_spec s Hs m e Hm (target en) _ : _ ==> negb (is_lent s _) = true).
    pose proof (unheld_spec s Hs m e Hm (target en) _ : _ ==> negb (is_written s _) = true).
    pose proof (folio_facts s (target e) (target en)).
    add_obligation (obliged evict_writes_dirty write_on_evict write_on_evict plainly s m e Hs Hm). compute_bits. split.
    - destruct (ask write_on_evict _ _ _ _) eqn:?; [done|]. eapply bool_decide_eq_true_1. recall. unfold near in *.
      close_change.
    - recall. unfold near in *. close_change.
  Qed.

  Lemma uncache_ok m s s' : invariant s → uncache m s = Some s' → invariant s'.
  Proof. unfold uncache. intros. inv_guards. by apply try_free_slot_ok. Qed.

  (** ** Back from swap *)

  Section returning.
    Context (m : mapping) (e : entry) (s : state) (Hs : invariant s) (Hm : pte s m = Some e).
    Context (Hswapped : is_swap (kind e) && negb (migrating s (target e)) = true).

    (** The other entries of a batch are like [e]. *)
    Definition is_batch (range : selection) := range m e = true ∧ ∀ n en, pte s n = Some en → range n en = true →
      n = m ∧ en = e ∨ alike batch_on_swapin s en e && eqb (en Remembers) (e Remembers) = true.

    Lemma one_is_batch : is_batch (only m).
    Proof. split; [apply is_refl|]. intros. inv_guards. by left. Qed.

    Lemma swap_batch_is_batch : is_batch (swap_batch s m e).
    Proof.
      unfold swap_batch. split; [by rewrite is_refl|]. intros n en Hn. case_bool_decide; [subst; inv_guards; by left|].
      intros [_ Hsame]%andb_true_iff. right.
      destruct (batch_spec batch_on_swapin s (λ e, is_swap (kind e) && owns s e) m e n en) as [? | ?]; try done;
        [|unfold alike in *; relate_folios; by_formulas].
      intros n' e' before Hn'. unfold joins, alike, compared. close_with ltac:(oblige swapin_batches_exclusive batch_on_swapin).
    Qed.

    Context (range : selection) (Hrange : is_batch range).

    Lemma map_back_calm writable stores mark : calm (map_back range writable stores m mark s).
    Proof.
      intros a ? b ? (ea & Ha & ->)%entry_before (eb & Hb & ->)%entry_before Hsame.
      assert (target eb = target ea) as Hsame' by (by destruct (range a ea), (range b eb)). clear Hsame.
      pose proof (is_calm _ Hs a ea b eb Ha Hb Hsame'). destruct (range a ea); [done|].
      destruct (range b eb) eqn:Hin; [|done].
      pose proof (folio_facts s (target eb) (target e)).
      destruct (proj2 Hrange b eb Hb Hin) as [[_ ->] | ?]; [symmetry in Hsame'|]; unfold alike in *; by_formulas.
    Qed.

    Ltac by_mapping_back :=
      let n := fresh in let en := fresh in let w := fresh in let ew := fresh in
      unfold map_back; open_change n en w ew;
      [ apply map_back_calm
      | destruct (proj2 Hrange n en) as [[-> ->] | ?]; [done | done | ..]
      | destruct (proj2 Hrange w ew) as [[-> ->] | ?]; [done | done | ..] ];
      unfold returned, alike in *; close_change.

    Notation seen := (map_back range false false m (λ p, p⟪Exclusive := e Remembers⟫) s).

    Lemma seen_ok : invariant seen.
    Proof. by_mapping_back. Qed.

    (** The page as the rules see it, in terms of the state before. *)
    Lemma seen_page : ∃ t,
      (∀ r why, asks_returning range m e s r why = answer r (Situation t (noise_at r m) why)) ∧
      (∀ o r r' why, is_met t o (noise_at r' m) (noise_at r m) why = true) ∧
      t present && negb (t pte_writable || t pmd) && t in_swapcache && t anon && eqb (t exclusive) (e Remembers)
      && eqb (t ksm) (has s (target e) Ksm) && eqb (t large) (has s (target e) Large)
        && eqb (t alone) (is_alone s m (target e))
      && eqb (t pinned) (is_pinned s (target e)) && eqb (t lent) (is_lent s (target e))
      && eqb (t may_write) (e MayWrite) && eqb (t uffd_wp) (e Marked) && eqb (t soft_clean) (is_soft_clean e) = true.
    Proof.
      destruct Hrange as [Hin _]. set (new := restyled e (returned false false m m e)).
      assert (pte seen m = Some new) as Hnew by (unfold map_back; by rewrite (changed_entry _ _ _ _ _ _ Hm), Hin).
      exists (inspect seen m new). split_and!.
      - intros. unfold asks_returning, once_mapped. by rewrite (holds_at _ _ _ _ Hnew).
      - intros. apply obliged; [apply seen_ok | done].
      - clear Hnew. unfold new, returned. expand. change (is_pinned seen) with (is_pinned s).
        change (is_lent seen) with (is_lent s).
        unfold map_back. rewrite change_keeps_alone, (changed_page _ _ _ s Hs m e) by done. by_formulas.
    Qed.

    Definition may_open := (guards_permissions ==> e MayWrite)
      && (guards_tracking ==> negb (e Marked || is_soft_clean e)).
    (** Whether the batch may have more entries than [e]. *)
    Context (several : bool) (Hseveral : ∀ n en, pte s n = Some en → range n en = true → several = false → n = m).

    Ltac by_returning :=
      let n := fresh in let en := fresh in let w := fresh in let ew := fresh in
      let one_of n en :=
        destruct (decide (n = m)); [subst n; inv_guards|];
        [| destruct (proj2 Hrange n en) as [[? _] | ?]; [done..|]; destruct several;
          [|by edestruct (Hseveral n en)] ] in
      unfold map_back; open_change n en w ew; [apply map_back_calm | one_of n en | one_of w ew];
      unfold returned, alike, may_open in *; close_change.

    Lemma owned_back_ok (writable stores : bool) :
      is_alone s m (target e) && negb (has s (target e) Ksm) && (several ==> e Remembers)
        && (writable ==> may_open) = true →
      invariant (map_back range writable stores m claimed s).
    Proof. intros. by_returning. Qed.

    Lemma shared_back_ok (writable : bool) :
      (by_flag && on with_get && on writable_gets && e Remembers ==> negb (several || is_lent s (target e)))
      && (writable ==> negb (several || by_flag || has s (target e) Ksm) && is_alone s m (target e)
        && may_open) = true →
      invariant (map_back range writable false m id s).
    Proof. intros. by_returning. Qed.
  End returning.

  Lemma only_one s m n en : pte s n = Some en → only m n en = true → false = false → n = m.
  Proof. intros. by inv_guards. Qed.

  Lemma copy_back_ok (writable stores : bool) m e s :
    invariant s → pte s m = Some e → is_swap (kind e) && negb (migrating s (target e)) = true →
    negb (is_lent s (target e)) && (writable ==> may_open e) = true → invariant (copy_back writable stores m s).
  Proof.
    intros Hs Hm Hswapped ?. unfold may_open, copy_back in *. set (copied := copy_out _ _ _ _).
    enough (invariant copied) by (clear Hs; clearbody copied; by_change).
    apply copy_out_ok; [apply
        (shared_back_ok m e s Hs Hm Hswapped _ (one_is_batch _ _ _ Hs Hm Hswapped) false (only_one s m)); sat|].
    intros n ? (en & Hn & ->)%entry_before Honly. assert (n = m) as -> by (by inv_guards). clear Honly.
    rewrite Hm in Hn. injection Hn as <-.
    change (is_bound _) with (is_bound s). unfold only, returned. rewrite is_refl. by_formulas.
  Qed.

  Lemma swap_in_ok writing m s s' : invariant s → swap_in writing m s = Some s' → invariant s'.
  Proof.
    unfold swap_in, swapped. intros Hbefore. set (amended := amend _ _ _ s). cbv zeta.
    assert (invariant amended) as Hs by by apply amend_ok. clearbody amended. clear s Hbefore. rename amended into s.
    destruct (pte s m) as [e|] eqn:Hm; [|done].
    destruct (_ && negb _) eqn:Hswapped; [|done].
    pose proof (swap_batch_is_batch m e s Hs Hm Hswapped) as Hbatch.
    destruct (seen_page m e s Hs Hm Hswapped _ Hbatch) as (t & Hasks & Hmet_all & ?). cbv zeta. rewrite !Hasks.
    clear Hasks.
    assert (∀ n en, pte s n = Some en → swap_batch s m e n en = true → has s (target e) Large = false → n = m)
      as Hseveral.
    { unfold swap_batch. intros n en _ ? ?. eapply bool_decide_eq_true_1. sat. }
    add_obligation (Hmet_all upgrade_only_storable may_upgrade may_upgrade (because shown (has s (target e) Exclusive))).
    add_obligation (Hmet_all swapin_only_unshared reuse_on_swapin reuse_on_swapin (because write_fault writing)).
    add_obligation (Hmet_all swapin_keeps_lent reuse_on_swapin reuse_on_swapin (because write_fault writing)).
    add_obligation (Hmet_all swapin_copies_no_lent copy_on_swapin copy_on_swapin (because write_fault writing)).
    clear Hmet_all.
    intros <-%(inj Some). destruct (answer copy_on_swapin _ && _) eqn:?; [|destruct (answer reuse_on_swapin _) eqn:?].
    - apply (copy_back_ok _ _ m e); try done. unfold may_open. by_formulas.
    - set (back := map_back _ _ _ _ _ _). enough (invariant back) by (case_match; auto using try_free_slot_ok).
      apply (owned_back_ok m e s Hs Hm Hswapped _ Hbatch _ Hseveral). unfold may_open. by_formulas.
    - apply (shared_back_ok m e s Hs Hm Hswapped _ Hbatch _ Hseveral). by_formulas.
  Qed.

  Lemma unuse_ok m s s' : invariant s → unuse m s = Some s' → invariant s'.
  Proof.
    unfold unuse, swapped. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done].
    destruct (_ && negb _) eqn:Hswapped; [|done].
    pose proof (one_is_batch m e s Hs Hm Hswapped) as Hbatch.
    destruct (seen_page m e s Hs Hm Hswapped _ Hbatch) as (t & Hasks & Hmet_all & ?). cbv zeta. rewrite !Hasks.
    clear Hasks.
    add_obligation (Hmet_all swapoff_marks_unshared exclusive_on_swapoff exclusive_on_swapoff plainly).
    add_obligation (Hmet_all swapoff_only_owned writable_on_swapoff exclusive_on_swapoff plainly).
    add_obligation (Hmet_all swapin_copies_no_lent copy_on_swapin copy_on_swapin plainly). clear Hmet_all.
    intros <-%(inj Some). apply try_free_slot_ok, amend_ok; [by apply seen_ok|].
    destruct (answer copy_on_swapin _) eqn:?; [|destruct (answer exclusive_on_swapoff _) eqn:?].
    - apply (copy_back_ok _ _ m e); try done. unfold may_open. by_formulas.
    - apply (owned_back_ok m e s Hs Hm Hswapped _ Hbatch _ (only_one s m)). unfold may_open. by_formulas.
    - apply (shared_back_ok m e s Hs Hm Hswapped _ Hbatch _ (only_one s m)). unfold may_open. by_formulas.
  Qed.

  (** ** Lazy freeing *)

  Lemma advise_ok whole m s s' : invariant s → advise whole m s = Some s' → invariant s'.
  Proof. unfold advise. intros. inv_guards. by_change. Qed.

  Lemma kin_cases s m e n en : pte s m = Some e → pte s n = Some en → kin s m e n en = true →
    has s (target e) Large = false ∧ n = m ∧ en = e ∨
    has s (target e) Large && has s (target en) Large && (proc_of n == proc_of m) && is_present (kind en)
      && same_folio s (target e) (target en) = true.
  Proof.
    unfold kin. intros ? ?. pose proof (folio_facts s (target e) (target en)).
    destruct (has s (target e) Large) eqn:?; intros; [right; sat | left; inv_guards; subst; by inv_guards].
  Qed.

  Lemma lazy_free_ok m s s' : invariant s → lazy_free m s = Some s' → invariant s'.
  Proof.
    unfold lazy_free, advisable. intros Hs. destruct (pte s m) as [e|] eqn:Hm; [|done].
    destruct (_ && _) eqn:Hguard; [|done].
    add_obligation (obliged lazyfree_only_own free_on_lazyfree free_on_lazyfree plainly s m e Hs Hm).
    intros <-%(inj Some). open_change n en w ew.
    - destruct (kin_cases s m e n en) as [(? & -> & ->) | ?]; [done.. | close_change | close_change].
    - pose proof (no_swap_entry s Hs m e Hm n en ltac:(done)). pose proof (one_mm_spec s Hs m e Hm n en ltac:(done)).
      pose proof (near_self s Hs m e Hm). assert (kin s m e n en = false) as Hapart by done. unfold kin in Hapart.
      destruct (kin_cases s m e w ew) as [(? & -> & ->) | ?]; [done..| |].
      + assert (is_present (kind en) && (inspect s m e # mapcount =? 1)%Z ==> (n == m) = true);
          [|expand; recall; unfold near in *; close_change].
        apply implb_intro. intros. apply bool_decide_eq_true, (only_mapping s Hs m e Hm n en); [done..
        | compute_bits; sat].
      + expand. recall. unfold near in *. close_change.
  Qed.

  Lemma drop_ok m s s' : invariant s → drop_lazy m s = Some s' → invariant s'.
  Proof.
    intros Hs. apply after_split_ok; [done|]. clear s Hs. intros s e Hs Hm. destruct (_ && _) eqn:Hguard; [|done].
    intros <-%(inj Some). apply amend_ok; [done|].
    assert (∀ n en, pte s n = Some en → leader batch_on_reclaim s n en = (n, en) ∨
              ∃ l el, leader batch_on_reclaim s n en = (l, el) ∧ pte s l = Some el ∧ true && alike batch_on_reclaim s el en
                && eqb (el Writable) (en Writable) = true) as Hleader.
    { intros n en. apply (leader_spec _ _ (λ e, e Writable)). intros n' e' before Hn'. unfold joins, alike, compared.
      close_with ltac:(oblige reclaim_batches_writable batch_on_reclaim). }
    set (rest := redirect _ _ s). assert (invariant rest) as Hrest.
    { apply rewire_ok; [done|]. intros n ? ? (en & Hn & Hdrops & [= <- <-])%(for_each_places s Hs).
      assert (is_anon (target en) && (en Lazy || (data (pages s (target en)) == 0))
        && negb (is_bound s (target en) || en Hugetlb) && on with_lazyfree = true) as Hlazy.
      { assert (∃ l el, leader batch_on_reclaim s n en = (l, el) ∧ pte s l = Some el ∧
                  (l = n ∧ el = en ∨ alike batch_on_reclaim s el en = true)) as (l & el & Hfirst & Hl & Hlike).
        { destruct (Hleader n en Hn) as [? | (l & el & ? & ? & ?)]; [eauto 7|]. exists l, el. split_and!; [done..
          | right; sat]. }
        unfold drops in Hdrops. cbv zeta in Hdrops. rewrite Hfirst in Hdrops.
        assert (kin s m e n en = true) as Hkin by sat.
        set (soiled := _ || any s _) in Hdrops. assert (en Dirty ==> soiled = true).
        { apply implb_intro. intros Hdirty. apply orb_true_iff. right. apply (any_spec _ Hs). exists n, en.
          by rewrite Hkin, Hdirty, Hfirst, bool_decide_true. }
        clearbody soiled. clear Hleader.
        pose proof (unheld_spec s Hs l el Hl (target en) is_pin : _ ==> negb (is_pinned s _) = true).
        pose proof (unheld_spec s Hs l el Hl (target en) _ : _ ==> negb (is_lent s _) = true).
        pose proof (unheld_spec s Hs l el Hl (target en) _ : _ ==> negb (is_written s _) = true).
        pose proof (folio_facts s (target el) (target en)).
        add_obligation (obliged drop_only_clean drop_on_reclaim drop_on_reclaim (because shown soiled) s l el Hs Hl).
        expand.
        destruct (kin_cases s m e n en) as [(? & -> & ->) | ?], Hlike as [[-> ->] | ?]; try done;
          recall; unfold near, alike in *; expand; sat. }
      clear Hdrops Hleader. destruct (entry_reads s Hs n en Hn) as [Hvalue Hdue].
      assert ((if en Lazy then 0 else value (eager s (Mapping n))) = 0) as ->.
      { destruct (en Lazy) eqn:?; [done|]. rewrite Hvalue, Hdue. apply (bool_decide_eq_true (_ = 0)). sat. }
      split; [by eapply in_mappings | done | apply (uses_old _ _ _ _ en); try done; by_formulas |].
      apply to_unowned; [|symmetry; apply Hs]. by_formulas. }
    open_change n en w ew; [|close_change].
    assert (pte s n = Some en) as Hn.
    { match goal with Hnew : pte rest n = _ |- _ => revert Hnew end. simpl. unfold for_each.
      destruct (pte s n) eqn:?; [|done]. destruct (drops _ _ _ _); [intros [= <-]; by inv_guards | done]. }
    clear Hs. destruct (Hleader n en Hn) as [-> | (l & el & -> & _ & ?)]; close_change.
  Qed.
End reclaim.
