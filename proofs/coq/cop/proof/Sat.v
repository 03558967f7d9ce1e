(** [sat] proves a Boolean equation from the Boolean equations in the context, by running a small solver. *)
From Coq Require Import FMapPositive.
From stdpp Require Import list.
From Ltac2 Require Ltac2.
From Cowcheck Require Import Options.

(** Every connective is a case of [If]. *)
Inductive formula := Const (b : bool) | Atom (n : positive) | If (test yes no : formula).

Fixpoint meaning (atoms : list bool) f :=
  match f with
  | Const b => b
  | Atom n => nth (Pos.to_nat n) atoms false
  | If test yes no => if meaning atoms test then meaning atoms yes else meaning atoms no
  end.

Notation values := (PositiveMap.t bool).
Notation no_values := (PositiveMap.empty bool).

Fixpoint assign (known : values) f :=
  match f with
  | Const _ => f
  | Atom n => from_option Const f (PositiveMap.find n known)
  | If test yes no =>
      match assign known test with
      | Const true => assign known yes
      | Const false => assign known no
      | test => match assign known yes, assign known no with
                | Const true, Const true => Const true
                | Const false, Const false => Const false
                | yes, no => If test yes no
                end
      end
  end.

(** Adds the values that atoms must have if [f] is to mean [wanted]. *)
Fixpoint force wanted f (known : values) :=
  match f with
  | Const _ => known
  | Atom n => PositiveMap.add n wanted known
  | If test (Const a) (Const b) => if eqb a b then known else force (eqb a wanted) test known
  | If test (Const b) no => if eqb b wanted then known else force false test (force wanted no known)
  | If test yes (Const b) => if eqb b wanted then known else force true test (force wanted yes known)
  | If _ _ _ => known
  end.

Definition suppose n b := assign (PositiveMap.add n b no_values).

(** Looks for values that make [f] false. [pick] chooses an atom to split on when none is forced. *)
Fixpoint valid (pick : formula → option positive) fuel f :=
  match f, fuel with
  | Const b, _ => b
  | _, O => false
  | _, S fuel =>
      let known := force false f no_values in
      if PositiveMap.is_empty known
      then from_option (λ n, if valid pick fuel (suppose n true f) then valid pick fuel (suppose n false f)
        else false) false (pick f)
      else valid pick fuel (assign known f)
  end.

Fixpoint atoms_of f (found : values) :=
  match f with
  | Const _ => found
  | Atom n => PositiveMap.add n true found
  | If test yes no => atoms_of no (atoms_of yes (atoms_of test found))
  end.

(** One with a value that settles [f] by forced atoms alone, if there is any. That decides only the speed. *)
Definition best_atom f :=
  let settles n b := valid (λ _, None) 200 (suppose n b f) in
  let candidates := fst <$> PositiveMap.elements (atoms_of f no_values) in
  Some (default (hd xH candidates) (find (λ n, if settles n true then true else settles n false) candidates)).

Definition is_tautology := valid best_atom 200.

(** The parts of a conjunction are proved one at a time. *)
Fixpoint follows known goal :=
  match goal with
  | If a b (Const false) => if follows known a then follows known b else false
  | If a b (Const true) => follows (If a known (Const false)) b
  | _ => is_tautology (If known goal (Const true))
  end.

Section soundness.
  Context (atoms : list bool).

  Definition agrees (known : values) := ∀ n b, PositiveMap.find n known = Some b → meaning atoms (Atom n) = b.

  Lemma agrees_empty : agrees no_values.
  Proof. intros n b. by rewrite PositiveMap.gempty. Qed.

  Lemma agrees_add n known : agrees known → agrees (PositiveMap.add n (meaning atoms (Atom n)) known).
  Proof.
    intros Hknown m b. destruct (decide (m = n)) as [->|]; [rewrite PositiveMap.gss; congruence|].
    rewrite PositiveMap.gso by done. apply Hknown.
  Qed.

  Lemma assign_meaning known f : agrees known → meaning atoms (assign known f) = meaning atoms f.
  Proof.
    intros Hknown. induction f as [|n|test IHtest yes IHyes no IHno]; [done | |].
    - cbn [assign]. destruct (PositiveMap.find n known) eqn:?; [symmetry; by apply Hknown | done].
    - simpl. rewrite <-IHtest, <-IHyes, <-IHno.
      destruct (assign _ test) as [[]| |], (assign _ yes) as [[]| |], (assign _ no) as [[]| |]; simpl;
        try done; by repeat case_match.
  Qed.

  Lemma force_agrees f : ∀ known, agrees known → agrees (force (meaning atoms f) f known).
  Proof.
    induction f as [|n|test IHtest yes IHyes no IHno]; intros known Hknown; [done | by apply agrees_add|].
    cbn [force meaning]. destruct (meaning atoms test), yes as [[]| |], no as [[]| |]; cbn [eqb]; try case_match;
      auto; done.
  Qed.

  Lemma valid_meaning pick fuel f : valid pick fuel f = true → meaning atoms f = true.
  Proof.
    revert f. induction fuel as [|fuel IH]; [by intros []|]. intros f Hvalid.
    destruct (meaning atoms f) eqn:Hf; [done|]. exfalso.
    assert (∀ known, agrees known → valid pick fuel (assign known f) = false) as Hstays.
    { intros known ?. apply not_true_is_false. intros ?%IH. by rewrite assign_meaning, Hf in *. }
    pose proof (Hstays _ (force_agrees f _ agrees_empty)) as Hforced. rewrite Hf in Hforced.
    pose proof (λ n, Hstays _ (agrees_add n _ agrees_empty)) as Hsplit.
    destruct f; [simpl in *; congruence|..]; cbn [valid] in Hvalid; (destruct (PositiveMap.is_empty _); [|congruence]);
      (destruct (pick _) as [k|]; [|done]); specialize (Hsplit k); unfold suppose in Hvalid; cbn [from_option] in
        Hvalid;
      destruct (meaning atoms (Atom k)); rewrite Hsplit in Hvalid; by try case_match.
  Qed.

  Lemma tautology_meaning f : is_tautology f = true → meaning atoms f = true.
  Proof. apply valid_meaning. Qed.
  Opaque is_tautology.

  Lemma follows_meaning goal known : follows known goal = true → meaning atoms known = true → meaning atoms goal = true.
  Proof.
    revert known. induction goal as [b|n|a IHa b IHb c _]; intros known Hfollows Hknown;
      [..|destruct c as [[]| |]]; cbn [follows] in Hfollows;
      try (apply tautology_meaning in Hfollows; cbn [meaning] in *; by rewrite Hknown in Hfollows).
    - simpl. destruct (meaning atoms a) eqn:Ha; [|done]. apply (IHb _ Hfollows). simpl. by rewrite Ha.
    - simpl. destruct (follows known a) eqn:Ha; [|done]. rewrite (IHa known); eauto.
  Qed.
