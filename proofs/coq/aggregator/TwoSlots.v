(** The scheme that Linux shipped in place of the aggregator: two slots, each with an address space and its
    count, and one bit. It follows folio_add_return_large_mapcount and folio_sub_return_large_mapcount. *)
From Coq Require Import Bool ZifyBool.
From Cowcheck Require Import Options aggregator.Mappings.
Local Open Scope Z_scope.

(** A slot is free if its count is 0. *)
Record slot := { owner : Z; counted : Z }.
Record slots := { mapcount : Z; first_slot : slot; second_slot : slot; shared_bit : bool }.

Definition belongs (id : Z) (x : slot) := (0 <? counted x) && (owner x =? id).
Definition plus (id change : Z) (x : slot) := {| owner := id; counted := counted x + change |}.

Definition slots_add (id : Z) (folio : slots) :=
  let '(Build_slots n a b bit) := folio in
  if belongs id a then Build_slots (n + 1) (plus id 1 a) b bit
  else if belongs id b then Build_slots (n + 1) a (plus id 1 b) bit
  else if counted a =? 0 then Build_slots (n + 1) (plus id 1 a) b (bit || (0 <? n))
  else if counted b =? 0 then Build_slots (n + 1) a (plus id 1 b) true
  else Build_slots (n + 1) a b bit.

(** The bit is looked at again only if a slot has become free, or the address space had none. *)
Definition slots_remove (id : Z) (folio : slots) :=
  let '(Build_slots n a b bit) := folio in
  let settled a b := Build_slots (n - 1) a b (bit && negb ((counted a =? n - 1) || (counted b =? n - 1))) in
  if belongs id a then if 1 <? counted a then Build_slots (n - 1) (plus id (-1) a) b bit else settled (plus id (-1) a) b
  else if belongs id b then if 1 <? counted b then Build_slots (n - 1) a (plus id (-1) b) bit
    else settled a (plus id (-1) b)
  else settled a b.

(** Linux asks only on behalf of an address space that maps the folio, so the answer ignores the id. *)
Definition two_slots : scheme := {|
  state := slots;
  unmapped := Build_slots 0 (Build_slot 0 0) (Build_slot 0 0) false;
  add_mapping := slots_add;
  remove_mapping := slots_remove;
  is_exclusive _ folio := (mapcount folio <=? 1) || negb (shared_bit folio);
|}.

Definition has_two_owners (mappings : list Z) := exists a b, Forall (fun id => id = a \/ id = b) mappings.

(** No moment of the history has had mappings of three address spaces. *)
Definition stays_with_two (nr_pages id_bits : Z) (events : list event) :=
  forall earlier later mappings,
    events = earlier ++ later -> history nr_pages id_bits earlier mappings -> has_two_owners mappings.

(** * What holds after any history, with [holding id] mappings for each address space *)

Record tracks (folio : slots) (holding : Z -> Z) (all : Z) : Prop := {
  tracks_all : mapcount folio = all;
  tracks_first : 0 <= counted (first_slot folio) <= holding (owner (first_slot folio));
  tracks_second : 0 <= counted (second_slot folio) <= holding (owner (second_slot folio));
  tracks_apart : 0 < counted (first_slot folio) -> 0 < counted (second_slot folio) ->
    owner (first_slot folio) <> owner (second_slot folio);
  tracks_bit : shared_bit folio = false -> counted (first_slot folio) = all \/ counted (second_slot folio) = all }.

(** While every mapping is in a slot, the bit is exact. *)
Definition is_complete (folio : slots) :=
  counted (first_slot folio) + counted (second_slot folio) = mapcount folio /\
  (shared_bit folio = true -> 0 < counted (first_slot folio) /\ 0 < counted (second_slot folio)).

Definition follows (folio : slots) (m : list Z) := tracks folio (fun id => held_by id m) (how_many m).

Lemma held_by_cons x id m : held_by x (id :: m) = held_by x m + if x =? id then 1 else 0.
Proof. exact (held_by_batch x id 1 m). Qed.

Lemma held_by_two a b m : a <> b -> held_by a m + held_by b m <= how_many m.
Proof.
  intros ?. induction m as [|id m IH]; [easy|]. rewrite !held_by_cons, how_many_cons.
  destruct (Z.eqb_spec a id), (Z.eqb_spec b id); lia.
