(** What the counts that a rule sees say about the holders. Every page that a rule meets is [possible]. *)
From Cowcheck Require Import Options cop.proof.Sat.
From Cowcheck Require Export cop.proof.Holders.

Lemma one_element {A} (l : list A) x : NoDup l → x ∈ l → length l = 1 ↔ ∀ y, y ∈ l → y = x.
Proof.
  intros Hnodup Hx. split; [destruct l as [|? [|]]; set_solver|]. intros Hall.
  rewrite (NoDup_Permutation l [x]); [done | done | apply NoDup_singleton | set_solver].
Qed.

Lemma some_length {A} (l : list A) x : x ∈ l → 1 ≤ length l.
Proof. inversion 1; simpl; lia. Qed.

Lemma filter_fewer {A} (test test' : A → bool) l :
  (∀ x, test x ==> test' x = true) → length (List.filter test l) ≤ length (List.filter test' l).
Proof.
  intros Hless. induction l as [|x l IH]; [done|]. specialize (Hless x). simpl.
  destruct (test x), (test' x); simpl in *; lia.
Qed.

Lemma filter_all {A} (test : A → bool) l :
  if forallb test l then length (List.filter test l) = length l else length (List.filter test l) < length l.
Proof. induction l as [|x l IH]; [done|]. simpl. destruct (test x), (forallb test l); simpl; lia. Qed.

Lemma forallb_spec {A} (test : A → bool) l : forallb test l = true ↔ ∀ x, x ∈ l → test x = true.
Proof. rewrite forallb_forall. by setoid_rewrite elem_of_list_In. Qed.

Ltac clauses := repeat match goal with |- _ && _ = true => apply andb_true_iff; split end;
  try (apply implb_intro; intros ?).

Section counts.
  Context `{layout, design, commitments} (s : state) (Hs : invariant s) (m : mapping) (e : entry) (Hm :
    pte s m = Some e).
  Notation t := (inspect s m e).
  Notation f := (target e).

  Lemma such_nodup some : NoDup (such s some).
  Proof.
    apply NoDup_ListNoDup, List.NoDup_filter, NoDup_ListNoDup. unfold mappings.
    induction (NoDup_seq 0 num_procs) as [|p procs Hnew _ IH]; [constructor|].
    rewrite bind_cons. apply NoDup_app. split_and!; [|set_solver+ Hnew|done].
    apply NoDup_fmap_2; [congruence | apply NoDup_seq].
  Qed.

  Lemma near_self : t present || t anon && (t pinned || t lent || t ksm || t in_swapcache) ==> near s e f = true.
  Proof.
    assert ((count_at s m e swapcount >? 0)%Z ==> near s e f = true); [|unfold near in *; by_formulas].
    apply implb_intro. simpl. destruct (swap_entries s e) as [|n ?] eqn:Hswaps; [done|]. intros _.
    assert (n ∈ swap_entries s e) as (e' & _ & ?)%(such_spec _ Hs) by (rewrite Hswaps; left). unfold near in *.
    expand. sat.
  Qed.

  (** ** Entries *)

  Lemma mapped_near n e' : pte s n = Some e' → t present && is_present (kind e')
    && same_folio s f (target e') = true → n ∈ folio_maps s e.
  Proof.
    intros Hn ?. apply (such_spec _ Hs). exists e'. split; [done|]. pose proof near_self. unfold near in *. expand. sat.
  Qed.

  Lemma counts_itself : t present = true → m ∈ folio_maps s e.
  Proof. intros. apply (mapped_near m e Hm). expand. sat. Qed.

  Lemma unit_spec u : u ∈ units s e ↔ ∃ n, u = unit_of s e n ∧ n ∈ folio_maps s e.
  Proof. unfold units. by rewrite elem_of_remove_dups, elem_of_list_fmap. Qed.

  Lemma unit_is_own n : is_own m (unit_of s e n) = is_own m n.
  Proof. unfold unit_of. by case_match. Qed.

  Lemma one_mm_by_units : t one_mm = forallb (is_own m) (units s e).
  Proof.
    apply eq_true_iff_eq. simpl. rewrite !forallb_spec. setoid_rewrite unit_spec. split.
    - intros Hall ? (n & -> & ?). rewrite unit_is_own. auto.
    - intros Hall n ?. rewrite <-unit_is_own. eauto.
  Qed.

  Lemma one_mm_spec n e' :
    pte s n = Some e' → t one_mm && t present && is_present (kind e') && same_folio s f (target e') ==>
      (proc_of n == proc_of m) = true.
  Proof.
    intros Hn. apply implb_intro. intros ?.
    apply (proj1 (forallb_spec (is_own m) (folio_maps s e))); [compute_bits; sat|].
    apply (mapped_near n e' Hn). sat.
  Qed.

  Lemma small_units n : t large = false → n ∈ units s e ↔ n ∈ folio_maps s e.
  Proof. cbn. intros Hsmall. rewrite unit_spec. unfold unit_of. rewrite Hsmall. naive_solver. Qed.

  Lemma on_own_page n e' : pte s n = Some e' → is_present (kind e') = true → n ∈ page_maps s (target e').
  Proof. intros. apply (such_spec _ Hs). exists e'. split; [done|]. expand. sat. Qed.

  Lemma mapcount_covers : t present && t large = true → (Z.of_nat (length (page_maps s f)) ≤ t # mapcount)%Z.
  Proof.
    intros [Hpresent Hlarge]%andb_true_iff. cbn in *. rewrite Hlarge. case_match; [|done]. apply inj_le.
    eapply (proj1 (Forall_forall _ _) (proj1 (list_max_le _ _) (le_n _))), elem_of_list_fmap.
    exists m. rewrite Hm. split; [done | by apply counts_itself].
  Qed.

  Lemma only_mapping n e' :
    pte s n = Some e' → target e' = f → t present && is_present (kind e') && (t # mapcount =? 1)%Z = true → n = m.
  Proof.
    intros Hn Hsame [[Hpresent ?]%andb_true_iff Hone%Z.eqb_eq]%andb_true_iff. destruct (t large) eqn:Hlarge.
    - pose proof (on_own_page m e Hm Hpresent) as Hself. pose proof (some_length _ _ Hself).
      apply (one_element (page_maps s f) m (such_nodup _) Hself); [|rewrite <-Hsame; by apply on_own_page].
      pose proof mapcount_covers as Hcovers. rewrite Hpresent, Hlarge in Hcovers. specialize (Hcovers eq_refl). lia.
    - apply (one_element (units s e) m); [apply NoDup_remove_dups | by apply small_units, counts_itself | |].
      + cbn in Hone, Hlarge. rewrite Hlarge in Hone. lia.
      + apply small_units, (mapped_near n e' Hn); [done|]. expand. sat.
  Qed.

  Lemma swapcount_spec : (t # swapcount =? 0)%Z = false ↔ ∃ n e', pte s n = Some e' ∧ is_swap (kind e')
    && near s e (target e') = true.
  Proof.
    setoid_rewrite <-(such_spec _ Hs (λ _ e', is_swap (kind e') && near s e (target e'))). cbn. fold (swap_entries s e).
    destruct (swap_entries s e); split; [done | set_solver+ | set_solver+ | done].
  Qed.

  Lemma no_swap_entry n e' : pte s n = Some e' → t present && (t # swapcount =? 0)%Z && same_folio s f (target e') ==>
    negb (is_swap (kind e')) = true.
  Proof.
    intros Hn. pose proof near_self.
    destruct (is_swap (kind e') && near s e (target e')) eqn:?; [|unfold near in *; sat].
    rewrite (proj2 swapcount_spec) by eauto. sat.
  Qed.

  Lemma mapped_once : t present && t large && t one_mm = true → (t # mapcount = 1)%Z.
  Proof.
    intros Hcase. assert (t present = true ∧ has s f Large = true) as [Hpresent Hlarge] by (split; compute_bits; sat).
    assert (∀ n e', pte s n = Some e' → is_present (kind e') && same_folio s f (target e') = true →
      length (page_maps s (target e')) = 1) as Hone.
    { intros n e' Hn [? Hfolio]%andb_true_iff. apply (one_element _ n (such_nodup _)); [by apply on_own_page|].
      intros n' (e'' & Hn' & [? Hsame%bool_decide_eq_true]%andb_true_iff)%(such_spec _ Hs).
      pose proof (one_mm_spec n e' Hn). pose proof (one_mm_spec n' e'' Hn') as Hown. rewrite Hsame in Hown.
      apply (faithful_once _ Hs n n' (target e'));
        [by apply frame_of_entry | rewrite <-Hsame; by apply frame_of_entry | |].
      - destruct (same_folio_cases _ _ _ Hfolio) as [[? _] | ?]; sat.
      - transitivity (proc_of m); [|symmetry]; eapply bool_decide_eq_true_1; sat. }
    assert (length (page_maps s f) = 1) as Hself by (apply (Hone m e Hm); expand; sat).
    pose proof mapcount_covers as Hcovers.
    enough (t # mapcount ≤ 1)%Z by (assert (t present && t large = true) as ?%Hcovers by sat; lia).
    cbn. rewrite Hlarge. case_match; [|lia]. apply (inj_le _ 1), list_max_le, Forall_fmap, Forall_forall.
    intros n (e' & Hn & ?)%(such_spec _ Hs). simpl. rewrite Hn. simpl. rewrite (Hone n e' Hn); [done|].
    unfold near in *. sat.
  Qed.

  Lemma alone_counts : t present && t anon && t alone && negb (t large) = true →
    (t # mapcount = 1 ∧ t # swapcount = 0)%Z.
  Proof.
    intros [[[Hpresent Hanon]%andb_true_iff Halone]%andb_true_iff Hsmall%negb_true_iff]%andb_true_iff.
    assert (∀ n e', pte s n = Some e' → near s e (target e') = true → n = m) as Hunique.
    { intros n e' Hn [_ [[_ ?] | ?]%same_folio_cases]%andb_true_iff;
      [by apply (alone_unique _ Hs m e n e') | compute_bits; sat]. }
    split.
    - cbn in Hsmall |- *. rewrite Hsmall. apply (f_equal Z.of_nat (y := 1)).
      apply (one_element _ m); [apply NoDup_remove_dups | by apply small_units, counts_itself|].
      intros n (e' & Hn & [_ ?]%andb_true_iff)%small_units%(such_spec _ Hs); eauto.
    - apply Z.eqb_eq, not_false_is_true. intros (n & e' & Hn & [? ?]%andb_true_iff)%swapcount_spec.
      rewrite (Hunique n e'), Hm in Hn by done. injection Hn as <-. by_formulas.
  Qed.

  (** ** References *)

  Lemma counted r x test : ref s r = Some x → near s e (held x) && test r x ==> (refs_in_folio s e test >? 0)%Z = true.
  Proof. intros. apply implb_intro. unfold refs_in_folio. rewrite (refs_spec _ Hs). eauto. Qed.

  Lemma fewer_refs (test test' : nat → reference → bool) :
    (∀ r x, test r x ==> test' r x = true) → (refs_in_folio s e test <=? refs_in_folio s e test')%Z = true.
  Proof.
    intros Hless. apply Z.leb_le, inj_le, filter_fewer. intros r. destruct (ref s r) as [x|]; [|done].
    specialize (Hless r x). simpl. sat.
  Qed.

  Lemma refs_nonnegative test : (0 ≤ refs_in_folio s e test)%Z.
  Proof. apply Zle_0_nat. Qed.

  Lemma own_page_in_span x : held x = f → in_span s m e x = true.
  Proof. intros Hsame. apply (any_spec _ Hs). exists m, e. by rewrite span_self, Hsame, is_refl. Qed.

  (** No reference is on any page of a folio whose counts show none. *)
  Lemma unheld_spec f' test :
    (t # folio_pins + t # folio_gets =? 0)%Z && near s e f' ==> negb (any_ref (ref s) f' test) = true.
  Proof.
    destruct (any_ref _ _ _) eqn:Hheld; [|sat]. apply (any_ref_spec _ Hs) in Hheld as (r & x & Hx & <- & _).
    pose proof (counted r x (λ _ x, is_pin x) Hx). pose proof (counted r x (λ _ x, negb (is_pin x)) Hx).
    pose proof (refs_nonnegative (λ _ x, is_pin x)). pose proof (refs_nonnegative (λ _ x, negb (is_pin x))). cbn in *.
    destruct (near _ _ _), (is_pin x); simpl in *; rewrite ?andb_false_r; try done; rewrite (proj2 (Z.eqb_neq _ _));
      try done;
      repeat match goal with H : (_ >? _)%Z = true |- _ => apply Z.gtb_lt in H end; lia.
  Qed.

  Lemma counts_alone :
    t present && t anon && (t # mapcount =? 1)%Z && (t # swapcount =? 0)%Z
    && (if t pmd then t # gets =? 0 else t # foreign_gets =? 0)%Z = true → t alone = true.
  Proof.
    intros Hcase. assert (is_anon f = true) as Hanon by (compute_bits; sat).
    destruct (is_bound s f) eqn:Hbound; [by_formulas|]. apply (alone_spec _ Hs); [done|].
    intros [n|r|a]; simpl; [intros (e' & Hn & Hsame)%fmap_Some | intros (x & Hx & Hsame)%fmap_Some | intros [= Hsame];
      by rewrite <-Hsame in Hanon].
    - symmetry in Hsame. rewrite (only_mapping n e'); try done. pose proof (no_swap_entry n e' Hn).
      pose proof (is_calm _ Hs n e' m e Hn Hm (eq_sym Hsame)). by_formulas.
    - assert (is_pin x ==> is_pinned s f = true) by (apply implb_intro; intros; apply (any_ref_spec _ Hs); eauto).
      assert (e Huge || is_foreign s m e r = false) as [Hsmall Hown%negb_false_iff]%orb_false_iff.
      { assert (∀ test, (refs_in_folio s e test =? 0)%Z ==> negb (near s e (held x) && test r x) = true) as Hnone.
        { intros test. pose proof (counted r x test Hx).
          destruct (Z.eqb_spec (refs_in_folio s e test) 0) as [Hzero|]; [|done].
          rewrite Hzero in *. change (0 >? 0)%Z with false in *. sat. }
        pose proof (Hnone (λ _ x, negb (is_pin x) && in_span s m e x)).
        pose proof (Hnone (λ r x, negb (is_pin x) && in_span s m e x && is_foreign s m e r)).
        pose proof near_self. pose proof (own_page_in_span x (eq_sym Hsame)). rewrite <-Hsame in *. expand.
        cbn [count_at] in *. sat. }
      apply (any_spec _ Hs) in Hown as (n & e' & _ & Hown). unfold span in Hown. rewrite Hsmall in Hown. inv_guards.
      by subst.
  Qed.

  (** ** Every page is possible *)

  Lemma flags_possible : possible_flags t = true.
  Proof. unfold possible_flags, storable, untracked_now, owned, bound, unshared. by_formulas. Qed.

  Lemma entries_possible : possible_entries t = true.
  Proof.
    unfold possible_entries. rewrite !Z.geb_leb. clauses.
    - apply Z.leb_le, Zle_0_nat.
    - assert (m ∈ folio_maps s e) as Hself by by apply counts_itself.
      assert (unit_of s e m ∈ units s e) as Hunit by (apply unit_spec; eauto).
      apply andb_true_iff. rewrite !Z.leb_le. split.
      + destruct (t large) eqn:Hlarge; [|cbn in Hlarge |- *; rewrite Hlarge; apply some_length in Hunit; lia].
        etransitivity; [|apply mapcount_covers; sat]. by eapply (inj_le 1), some_length, on_own_page.
      + eapply (inj_le 1), some_length, elem_of_filter. split; [done|]. rewrite unit_is_own. apply is_refl.
    - rewrite one_mm_by_units. pose proof (filter_all (is_own m) (units s e)). cbn.
      destruct (forallb _ _); [apply Z.eqb_eq | apply Z.ltb_lt]; lia.
    - cbn. destruct (has s f Large) eqn:?; [|by rewrite !Z.eqb_refl].
      assert (is_part f = true) as Hpart by by_formulas. apply Z.leb_le.
      destruct f as [? [|? [|]]| |]; try done; simpl in *; [by rewrite andb_false_r in Hpart | lia].
    - by apply Z.eqb_eq, mapped_once.
    - destruct alone_counts as [-> ->]; done.
    - by apply counts_alone.
    - compute_bits. sat.
    - destruct (t # swapcount =? 0)%Z eqn:Hswaps.
      + apply Z.eqb_eq in Hswaps. compute_bits. rewrite Hswaps in *. change (0 >? 0)%Z with false in *. by_formulas.
      + apply swapcount_spec in
        Hswaps as (n & e' & Hn & [? [? [[_ ?] | ?]%same_folio_cases]%andb_true_iff]%andb_true_iff); by_formulas.
    - pose proof near_self. apply (any_spec _ Hs). exists m, e. split; [done | by_formulas].
  Qed.

  Lemma references_possible : possible_references t = true.
  Proof.
    pose proof near_self as Hnear. unfold possible_references. cbn [number inspect count_at].
    clauses; try apply Z.leb_le, refs_nonnegative; try (apply fewer_refs; intros; sat).
    - assert (is_pinned s f = true) as (r & x & Hx & Hsame & ?)%(any_ref_spec _ Hs) by (compute_bits; sat).
      apply (refs_spec _ Hs). exists r, x. rewrite own_page_in_span, Hsame by done. split; [done | sat].
    - assert (is_lent s f = true) as (r & x & Hx & Hsame & ?)%(any_ref_spec _ Hs) by (compute_bits; sat).
      apply (refs_spec _ Hs). exists r, x. rewrite own_page_in_span, Hsame by done. split; [done | sat].
    - inv_guards. match goal with H : (_ >? _)%Z = true |- _ => apply (refs_spec _ Hs) in
      H as (r & x & Hx & [Hnear' [? Hspan]%andb_true_iff]%andb_true_iff) end.
      apply (any_spec _ Hs) in Hspan as (n & e' & Hn & [Hspan Hsame%bool_decide_eq_true]%andb_true_iff).
      assert (is_pinned s (target e') = true) by (apply (any_ref_spec _ Hs); eauto).
      pose proof (folio_facts s f (target e')).
      unfold span in Hspan. destruct (e Huge); inv_guards; subst; inv_guards; by_formulas.
    - inv_guards. match goal with H : (_ >? _)%Z = true |- _ => apply (refs_spec _ Hs) in
      H as (r & x & Hx & [[_ Hfolio]%andb_true_iff ?]%andb_true_iff) end.
      apply same_folio_cases in Hfolio as [[_ ?] | ?]; [apply (any_ref_spec _ Hs); eauto | compute_bits; sat].
    - match goal with H : (_ >? _)%Z = true |- _ => apply (refs_spec _ Hs) in
      H as (r & x & Hx%(references_fit _ Hs) & ?) end.
      unfold sound_reference in Hx. sat.
    - match goal with H : (_ >? _)%Z = true |- _ => apply (refs_spec _ Hs) in
      H as (r & x & Hx%(references_fit _ Hs) & ?) end.
      unfold sound_reference in Hx. sat.
  Qed.

  Lemma inspect_possible : possible t = true.
  Proof. unfold possible. by rewrite flags_possible, entries_possible, references_possible. Qed.
End counts.