End soundness.

(** ** The tactic *)

Lemma use_true a goal : a = true → implb a goal = true → goal = true.
Proof. by intros ->. Qed.
Lemma use_false a goal : a = false → implb (negb a) goal = true → goal = true.
Proof. by intros ->. Qed.
Lemma show_false a : negb a = true → a = false.
Proof. by destruct a. Qed.
Lemma show_equal a b : eqb a b = true → a = b.
Proof. by destruct a, b. Qed.

(** Turning a goal into a formula takes seconds in Ltac. *)
Module Reify.
  Import Ltac2.

  Ltac2 make head arguments := Constr.Unsafe.make (Constr.Unsafe.App head (Array.of_list arguments)).

  (** [seen] has each atom with its number, the newest first. *)
  Ltac2 atom seen b :=
    match List.find_opt (fun known => let (a, _) := known in Constr.equal a b) (seen.(contents)) with
    | Some known => let (_, n) := known in make 'Atom [n]
    | None => let (_, last) := List.hd (seen.(contents)) in
              let n := Std.eval_vm None (make 'Pos.succ [last]) in
              seen.(contents) := (b, n) :: seen.(contents); make 'Atom [n]
    end.

  Ltac2 formula_of seen goal :=
    let (choose, yes, no) := ('If, '(Const true), '(Const false)) in
    let rec go b :=
      lazy_match! b with
      | true => yes
      | false => no
      | negb ?x => make choose [go x; no; yes]
      | andb ?x ?y => make choose [go x; go y; no]
      | orb ?x ?y => make choose [go x; yes; go y]
      | implb ?x ?y => make choose [go x; go y; yes]
      | Bool.eqb ?x ?y => let y := go y in make choose [go x; make choose [y; yes; no]; make choose [y; no; yes]]
      | match ?x with true => ?y | false => ?z end => make choose [go x; go y; go z]
      | _ => atom seen b
      end in
    go goal.

  Ltac2 with_formula goal next :=
    let seen := { contents := [('false, 'xH)] } in
    let f := formula_of seen goal in
    let (cons, bool) := ('@cons, 'bool) in
    let atoms := List.fold_left (fun rest known => let (a, _) := known in
      make cons [bool; a; rest]) (seen.(contents)) '(@nil bool) in
    Ltac1.apply next [Ltac1.of_constr (make cons [bool; 'false; atoms]); Ltac1.of_constr f] Ltac1.run.

End Reify.

Ltac with_formula := ltac2:(goal next |- Reify.with_formula (Ltac2.Option.get (Ltac2.Ltac1.to_constr goal)) next).

Ltac run_solver atoms f :=
  lazymatch eval vm_compute in (follows (Const true) f) with
  | true => exact_no_check
      (follows_meaning atoms f (Const true) (eq_refl true <: follows (Const true) f = true) eq_refl)
  | false => fail "the goal does not follow from the Boolean hypotheses"
  end.

Ltac sat :=
  lazymatch goal with
  | |- _ = true => idtac
  | |- _ = false => apply show_false
  | |- @eq bool _ _ => apply show_equal
  | |- _ => exfalso; apply diff_false_true
  end;
  repeat match goal with
  | H : ?a = true |- ?goal = true => refine (use_true a goal H _); clear H
  | H : ?a = false |- ?goal = true => refine (use_false a goal H _); clear H
  end;
  lazymatch goal with |- ?goal = true => with_formula goal run_solver end.