Qed.

Lemma held_by_three a b c m : a <> b -> a <> c -> b <> c -> held_by a m + held_by b m + held_by c m <= how_many m.
Proof.
  intros ? ? ?. induction m as [|id m IH]; [easy|]. rewrite !held_by_cons, how_many_cons.
  destruct (Z.eqb_spec a id), (Z.eqb_spec b id), (Z.eqb_spec c id); lia.
Qed.

Lemma held_by_in id m : 0 < held_by id m <-> In id m.
Proof. rewrite (count_occ_In Z.eq_dec). unfold held_by. lia. Qed.

Lemma holds_all id m : all_belong_to id m <-> held_by id m = how_many m.
Proof.
  induction m as [|x m IH]; [split; [easy | constructor]|]. unfold all_belong_to in *.
  rewrite Forall_cons_iff, IH, held_by_cons, how_many_cons. pose proof (held_by_le id m).
  destruct (Z.eqb_spec id x); lia.
Qed.

Ltac know_counts id a b m :=
  pose proof (held_by_le id m); pose proof (held_by_le a m); pose proof (held_by_le b m);
  pose proof (held_by_two a b m); pose proof (held_by_two a id m); pose proof (held_by_two b id m);
  pose proof (held_by_three a b id m); pose proof (Zle_0_nat _ : 0 <= held_by id m);
  pose proof (Zle_0_nat _ : 0 <= held_by a m); pose proof (Zle_0_nat _ : 0 <= held_by b m).

Ltac by_cases id a b :=
  unfold follows, is_complete, slots_add, slots_remove, belongs, plus in *;
  cbn [mapcount first_slot second_slot shared_bit owner counted] in *; rewrite ?held_by_cons, ?how_many_cons in *;
  destruct (Z.eqb_spec a id), (Z.eqb_spec b id); subst; rewrite ?andb_false_r, ?andb_true_r;
  repeat match goal with |- context [if ?test then _ else _] => destruct test eqn:? end;
  split; cbn [mapcount first_slot second_slot shared_bit owner counted]; rewrite ?held_by_cons, ?how_many_cons,
    ?Z.eqb_refl;
  repeat match goal with |- context [if ?test then _ else _] => destruct test eqn:? end; lia.

Lemma add_follows id folio m : follows folio m -> follows (slots_add id folio) (id :: m).
Proof. destruct folio as [n [a i] [b j] bit]. intros []. know_counts id a b m. by_cases id a b. Qed.

Lemma remove_follows id folio m : follows folio (id :: m) -> follows (slots_remove id folio) m.
Proof. destruct folio as [n [a i] [b j] bit]. intros []. know_counts id a b m. by_cases id a b. Qed.

Lemma add_complete id folio m :
  follows folio m -> is_complete folio -> has_two_owners (id :: m) -> is_complete (slots_add id folio).
Proof.
  destruct folio as [n [a i] [b j] bit]. intros [] ? (x & y & [Hid Hall]%Forall_cons_iff).
  rewrite Forall_forall in Hall.
  pose proof (Hall a) as Ha. pose proof (Hall b) as Hb. rewrite <- held_by_in in Ha, Hb. clear Hall. by_cases id a b.
Qed.

Lemma remove_complete id folio m : follows folio (id :: m) -> is_complete folio -> is_complete (slots_remove id folio).
Proof. destruct folio as [n [a i] [b j] bit]. intros [] ?. know_counts id a b m. by_cases id a b. Qed.

Lemma follows_perm folio m m' : Permutation m m' -> follows folio m -> follows folio m'.
Proof.
  intros Hperm []. unfold follows, held_by in *. rewrite <- (how_many_perm _ _ Hperm).
  split; now rewrite <- ?(proj1 (Permutation_count_occ _ _ _) Hperm).
Qed.

Lemma two_slots_follow n k events m :
  history n k events m ->
  follows (replay two_slots events) m /\ (stays_with_two n k events -> is_complete (replay two_slots events)).
