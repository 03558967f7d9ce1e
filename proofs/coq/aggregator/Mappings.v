(** Facts about lists of mappings and histories that hold whatever the scheme. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export aggregator.Folio.
Local Open Scope Z_scope.

Lemma how_many_nonneg m : 0 <= how_many m.
Proof. unfold how_many. lia. Qed.
Lemma how_many_cons id m : how_many (id :: m) = how_many m + 1.
Proof. unfold how_many. cbn [length]. lia. Qed.
Lemma how_many_batch id pages m : how_many (repeat id pages ++ m) = how_many m + Z.of_nat pages.
Proof. unfold how_many. rewrite app_length, repeat_length. lia. Qed.
Lemma how_many_map f m : how_many (map f m) = how_many m.
Proof. unfold how_many. now rewrite map_length. Qed.
Lemma how_many_perm m m' : Permutation m m' -> how_many m = how_many m'.
Proof. unfold how_many. now intros ->. Qed.

Lemma held_by_le id m : held_by id m <= how_many m.
Proof. apply inj_le, count_occ_bound. Qed.
Lemma held_by_other owner id m : all_belong_to owner m -> owner <> id -> held_by id m = 0.
Proof. intros ->%Forall_eq_repeat ?. unfold held_by. now rewrite count_occ_repeat_neq by auto. Qed.
Lemma held_by_batch x id pages m :
  held_by x (repeat id pages ++ m) = held_by x m + if x =? id then Z.of_nat pages else 0.
Proof.
  unfold held_by. rewrite count_occ_app. destruct (Z.eqb_spec x id).
  - rewrite count_occ_repeat_eq; lia.
  - rewrite count_occ_repeat_neq; lia.
Qed.

(** * The sum of a weight over all mappings *)

Fixpoint total (weight : Z -> Z) (m : list Z) : Z :=
  match m with [] => 0 | id :: rest => total weight rest + weight id end.

Lemma total_batch w id pages m : total w (repeat id pages ++ m) = total w m + w id * Z.of_nat pages.
Proof. induction pages; cbn [repeat app total]; lia. Qed.
Lemma total_perm w m m' : Permutation m m' -> total w m = total w m'.
Proof. induction 1; cbn [total]; lia. Qed.
Lemma total_map w f m : total w (map f m) = total (fun id => w (f id)) m.
Proof. induction m; cbn [map total]; lia. Qed.
Lemma total_exclusive w asker m : all_belong_to asker m -> total w m = w asker * how_many m.
Proof. induction 1 as [|id m <- _ IH]; [cbn; lia|]. rewrite how_many_cons. cbn [total]. lia. Qed.

Lemma total_nonneg_zero w m :
  (forall id, 0 <= w id) -> 0 <= total w m /\ (total w m = 0 -> Forall (fun id => w id = 0) m).
Proof.
  intros Hw. induction m as [|id m [? IH]]; cbn [total]; [easy|].
  specialize (Hw id). split; [lia|]. constructor; [|apply IH]; lia.
Qed.

(** * The lists that histories leave *)

Definition legal (nr_pages id_bits : Z) (m : list Z) : Prop :=
  Forall (is_id id_bits) m /\ forall id, held_by id m <= nr_pages.

Lemma legal_nil n k : 0 <= n -> legal n k [].
Proof. now split. Qed.

Lemma legal_map n k m id pages :
  legal n k m -> is_id k id -> held_by id m + Z.of_nat pages <= n -> legal n k (repeat id pages ++ m).
Proof.
  intros [Hids Hheld] Hid Hroom. split.
  - apply Forall_app. split; [|easy]. apply Forall_forall. now intros x ->%repeat_spec.
  - intros x. rewrite held_by_batch. specialize (Hheld x). destruct (Z.eqb_spec x id) as [->|]; lia.
Qed.

Lemma legal_unmap n k m m' id pages : legal n k m -> Permutation m (repeat id pages ++ m') -> legal n k m'.
Proof.
  intros [Hids Hheld] Hperm. split.
  - rewrite Hperm in Hids. now apply Forall_app in Hids.
  - intros x. specialize (Hheld x). unfold held_by in *.
    rewrite (proj1 (Permutation_count_occ _ _ _) Hperm), count_occ_app in Hheld. lia.
Qed.

Lemma history_legal n k events m : 0 <= n -> history n k events m -> legal n k m.
Proof. induction 2; eauto using legal_nil, legal_map, legal_unmap. Qed.

Lemma history_exists n k m : Forall (is_id k) m -> how_many m <= n -> exists events, history n k events m.
Proof.
  induction 1 as [|id m Hid _ IH]; [eauto using history_start|]. rewrite how_many_cons. intros Hn.
  destruct IH as [events H]; [lia|]. eexists. apply (history_map _ _ _ _ id 1 H Hid).
  pose proof (held_by_le id m). lia.
Qed.

