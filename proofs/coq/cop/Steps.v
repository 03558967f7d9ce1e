(** Under rules that meet the obligations, every operation keeps the invariant. *)
From Coq Require Import ZifyBool.
From stdpp Require Import infinite.
From Cowcheck Require Import Options cop.Tactics cop.Counts cop.Flags cop.Moves cop.Holders.

Section steps.
  Context `{layout, design, discipline} (Hmeets : meets_obligations).
  Context (c : chance) (Hallowed : ∀ r m, allowed (noise_at c r m) = true).
  Implicit Types (k : memory) (g : holder → view) (m : mapping) (e : entry) (f : frame).

  (** ** What the obligations say about a page that a rule meets *)

  Lemma obliged o r m t writes long :
    possible t = true → demands o t (noise_at c break_cow_on_read m) (noise_at c r m) writes long = true.
  Proof. intros Ht. apply Hmeets. by rewrite Ht, !Hallowed. Qed.

  (** Prove a fact about counts from obligation [o], which is about rule [r] and the page [t] under [m]. *)
  Ltac by_obligation o r m t writes long :=
    let Hdemand := fresh in
    assert (possible t = true) as Hdemand by eauto using inspect_possible;
    apply (obliged o r m t writes long) in Hdemand;
    unfold demands, reuses, ask, ask_fault, ask_pin in *; clear Hmeets Hallowed;
    cbn [anon pte_writable inspect showing_exclusive with_writable writable target] in *; lia.

  Ltac spared o r m :=
    lazymatch goal with
    | Hinv : invariant ?k _, _ : pte ?k m = Some ?e |- _ =>
        apply (not_pinned k (proj1 Hinv) m e); [done.. |]; by_obligation o r m (inspect k m e) false false
    end.

  (** ** Pieces of operations *)

  Lemma absent_not_exclusive k g m e :
    invariant k g → pte k m = Some e → kind e ≠ Present → is_exclusive (pages k (target e)) = false.
  Proof. intros [[] _] ? ?. destruct (kind e) eqn:?; horn. Qed.

  Lemma put_ok k g f : invariant k g → invariant (put f k) g.
  Proof.
    intros Hinv. unfold put. destruct (_ && _) eqn:Hlast; [|done].
    apply andb_true_iff in Hlast as [? Hnone]. rewrite (no_entry_spec k (proj1 Hinv)) in Hnone.
    destruct (no_ref k f) eqn:Hunheld.
    - apply free_page_ok; [done | done | | by apply no_ref_spec; [apply Hinv|]].
      intros m e He Hf. by specialize (Hnone m e He Hf).
    - apply free_slot_ok; [done|]. intros m e He Hf. by specialize (Hnone m e He Hf).
  Qed.

  Lemma try_free_slot_ok k g f : invariant k g → invariant (try_free_slot f k) g.
  Proof.
    intros Hinv. unfold try_free_slot. destruct (no_entry _ _ _) eqn:?; [|done].
    apply free_slot_ok, no_kind_spec; by try apply Hinv.
  Qed.

  Lemma new_copy_unused k g m : invariant k g → unused k g m (new_copy g m).
  Proof.
    intros [Hsound _]. do 2 (split; [done|]). intros r x Hx Hcopy. unfold new_copy in Hcopy.
    eapply (@infinite_is_fresh _ (search_infinite id)), elem_of_list_omap. exists r.
    split; [by apply (sound_pin _ Hsound r x)|]. instantiate (1 := λ r, generation_of m (copy (g (Ref r)))).
    cbn beta. rewrite Hcopy. simpl. by rewrite bool_decide_true.
  Qed.

  Lemma copy_page_ok k g m e w k' :
    invariant k g → pte k m = Some e → shared e = false → unpinned k (target e) →
    copy_page c m e w k = Some k' → invariant k' g.
  Proof. unfold copy_page, map_new, free_frame. intros. inv_guards. by apply put_ok, copy_ok. Qed.

  Lemma claim_unshared_ok k g m e w :
    invariant k g → pte k m = Some e → kind e = Present → unshared (inspect k m e) = true →
    invariant (claim m e w k) g.
  Proof. intros Hinv ? ? (? & ? & ?)%unshared_spec; [by apply claim_ok | by try apply Hinv..]. Qed.

  Lemma reuse_ok k g m e writes :
    invariant k g → pte k m = Some e → kind e = Present → unshared (inspect k m e) = true →
    invariant (reuse m e writes k) g.
  Proof. intros. unfold reuse. case_match; [|apply try_free_slot_ok]; by apply claim_unshared_ok. Qed.

  Lemma break_cow_ok k g m e writes k' :
    invariant k g → pte k m = Some e → kind e = Present → writable e = false →
    break_cow c m e writes k = Some k' → invariant k' g.
  Proof.
    intros Hinv ? ? ?. unfold break_cow. destruct (reuses _ _ _ _ _) eqn:?.
    - intros [= <-]. apply reuse_ok; try done.
      by_obligation reuse_only_unshared reuse_on_write m (inspect k m e) writes false.
    - apply copy_page_ok; try done.
      + destruct Hinv as [[] _]. horn.
      + apply (not_pinned k (proj1 Hinv) m e); [done.. |].
        by_obligation reuse_pinned reuse_on_write m (inspect k m e) writes false.
  Qed.

  Lemma put_spares f k : pte (put f k) = pte k ∧ ref (put f k) = ref k ∧ ∀ f', f' ≠ f → pages (put f k) f' = pages k f'.
  Proof. unfold put. repeat case_match; split_and!; try done; intros; by apply decide_False. Qed.

  Lemma copy_page_spares k m e w k' n :
    copy_page c m e w k = Some k' → n ≠ m → pte k' n = pte k n ∧ ref k' = ref k.
  Proof.
    unfold copy_page, map_new. intros. inv_guards.
    edestruct put_spares as (-> & -> & _). split; [by apply decide_False | done].
  Qed.

  Lemma unshare_marks k g m e k' :
    invariant k g → pte k m = Some e → kind e = Present → break_cow c m e false k = Some k' →
    ∃ e', pte k' m = Some e' ∧ kind e' = Present ∧ is_exclusive (pages k' (target e')) = true.
  Proof.
    intros [Hsound _] He ?. unfold break_cow, copy_page, map_new, free_frame. case_match; intros; inv_guards.
    - exists (with_writable false e). unfold reuse, try_free_slot.
      repeat case_match; simpl; unfold update; by rewrite !decide_True.
    - exists (pte_to (Pool (pick c k)) false). edestruct put_spares as (-> & _ & ->).
      + simpl. unfold update. by rewrite !decide_True.
      + destruct (sound_entry _ Hsound m e He) as (_ & Hused & _). simpl. intros Hsame.
        rewrite <-Hsame in Hused. destruct Hused; [done | congruence].
  Qed.

  (** ** The operations *)

  Lemma map_page_ok k g m what k' :
    invariant k g → map_page c m what k = Some k' → invariant k' (eager_map m what g).
  Proof.
    intros Hinv. pose proof (new_copy_unused k g m Hinv). destruct (proj2 Hinv) as [Hzero Hfile _ _ _ _ _ _].
    unfold map_page, eager_map, map_new, free_frame. destruct what; intros; inv_guards.
    - by apply map_new_ok.
    - rewrite <-Hzero. apply map_read_only_ok; auto with bool.
    - rewrite Hfile. apply map_read_only_ok; auto with bool.
    - apply map_shared_ok; auto with bool.
  Qed.

  Lemma mprotect_ok k g m k' : invariant k g → mprotect c m k = Some k' → invariant k' g.
  Proof.
    unfold mprotect. intros Hinv (e & He & ?)%bind_Some. inv_guards.
    apply (write_protect_ok k g) with (m := m) (e := e) in Hinv; [|done..].
    assert (pte (set_writable m e false k) m = Some (with_writable false e)) by by apply decide_True.
    generalize dependent (set_writable m e false k). clear He k. intros k Hinv He.
    destruct (_ && _) eqn:Hyes; [|done]. rewrite !andb_true_iff, bool_decide_eq_true in Hyes.
    destruct Hyes as [[Hpresent ?] ?].
    assert (owned (inspect k m (with_writable false e)) = true) as [Hunshared Hflag]%andb_true_iff.
    { by_obligation mprotect_only_owned writable_on_mprotect m (inspect k m (with_writable false e)) false false. }
    apply unshared_spec in Hunshared as (? & ? & ?); [|by try apply Hinv..].
    apply make_writable_ok; try done. by apply implb_true_iff.
  Qed.

  Lemma fork_page_ok before g0 k g from to k' :
    invariant before g0 → invariant k g → pte k from = pte before from → ref k = ref before →
    fork_page c before from to k = Some k' → invariant k' (eager_fork_page from to g).
  Proof.
    intros Hbefore Hinv Hfrom Hrefs. unfold fork_page, eager_fork_page. intros Hstep. inv_guards.
    pose proof (new_copy_unused k g to Hinv) as Hunused.
    destruct (pte k from) as [e|] eqn:He; symmetry in Hfrom.
    2:{ inv_guards. rewrite (faithful_no_entry _ _ (proj2 Hinv) from He). by apply stay_unmapped_ok. }
    destruct (live_holder k g (Mapping from) (target e) Hinv) as (Hlive & _); [simpl; by rewrite He|].
    destruct (faithful_entry _ _ (proj2 Hinv) from e He) as (Hdue & Hvalue & -> & _).
    rewrite (bool_decide_false _ Hlive), orb_false_l.
    destruct (_ && _) eqn:Hcopies in Hstep.
    - unfold map_new, free_frame in Hstep. inv_guards.
      replace (shared e) with false by (symmetry; by apply (sound_entry _ (proj1 Hinv) from e)).
      rewrite Hvalue, Hdue. by apply map_new_ok.
    - inv_guards.
      assert (unpinned k (target e)) as Hunpinned.
      { unfold unpinned. rewrite Hrefs. case_bool_decide.
        - clear Hinv. spared fork_spares_pinned share_on_fork from.
        - clear Hinv Hunused Hcopies. destruct Hbefore as [[] _]. horn. }
      assert (is_exclusive (pages (prepare_to_share from e k) (target e)) = false).
      { unfold prepare_to_share. clear Hcopies. case_bool_decide; simpl.
        - unfold update. by rewrite decide_True.
        - by apply (absent_not_exclusive k g from). }
      assert (ref (prepare_to_share from e k) = ref k) as Hsame by (unfold prepare_to_share; by case_match).
      apply (share_ok _ _ from (after_sharing e)); unfold unused, unpinned; rewrite ?Hsame; try done.
      + by apply prepare_to_share_ok.
      + by apply decide_True.
  Qed.

  Lemma fork_page_spares before k from to k' n :
    fork_page c before from to k = Some k' → page_of n ≠ page_of from → page_of n ≠ page_of to →
    pte k' n = pte k n ∧ ref k' = ref k.
  Proof.
    unfold fork_page, map_new, prepare_to_share. intros. inv_guards.
    repeat case_match; inv_guards; simpl; unfold update; by rewrite ?decide_False by congruence.
  Qed.

  Lemma fork_pages_spare parent child k l k' n :
    fork_pages c parent child k l = Some k' → page_of n ∉ l → pte k' n = pte k n ∧ ref k' = ref k.
  Proof.
    revert k'. induction l as [|a l IH]; simpl; intros k' Hstep Hn; [by inv_guards|].
    apply bind_Some in Hstep as (k1 & [<- <-]%IH & Hstep); [|set_solver+ Hn].
    eapply fork_page_spares; [done | set_solver+ Hn..].
  Qed.

  Lemma fork_pages_ok parent child k g l k' :
    invariant k g → NoDup l → fork_pages c parent child k l = Some k' → invariant k' (eager_fork parent child g l).
  Proof.
    intros Hinv Hl. revert k'. induction Hl as [|a l Hnew _ IH]; simpl; intros k' Hstep; [by inv_guards|].
    apply bind_Some in Hstep as (k1 & Hrest & Hstep).
    destruct (fork_pages_spare _ _ _ _ _ (At parent a) Hrest Hnew).
    apply (fork_page_ok k g k1); auto.
  Qed.

  Lemma write_fault_ok k g m k' : invariant k g → handle_write_fault c m k = Some k' → invariant k' g.
  Proof.
    unfold handle_write_fault, read_only, present.
    intros Hinv (e & ? & (after & Hbreak & Hrest)%bind_Some)%bind_Some. inv_guards.
    assert (invariant after g) as Hafter by by eapply break_cow_ok.
    unfold break_cow in Hbreak. destruct (reuses _ _ _ _ _); [by inv_guards|].
    set (n := At _ _) in Hrest.
    destruct (copy_page_spares _ _ _ _ _ n Hbreak) as [Hpte Hrefs].
    { intros Hsame%(f_equal page_of). simpl in Hsame. lia. }
    clearbody n. unfold precopy in Hrest.
    destruct (present k n) as [next|] eqn:Hnext; [|by inv_guards].
    destruct (_ && _) eqn:?; [|by inv_guards]. unfold present in Hnext. destruct (on precopy_installs).
    - inv_guards. eapply copy_page_ok; [exact Hafter | by rewrite Hpte | done | | done].
      unfold unpinned. rewrite Hrefs. clear Hafter. spared precopy_spares_pinned precopy_next n.
    - unfold free_frame in Hrest. inv_guards. by apply new_page_ok.
  Qed.

  Lemma hold_owned_ok k g m e r writes long k' :
    invariant k g → on with_pins = true → r ∈ refs → pte k m = Some e → kind e = Present →
    (if is_anon (target e) then owned (inspect k m e)
     else shared e || negb writes && answer may_go_stale (Sight (inspect k m e) quiet false writes long)) = true →
    hold m r writes long k = Some k' → invariant k' (update (Ref r) (g (Mapping m)) g).
  Proof.
    intros Hinv ? ? He ? Hmay. unfold hold. rewrite He. intros [= <-].
    destruct (is_anon (target e)) eqn:?.
    - apply andb_true_iff in Hmay as [Hunshared Hflag]. rewrite implb_true_iff in Hflag.
      apply unshared_spec in Hunshared as (? & ? & ?); [|by try apply Hinv..].
      apply hold_ok; try done; [eauto | congruence].
    - apply hold_ok; try done; [congruence.. | lia].
  Qed.

  Lemma take_pin_ok k g m r writes long k' :
    invariant k g → take_pin c m r writes long k = Some k' → invariant k' (update (Ref r) (g (Mapping m)) g).
  Proof.
    unfold take_pin, present. intros Hinv (e & ? & Hstep)%bind_Some. inv_guards.
    destruct (writable e) eqn:Hwritable; [|inv_guards; destruct (ask_pin c unshare_on_read_pin _ _ _ _) eqn:?].
    - eapply hold_owned_ok; try done. destruct (is_anon (target e)) eqn:?.
      + apply possible_owned; [by eapply inspect_possible | by right].
      + destruct (sound_entry _ (proj1 Hinv) m e) as (_ & _ & (_ & <- & _) & _); [done..|]. by rewrite Hwritable.
    - apply bind_Some in Hstep as (after & Hbreak & Hstep).
      destruct (unshare_marks k g m e after) as (e' & ? & ? & Hmarked); [done..|].
      assert (invariant after g) as Hafter by by eapply break_cow_ok.
      eapply (hold_owned_ok after); try done.
      assert (owned (inspect after m e') = true) as Howned.
      { apply possible_owned; [by eapply inspect_possible | by left]. }
      replace (is_anon (target e')) with true; [done|].
      unfold owned, unshared in Howned. simpl in Howned. by destruct (is_anon (target e')).
    - subst. eapply hold_owned_ok; try done. destruct (is_anon (target e)) eqn:Hanon.
      all: assert (possible (inspect k m e) = true) as Hdemand by by eapply inspect_possible.
      all: apply (obliged pin_only_owned unshare_on_read_pin m _ false long) in Hdemand.
      all: unfold demands, ask_pin in *; cbn [anon pte_writable inspect] in *; rewrite Hanon in Hdemand; lia.
  Qed.

  (** What is true of a page once a swap entry has been replaced by a read-only one. *)
  Lemma swapped_ok k g m old :
    invariant k g → swapped k m = Some old →
    let (after, e) := (map_from_swap m (target old) k, pte_to (target old) false) in
    invariant after g ∧ pte after m = Some e ∧ is_anon (target old) = true ∧ unpinned after (target old) ∧
    is_exclusive (pages after (target old)) = false ∧ slot (pages after (target old)) = Cached ∧
    (was_exclusive old = true → unshared (inspect after m e) = true).
  Proof.
    unfold swapped. intros Hinv ?. inv_guards.
    assert (invariant (map_from_swap m (target old) k) g) as Hafter.
    { apply map_from_swap_ok; try done. by apply no_kind_spec; [apply Hinv|]. }
    split_and!.
    - done.
    - by apply decide_True.
    - clear Hafter. destruct Hinv as [[] _]. horn.
    - intros r x ? ?. simpl in *. clear Hafter. destruct Hinv as [[] _]. horn.
    - simpl. unfold update. rewrite decide_True by done. apply (absent_not_exclusive k g m old); [done.. | congruence].
    - simpl. unfold update. by rewrite decide_True.
    - intros ?. apply unshared_spec; [apply Hafter | by apply decide_True | done |]. clear Hafter. unfold map_from_swap.
      destruct Hinv as [[] _]. split_and!; unfold_changes; horn.
  Qed.

  Lemma swap_in_ok k g m writes k' : invariant k g → swap_in c m writes k = Some k' → invariant k' g.
  Proof.
    unfold swap_in. intros Hinv (old & Hold & Hstep)%bind_Some.
    destruct (swapped_ok k g m old Hinv Hold) as (Hafter & ? & ? & Hunpinned & Hflag & Hslot & Hown).
    set (e := pte_to (target old) false) in *. set (after := map_from_swap m (target old) k) in *.
    destruct (ask_swapin c copy_on_swapin _ _ _ _); [by eapply copy_page_ok|]. injection Hstep as <-.
    destruct (ask_swapin c reuse_on_swapin _ _ _ _) eqn:Hyes; [|done].
    enough (unshared (inspect after m e) = true).
    { destruct (ask_swapin c free_slot_on_swapin _ _ _ _); [apply try_free_slot_ok|]; by apply claim_unshared_ok. }
    unfold ask_swapin in Hyes. fold e in Hyes. destruct (was_exclusive old); [by apply Hown|].
    assert (showing_exclusive false (inspect after m e) = inspect after m e) as Ht by (by rewrite <-Hflag).
    rewrite Ht in Hyes. clear Ht Hown Hold.
    assert (in_swapcache (inspect after m e) = true) by (cbn [in_swapcache inspect e target pte_to]; by rewrite Hslot).
    assert (is_pinned (inspect after m e) = false).
    { apply not_true_is_false. intros (r & x & Hx & Hat)%is_pinned_spec; [|by try apply Hafter..].
      specialize (Hunpinned r x Hx Hat). congruence. }
    assert (kind e = Present ∧ writable e = false) as [? ?] by done. clearbody e.
    by_obligation swapin_only_unshared reuse_on_swapin m (inspect after m e) writes false.
  Qed.

  Lemma unuse_ok k g m k' : invariant k g → unuse c m k = Some k' → invariant k' g.
  Proof.
    unfold unuse. intros Hinv (old & Hold & (mapped & Hstep & ->)%fmap_Some)%bind_Some. apply try_free_slot_ok.
    destruct (swapped_ok k g m old Hinv Hold) as (? & ? & _ & ? & _ & _ & Hown).
    destruct (ask_swapin _ _ _ _ _ _); [by eapply copy_page_ok|]. injection Hstep as <-.
    destruct (was_exclusive old); [|done]. apply claim_unshared_ok; auto.
  Qed.

  Lemma finish_migration_ok k g m k' : invariant k g → finish_migration c m k = Some k' → invariant k' g.
  Proof.
    unfold finish_migration, free_frame. intros Hinv (e & _ & Hstep)%bind_Some. inv_guards.
    destruct (some_entry k (proj1 Hinv) (target e) (of_kind MigrationEntry)) as (n & e' & Hn & Hsame & Hkind); [done|].
    apply bool_decide_eq_true in Hkind. rewrite <-Hsame in Hstep.
    pose proof (remap_ok k g Hinv n e' Hn Hkind) as Hafter.
    destruct (no_ref _ _) eqn:?; inv_guards; [|done].
    apply relocate_ok; try done; [|by apply no_ref_spec; [apply Hafter|]].
    clear -Hinv Hn Hkind. destruct Hinv as [[] _]. horn.
  Qed.

  Lemma merge_page_ok k g m outcome k' : invariant k g → merge_page c m outcome k = Some k' → invariant k' g.
  Proof.
    unfold merge_page, present. intros Hinv (e & ? & Hstep)%bind_Some. inv_guards.
    destruct (ask _ _ _ _ _) eqn:?; [|by inv_guards].
    assert (unpinned k (target e)) by spared ksm_spares_pinned merge_on_ksm m.
    unfold is_duplicate in Hstep. destruct outcome as [| |n]; inv_guards; [by apply protect_ok | by apply promote_ok|].
    assert (Pool n ≠ target e) by congruence.
    apply put_ok, (merge_ok _ _ _ (with_writable false e)); try done; simpl; unfold update.
    - by apply protect_ok.
    - by apply decide_True.
    - by rewrite decide_False.
    - by rewrite decide_False, decide_True.
    - intros other e'. case_decide; [intros [= <-]; simpl; congruence|]. by apply no_kind_spec; [apply Hinv|].
  Qed.

  Theorem perform_ok a k g k' : invariant k g → perform c a k = Some k' → invariant k' (eager_step a k g).
  Proof.
    intros Hinv. destruct a; simpl.
    - by apply map_page_ok.
    - unfold unmap. intros. inv_guards. by apply put_ok, unmap_ok.
    - unfold fork. intros. inv_guards. eapply fork_pages_ok; [done | | done].
      rewrite reverse_Permutation. apply NoDup_seq.
    - unfold store. intros. inv_guards. by apply write_ok.
    - by apply write_fault_ok.
    - by apply take_pin_ok.
    - unfold unshare_for, read_only, present. intros. inv_guards. by eapply break_cow_ok.
    - unfold release. intros. inv_guards. by apply put_ok, release_ok.
    - unfold write_protect. intros. inv_guards. by apply write_protect_ok.
    - by apply mprotect_ok.
    - unfold swap_out, present. intros. inv_guards. destruct (ask _ _ _ _ _) eqn:?; [|done].
      apply unmap_to_swap_ok; try done. spared swap_spares_pinned unmap_on_swap m.
    - by apply swap_in_ok.
    - by apply unuse_ok.
    - unfold evict. intros. inv_guards. apply evict_ok; try done. intros n e' ? ?.
      eapply bool_decide_eq_true_1, negb_false_iff, (no_entry_spec k (proj1 Hinv) _ (negb ∘ of_kind SwapEntry)); done.
    - unfold uncache. intros. inv_guards. by apply try_free_slot_ok.
    - unfold start_migration, present. intros. inv_guards. destruct (ask _ _ _ _ _) eqn:?; [|done].
      apply unmap_to_migrate_ok; try done. spared migration_spares_pinned unmap_on_migrate m.
    - by apply finish_migration_ok.
    - by apply merge_page_ok.
  Qed.
End steps.
