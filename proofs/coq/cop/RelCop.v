(** Relaxed Copy-on-Pin, as in models/designs/relcop.toml, meets the obligations and so is safe. *)
From Coq Require Import ZifyBool.
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Safety.
Local Open Scope Z_scope.

Definition relcop_answer (r : rule) (p : sight) : bool :=
  let cache := Z.b2z (in_swapcache p) in
  let last_holder := negb (ksm p) && (swapcount p =? 0) && (refcount p =? 1 + cache) in
  match r with
  | reuse_on_write => exclusive p || last_holder && negb (contended p)
  | reuse_on_swapin => exclusive p || last_holder
  | unshare_on_read_pin => negb (exclusive p)
  | share_on_fork | unmap_on_swap | unmap_on_migrate => negb (exclusive p) || negb (maybe_pinned p)
  | merge_on_ksm => refcount p =? mapcount p + cache
  | writable_on_mprotect => exclusive p
  | free_slot_on_swapin => write_fault p && (refcount p =? mapcount p + 1)
  | break_cow_on_read | precopy_next | may_go_stale | copy_on_swapin => false
  end.

Definition relcop (switches : switch → bool) := Design relcop_answer switches.

Lemma relcop_meets_obligations switches : @meets_obligations (relcop switches) (Discipline true).
Proof.
  intros o t earlier now writes long Hpage. unfold possible, allowed in Hpage. rewrite !andb_true_iff in Hpage.
  assert (mapcount t >= 1 ∧ swapcount t >= 0 ∧ pins t >= 0 ∧ transient now >= 0) as Hcounts.
  { rewrite !Z.ge_le_iff, <-!Z.geb_le. tauto. }
  assert (in_swapcache t ==> anon t && switches with_swap = true ∧ exclusive t ==> unshared t = true ∧
          anon t && (pte_writable t || is_pinned t) ==> unshared t && exclusive t = true) as Hflags by tauto.
  clear Hpage. revert Hflags. unfold demands, owned, unshared, is_pinned.
  cbn [answer on relcop by_flag]. unfold relcop_answer, refcount, maybe_pinned. cbn [truth heard].
  destruct o, (anon t), (exclusive t), (in_swapcache t); cbn [Z.b2z]; lia.
Qed.

Theorem relcop_safe (sizes : layout) switches s : @reachable sizes (relcop switches) s → safe s.
Proof. apply (cop_safe _ _ (Discipline true)), relcop_meets_obligations. Qed.