(** From any history, a kernel can go on to any legal mappings: it unmaps those that go, and maps those that come. *)
Lemma history_goes_on n k events before wanted :
  history n k events before -> legal n k wanted ->
  exists more after, history n k (events ++ more) after /\ Permutation after wanted.
Proof.
  intros Hbefore Hwanted. assert (0 <= n) by (pose proof (proj2 Hwanted 0); unfold held_by in *; lia).
  assert (exists more, history n k (events ++ more) []) as [gone Hempty].
  { revert events Hbefore.
    induction before as [|id rest IH]; intros events Hbefore; [exists []; now rewrite app_nil_r|].
    destruct (history_legal _ _ _ _ H Hbefore) as [Hid%Forall_inv _].
    destruct (IH _ (history_unmap _ _ _ _ rest id 1 Hbefore Hid (Permutation_refl _))) as [more ?].
    eexists. rewrite app_assoc. eassumption. }
  enough (exists more, history n k (events ++ more) wanted) as [more ?] by now exists more, wanted.
  induction wanted as [|id rest IH]; [eauto|].
  destruct IH as [more Hrest]; [now apply (legal_unmap _ _ _ _ id 1 Hwanted)|].
  exists (more ++ [Map id 1]). rewrite app_assoc. destruct Hwanted as [Hid%Forall_inv Hheld].
  apply (history_map _ _ _ _ id 1 Hrest Hid). specialize (Hheld id).
  change (id :: rest) with (repeat id 1 ++ rest) in Hheld. now rewrite held_by_batch, Z.eqb_refl in Hheld.
Qed.

Lemma legal_pigeonhole n k m asker : legal n k m -> all_belong_to asker m -> how_many m <= n.
Proof.
  intros [_ Hheld] Hm%Forall_eq_repeat. specialize (Hheld asker). unfold held_by in Hheld.
  now rewrite Hm, count_occ_repeat_eq in Hheld.
Qed.

(** The count is bounded too, so a wide enough counter never wraps. *)
Lemma legal_how_many n k m : legal n k m -> how_many m <= n * 2 ^ k.
Proof.
  intros [Hids Hheld]. set (below top := total (fun id => Z.b2z (andb (0 <=? id) (id <? top)))).
  assert (Hstep : forall top l, 0 <= top -> below (Z.succ top) l = below top l + held_by top l).
  { unfold below, held_by. intros top l ?. induction l as [|id l IH]; [easy|]. cbn [total count_occ].
    destruct (Z.eq_dec id top), (Z.leb_spec 0 id), (Z.ltb_spec id top), (Z.ltb_spec id (Z.succ top));
      cbn [andb Z.b2z]; lia. }
  assert (Hnone : forall l, below 0 l = 0).
  { unfold below. induction l as [|[] l IH]; cbn [total]; now rewrite ?IH. }
  replace (how_many m) with (below (2 ^ k) m).
  - pattern (2 ^ k). apply natlike_ind; [rewrite Hnone; lia| |now apply Z.pow_nonneg].
    intros top ? ?. rewrite Hstep by easy. specialize (Hheld top). lia.
  - clear Hheld. induction Hids as [|id m [H0%Z.leb_le H1%Z.ltb_lt] _ IH]; [easy|].
    rewrite how_many_cons, <- IH. unfold below. cbn [total]. now rewrite H0, H1.
Qed.

(** * Schemes whose state depends on the mappings alone, and not on how they came about *)

Lemma replay_image (s : scheme) (image : list Z -> state s) :
  unmapped s = image [] ->
  (forall id m, add_mapping s id (image m) = image (id :: m)) ->
  (forall id m, remove_mapping s id (image (id :: m)) = image m) ->
  (forall m m', Permutation m m' -> image m = image m') ->
  forall n k events m, history n k events m -> replay s events = image m.
Proof.
  intros Hstart Hadd Hremove Hperm n k events m. unfold replay.
  induction 1 as [|? m id pages _ IH _ _|? m m' id pages _ IH _ Hm];
    [easy|rewrite fold_left_app, IH; cbn [fold_left apply_event]; clear IH ..].
  - induction pages as [|pages IH]; [easy|]. cbn [repeat app]. now rewrite <- Hadd, <- IH.
  - rewrite (Hperm _ _ Hm). clear Hm. revert m'. induction pages as [|pages IH]; intros m'; [easy|].
    cbn [repeat app]. rewrite (Hperm _ _ (Permutation_middle _ _ _)), <- (Hremove id m').
    now rewrite <- (IH (id :: m')).
Qed.

(** Every scheme here first compares the count with [nr_pages], and then tests something else. *)
Lemma pigeonhole_test n k m asker (test : bool) :
  legal n k m ->
  (all_belong_to asker m -> test = true) ->
  (how_many m <= n -> test = true -> all_belong_to asker m) ->
  (if how_many m >? n then false else test) = true <-> all_belong_to asker m.
Proof.
  intros Hlegal ? ?. pose proof (legal_pigeonhole n k m asker Hlegal).
  destruct (Z.gtb_spec (how_many m) n); intuition (easy || lia).
Qed.
