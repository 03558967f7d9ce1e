(** The operations of Cow.tla, each as a function that gives [None] when it is not enabled.
    Every one is atomic and sequentially consistent, and there are no TLBs. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Rules.

Inductive memory_kind := AnonMemory | ZeroMemory | PrivateFile | SharedFile.

(** The last comparison fails, the page becomes a KSM page, or a KSM page replaces it. *)
Inductive merge_outcome := Protect | Promote | Replace (duplicate : nat).

Inductive action :=
  | Map (m : mapping) (what : memory_kind)
  | Unmap (m : mapping)
  | Fork (parent child : nat)
  | Write (h : holder) (v : nat)
  | WriteFault (m : mapping)
  | Take (m : mapping) (r : nat) (writes long : bool)
  | UnshareFor (m : mapping) (long : bool)
  | Release (r : nat)
  | WriteProtect (m : mapping)
  | Mprotect (m : mapping)
  | SwapOut (m : mapping)
  | SwapIn (m : mapping) (writes : bool)
  | Unuse (m : mapping)
  | Evict (m : mapping)
  | Uncache (m : mapping)
  | StartMigration (m : mapping)
  | FinishMigration (m : mapping)
  | Merge (m : mapping) (outcome : merge_outcome).

(** All that a step leaves open: the noise that each question meets, and which free frame comes next. *)
Record chance := Chance { noise_at : rule → mapping → noise; pick : memory → nat }.

Notation "'require' b ; rest" := (if (b : bool) then rest else None)
  (at level 20, b at level 100, rest at level 200, right associativity,
   format "'[v' 'require'  b ; '/' rest ']'").

Section mechanism.
  Context `{layout, design} (c : chance).
  Implicit Types (k : memory) (m : mapping) (e : entry) (f : frame).

  Definition ask r k m e := answer r (Sight (inspect k m e) (noise_at c r m) false false false).
  Definition ask_fault r (t : facts) m writes := answer r (Sight t (noise_at c r m) writes false false).
  Definition ask_pin r k m e long := answer r (Sight (inspect k m e) (noise_at c r m) false false long).

  Definition present k m := e ← pte k m; require kind e == Present; Some e.
  Definition read_only k m := e ← present k m; require negb (writable e); Some e.
  Definition free_frame k := let f := Pool (pick c k) in require negb (in_use (pages k f)); Some f.

  (** ** Processes.tla and Protection.tla *)

  Definition map_new m v w k :=
    f ← free_frame k; Some (set_pte m (Some (pte_to f w)) (set_page f (new_page v) k)).

  Definition map_page m what k :=
    require bool_decide (m ∈ mappings) && bool_decide (pte k m = None);
    let file := FileFrame (page_of m) in
    match what with
    | AnonMemory => map_new m 0 true k
    | ZeroMemory => require on with_zero; Some (set_pte m (Some (pte_to ZeroFrame false)) k)
    | PrivateFile => require on with_file; Some (set_pte m (Some (pte_to file false)) k)
    | SharedFile => require on with_file; Some (set_pte m (Some (Entry Present file true false true)) k)
    end.

  Definition unmap m k := e ← pte k m; Some (put (target e) (set_pte m None k)).

  Definition set_writable m e w k := set_pte m (Some (with_writable w e)) k.

  Definition write_protect m k :=
    e ← pte k m; require on with_mprotect && writable e && negb (shared e); Some (set_writable m e false k).

  Definition mprotect m k :=
    e ← pte k m; require on with_mprotect && negb (shared e);
    let (k, e) := (set_writable m e false k, with_writable false e) in
    Some (if (kind e == Present) && is_anon (target e) && ask writable_on_mprotect k m e
          then set_writable m e true k else k).

  (** ** Fork.tla *)

  (** Swap and migration entries forget that they were exclusive. *)
  Definition after_sharing e := Entry (kind e) (target e) (shared e) false (shared e).

  Definition prepare_to_share m e k :=
    set_pte m (Some (after_sharing e))
      (if kind e == Present then alter_page (target e) (with_exclusive false) k else k).

  (** The rule is asked about every page as it was before the fork. *)
  Definition fork_page before from to k :=
    require bool_decide (to ∈ mappings) && bool_decide (pte k to = None);
    match pte k from with
    | None => Some k
    | Some e => if (kind e == Present) && is_anon (target e) && negb (ask share_on_fork before from e)
                then map_new to (data (pages k (target e))) true k
                else Some (set_pte to (Some (after_sharing e)) (prepare_to_share from e k))
    end.

  Definition fork_pages parent child k : list nat → option memory :=
    foldr (λ a so_far, so_far ≫= fork_page k (At parent a) (At child a)) (Some k).

  Definition fork parent child k :=
    require existsb (λ a, negb (bool_decide (pte k (At parent a) = None))) all_pages;
    fork_pages parent child k (reverse all_pages).

  (** ** Faults.tla *)

  Definition may_write k h :=
    match h with
    | Mapping m => from_option writable false (present k m)
    | Ref r => from_option pin_writes false (ref k r)
    | File _ => false
    end.

  Definition store h v k := f ← frame_of k h; require may_write k h; Some (alter_page f (with_data v) k).

  (** wp_page_copy *)
  Definition copy_page m e w k := put (target e) <$> map_new m (data (pages k (target e))) w k.

  Definition claim m e w k := set_writable m e w (alter_page (target e) (with_exclusive true) k).
  Definition reuse m e (writes : bool) k :=
    if is_exclusive (pages k (target e)) then claim m e writes k
    else try_free_slot (target e) (claim m e writes k).

  (** Zero and file pages are always copied, so no rule is asked about them. *)
  Definition reuses k m e writes := is_anon (target e) && ask_fault reuse_on_write (inspect k m e) m writes.

  (** An unshare fault leaves the entry read-only. *)
  Definition break_cow m e writes k :=
    if reuses k m e writes then Some (reuse m e writes k) else copy_page m e writes k.

  Definition precopy before m k :=
    match present before m with
    | Some e => if negb (shared e) && ask precopy_next before m e
                then if on precopy_installs then copy_page m e true k
                     else f ← free_frame k; Some (set_page f (new_page 0) k)
                else Some k
    | None => Some k
    end.

  Definition handle_write_fault m k :=
    e ← read_only k m; after ← break_cow m e true k;
    if reuses k m e true then Some after else precopy k (At (proc_of m) (S (page_of m))) after.

  (** ** Pins.tla *)

  Definition hold m r writes long k :=
    e ← pte k m;
    let waiver := answer may_go_stale (Sight (inspect k m e) quiet false writes long) in
    Some (set_ref r (Some (Pin (target e) writes waiver)) k).

  (** A request that needs a write fault or a swap-in waits for that step. *)
  Definition take_pin m r writes long k :=
    e ← present k m; require on with_pins && bool_decide (r ∈ refs) && bool_decide (ref k r = None);
    if writable e then hold m r writes long k
    else require negb writes && negb (ask_pin break_cow_on_read k m e long);
         if ask_pin unshare_on_read_pin k m e long
         then break_cow m e false k ≫= hold m r writes long
         else hold m r writes long k.

  (** The caller gives up after the unshare fault. *)
  Definition unshare_for m long k :=
    e ← read_only k m;
    require on with_pins && negb (ask_pin break_cow_on_read k m e long)
            && ask_pin unshare_on_read_pin k m e long;
    break_cow m e false k.

  Definition release r k := x ← ref k r; Some (put (pinned x) (set_ref r None k)).

  (** ** Reclaim.tla and Swap.tla *)

  Definition unmap_to_swap m f k :=
    let remembered := on swap_keeps_exclusive && is_exclusive (pages k f) in
    set_pte m (Some (Entry SwapEntry f false remembered false))
      (alter_page f (with_slot Cached ∘ with_exclusive false) k).

  Definition swap_out m k :=
    e ← present k m; require on with_swap && is_anon (target e);
    Some (if ask unmap_on_swap k m e then unmap_to_swap m (target e) k else k).

  (** What comes back from disk is no KSM page. *)
  Definition evict m k :=
    e ← pte k m;
    let f := target e in
    require on with_swap && (slot (pages k f) == Cached)
            && no_entry k f (negb ∘ of_kind SwapEntry) && no_ref k f;
    Some (alter_page f (with_slot OnDisk ∘ with_ksm false ∘ with_exclusive false) k).

  Definition map_from_swap m f k := set_pte m (Some (pte_to f false)) (alter_page f (with_slot Cached) k).

  Definition swapped k m :=
    old ← pte k m; require on with_swap && (kind old == SwapEntry) && not_migrating k (target old); Some old.

  (** The rules see the page as it is once [m] maps it, but with the entry's exclusive flag. *)
  Definition ask_swapin r k m old :=
    ask_fault r (showing_exclusive (was_exclusive old) (inspect k m (pte_to (target old) false))) m.

  Definition swap_in m (writes : bool) k :=
    old ← swapped k m;
    let (k, e) := (map_from_swap m (target old) k, pte_to (target old) false) in
    let opens := writes || on writable_on_read_swapin in
    if ask_swapin copy_on_swapin k m old writes then copy_page m e opens k
    else Some (if ask_swapin reuse_on_swapin k m old writes
               then if ask_swapin free_slot_on_swapin k m old writes
                    then try_free_slot (target e) (claim m e opens k) else claim m e opens k
               else k).

  (** Swapoff, for one entry. *)
  Definition unuse m k :=
    old ← swapped k m;
    let (k, e) := (map_from_swap m (target old) k, pte_to (target old) false) in
    try_free_slot (target e) <$>
      (if ask_swapin copy_on_swapin k m old false then copy_page m e false k
       else Some (if was_exclusive old then claim m e false k else k)).

  Definition uncache m k :=
    e ← present k m;
    let f := target e in
    require on with_swap && (slot (pages k f) == Cached) && no_entry k f (of_kind SwapEntry);
    Some (try_free_slot f k).

  (** ** Migration.tla *)

  Definition unmap_to_migrate f k :=
    alter_entries_on f
      (λ e, if decide (kind e = Present)
            then Entry MigrationEntry f (writable e) (is_exclusive (pages k f)) (shared e) else e)
      (alter_page f (with_exclusive false) k).

  Definition start_migration m k :=
    e ← present k m; require on with_migration && is_anon (target e);
    Some (if ask unmap_on_migrate k m e then unmap_to_migrate (target e) k else k).

  (** remove_migration_ptes *)
  Definition remap f k :=
    let remembered := negb (no_entry k f (λ e, of_kind MigrationEntry e && was_exclusive e)) in
    alter_entries_on f (λ e, if decide (kind e = MigrationEntry) then pte_to f (writable e) else e)
      (alter_page f (with_exclusive remembered) k).

  Definition relocate old new k :=
    alter_entries_on old (with_target new) (set_page new (pages k old) (set_page old free_page k)).

  (** Any pin stops the move, and the entries get the old frame back. *)
  Definition finish_migration m k :=
    e ← pte k m; require on with_migration && negb (not_migrating k (target e));
    let k := remap (target e) k in
    if no_ref k (target e) then new ← free_frame k; Some (relocate (target e) new k) else Some k.

  (** ** Ksm.tla *)

  (** write_protect_page *)
  Definition protect m e k := set_writable m e false (alter_page (target e) (with_exclusive false) k).

  Definition is_duplicate k e f :=
    is_ksm (pages k f) && (data (pages k f) == data (pages k (target e))) && not_migrating k f.

  Definition merge_page m outcome k :=
    e ← present k m;
    require on with_merging && is_anon (target e) && negb (is_ksm (pages k (target e)));
    if ask merge_on_ksm k m e then
      match outcome with
      | Protect => Some (protect m e k)
      | Promote => Some (alter_page (target e) (with_ksm true) (protect m e k))
      | Replace n => require is_duplicate k e (Pool n);
                     Some (put (target e) (set_pte m (Some (pte_to (Pool n) false)) (protect m e k)))
      end
    else Some k.

  (** ** Cow.tla *)

  Definition perform (a : action) : memory → option memory :=
    match a with
    | Map m what => map_page m what
    | Unmap m => unmap m
    | Fork parent child => fork parent child
    | Write h v => store h v
    | WriteFault m => handle_write_fault m
    | Take m r writes long => take_pin m r writes long
    | UnshareFor m long => unshare_for m long
    | Release r => release r
    | WriteProtect m => write_protect m
    | Mprotect m => mprotect m
    | SwapOut m => swap_out m
    | SwapIn m writes => swap_in m writes
    | Unuse m => unuse m
    | Evict m => evict m
    | Uncache m => uncache m
    | StartMigration m => start_migration m
    | FinishMigration m => finish_migration m
    | Merge m outcome => merge_page m outcome
    end.
End mechanism.