Proof.
  unfold replay. induction 1
    as [|events m id pages Hbefore [Hfollows Hcomplete] Hid Hroom|events m m' id pages _ [Hfollows Hcomplete] _ Hperm];
    [now repeat split; auto|rewrite fold_left_app; cbn [fold_left apply_event]; set (folio := fold_left _ events _) in
      * ..].
  - assert (Hadded : forall p, follows (Nat.iter p (slots_add id) folio) (repeat id p ++ m))
    by (induction p; [easy | now apply add_follows]).
    split; [apply Hadded|]. intros Htwo.
    pose proof (Htwo _ [] _ (eq_sym (app_nil_r _)) (history_map _ _ _ _ id pages Hbefore Hid Hroom)) as Hnow.
    assert (is_complete folio)
      by (apply Hcomplete; intros earlier later ? ->; apply (Htwo _ _ _ (eq_sym (app_assoc _ _ _)))).
    clear Htwo Hroom. induction pages as [|p IH]; [easy|]. apply (add_complete _ _ _ (Hadded p)); [apply IH | easy].
    destruct Hnow as (a & b & ?%Forall_inv_tail). now exists a, b.
  - apply (follows_perm _ _ _ Hperm) in Hfollows. clear Hperm.
    enough (follows (Nat.iter pages (slots_remove id) folio) m' /\
        (is_complete folio -> is_complete (Nat.iter pages (slots_remove id) folio)))
      as [? Hstays].
    { split; [easy|]. intros Htwo. apply Hstays, Hcomplete. intros earlier later ? ->.
      apply (Htwo _ _ _ (eq_sym (app_assoc _ _ _))). }
    revert m' Hfollows. induction pages as [|p IH]; intros m' Hfollows; [easy|].
    destruct (IH (id :: m')) as [? ?]; [now apply (follows_perm _ _ _ (Permutation_middle _ _ _))|].
    split; [now apply remove_follows | intros ?; apply (remove_complete _ _ m'); auto].
Qed.

(** * The theorems *)

Theorem two_slots_never_wrongly_exclusive nr_pages id_bits events mappings asker :
  history nr_pages id_bits events mappings -> In asker mappings ->
  is_exclusive two_slots asker (replay two_slots events) = true -> all_belong_to asker mappings.
Proof.
  intros [[] _]%two_slots_follow ?%held_by_in. destruct (replay two_slots events) as [n [a i] [b j] bit]. cbn in *.
  rewrite holds_all, orb_true_iff, negb_true_iff, Z.leb_le. know_counts asker a b mappings.
  destruct (Z.eq_dec a asker), (Z.eq_dec b asker); subst; lia.
Qed.

Theorem two_slots_exact_for_two nr_pages id_bits events mappings asker :
  history nr_pages id_bits events mappings -> stays_with_two nr_pages id_bits events -> In asker mappings ->
  (is_exclusive two_slots asker (replay two_slots events) = true <-> all_belong_to asker mappings).
Proof.
  intros Hhistory Htwo Hin. split; [now apply (two_slots_never_wrongly_exclusive _ _ _ _ _ Hhistory)|].
  destruct (two_slots_follow _ _ _ _ Hhistory) as [[] Hcomplete]. destruct (Hcomplete Htwo) as [_ Hbit].
  clear Hcomplete.
  destruct (replay two_slots events) as [n [a i] [b j] [|]]; cbn in *; [|now rewrite orb_true_r].
  intros Hall. pose proof (held_by_other asker a _ Hall). pose proof (held_by_other asker b _ Hall). lia.
Qed.

(** The third address space finds no slot, and outlives the two that have one. *)
Theorem two_slots_overcautious_with_three :
  exists events mappings,
    history 512 22 events mappings /\ mappings = [3; 3] /\ is_exclusive two_slots 3 (replay two_slots events) = false.
Proof.
  exists ((((nil ++ [Map 1 1]) ++ [Map 2 1]) ++ [Map 3 2]) ++ [Unmap 1 1] ++ [Unmap 2 1]), [3; 3].
  split; [|easy]. rewrite app_assoc.
  apply (history_unmap _ _ _ [3; 3; 2] _ 2 1); [|easy | apply Permutation_sym, (Permutation_cons_append [3; 3])].
  apply (history_unmap _ _ _ [3; 3; 2; 1] _ 1 1); [|easy | apply Permutation_sym, (Permutation_cons_append [3; 3; 2])].
  apply (history_map _ _ _ [2; 1] 3 2); [|easy..]. apply (history_map _ _ _ [1] 2 1); [|easy..].
  apply (history_map _ _ _ [] 1 1); [constructor | easy..].
Qed.
