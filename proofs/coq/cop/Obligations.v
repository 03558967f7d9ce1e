(** What the rules must do on every page. smt/cop/premises.py asks Z3 the same questions. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Rules.
Local Open Scope Z_scope.

Inductive obligation :=
  | reuse_only_unshared | reuse_pinned | precopy_spares_pinned | force_only_unshared
  | pin_only_owned | get_may_go_stale | unsharing_ends
  | fork_spares_pinned | fork_spares_lent | fork_protects | fork_batches_dirty
  | mprotect_only_owned | mprotect_batches_exclusive | untrack_only_owned | numa_only_owned | move_only_owned
  | ksm_spares_pinned | ksm_protects | migration_spares_pinned | migration_only_owned
  | swap_spares_pinned | evict_writes_dirty | swapin_only_unshared | swapin_keeps_lent | swapin_copies_no_lent
  | swapin_batches_exclusive | swapoff_marks_unshared | swapoff_only_owned
  | split_spares_held | split_zeroes_only_zeroes | collapse_spares_pinned
  | lazyfree_only_own | drop_only_clean | reclaim_batches_writable
  | upgrade_only_storable | fault_follows_permission | force_spares_shared | fork_keeps_permission
  | fork_copy_only_permitted | supply_only_storable | collapse_only_permitted
  | track_marks | fault_notifies | drop_keeps_mark | swapoff_keeps_mark | ksm_keeps_mark | supply_marks
  | soft_dirty_closes.

(** With [by_flag], a design marks a page exclusive before it lets anybody write or pin it, and in return may
    take every such page to be marked. Without, it goes by the counts alone. Either will do.
    The other two say whether the design also answers for the properties of stores. *)
Class discipline := Discipline { by_flag : bool; guards_permissions : bool; guards_tracking : bool }.

Notation "t # what" := (number t what) (at level 30).

Section obligations.
  Context `{design, discipline}.

  Definition has_folios := on with_thp || on with_collapse.
  Definition has_empty_entries := on with_discard || on with_lazyfree || on with_remap.

  Context (t : facts).

  Definition unshared := t anon && negb (t ksm) && t alone.
  Definition owned := unshared && (by_flag ==> t exclusive).
  (** A reference that must stay with its mapping is on the page. *)
  Definition bound := t anon && (t pinned || t lent).
  Definition untracked_now := guards_tracking ==> negb (t uffd_wp || t soft_clean).
  Definition storable := (guards_permissions ==> t may_write) && untracked_now.

  (** What the invariant says of the flags of any page that a rule meets, *)
  Definition possible_flags :=
    (t exclusive ==> unshared && t present && negb (t was_ksm))
    && (t anon && t pte_writable ==> unshared)
    && (bound ==> unshared)
    && (t present && (bound || t anon && t pte_writable) ==> owned)
    && (t anon && t pinned ==> t present)
    && (t pte_writable ==> (t anon || t shared) && storable)
    && (t ksm ==> t anon && on with_merging && negb (t large || t hugetlb))
    && (t was_ksm ==> t anon)
    && (t large ==> t anon && has_folios && negb (t hugetlb))
    && (t pmd ==> has_folios && (t anon ==> t large))
    && (t hugetlb ==> on with_hugetlb && (t anon || t absent))
    && (t lazyfree ==> t anon && on with_lazyfree)
    && (negb (t anon) ==> (t present || t absent) && (on with_zero || on with_file || has_empty_entries || has_folios))
    && (t absent ==> negb (t present || t anon) && has_empty_entries)
    && (negb (t present || t absent) ==> on with_swap || on with_migration)
    && (t shared ==> negb (t anon) && on with_file)
    && (negb (t may_write) ==> on with_permissions)
    && (t uffd_wp || t soft_clean ==> on with_tracking)
    && (t soft_clean ==> negb (t soft_dirty))
    && (t pinned ==> on with_pins)
    && (t lent ==> on with_get && on writable_gets).

  (** of the counts of its entries, *)
  Definition possible_entries :=
    (t # swapcount >=? 0)
    && (t present ==> (t # mapcount >=? 1) && (t # own_mapcount >=? 1))
    && (if t one_mm then t # own_mapcount =? t # folio_mapcount else t # own_mapcount <? t # folio_mapcount)
    && (if t large then t # folio_pages >=? 2 else (t # folio_pages =? 1) && (t # mapcount =? t # folio_mapcount))
    && (t present && t large && t one_mm ==> (t # mapcount =? 1))
    && (t present && t anon && t alone && negb (t large) ==> (t # mapcount =? 1) && (t # swapcount =? 0))
    && (t present && t anon && (t # mapcount =? 1) && (t # swapcount =? 0)
        && (if t pmd then t # gets =? 0 else t # foreign_gets =? 0) ==> t alone)
    && ((t # swapcount >? 0) ==> t in_swapcache)
    && (t in_swapcache ==> t anon && on with_swap && negb (t hugetlb))
    && (t ksm ==> t page_dirty).

  (** and of the counts of its references. *)
  Definition possible_references :=
    (0 <=? t # pins) && (t # pins <=? t # folio_pins)
    && (0 <=? t # write_gets) && (t # write_gets <=? t # gets)
    && (0 <=? t # foreign_gets) && (t # foreign_gets <=? t # gets) && (t # gets <=? t # folio_gets)
    && (t anon && t pinned ==> (t # pins >? 0))
    && (t anon && t lent ==> (t # write_gets >? 0))
    && (t anon && (t # pins >? 0) ==> t present)
    && (negb (t large) && (t # folio_pins >? 0) ==> t pinned)
    && ((t # folio_pins >? 0) ==> on with_pins)
    && ((t # folio_gets >? 0) ==> on with_get).

  Definition possible := possible_flags && possible_entries && possible_references.

  (** Where one step asks two rules, the noise may change from [earlier] to [now] between them. *)
  Definition demands (o : obligation) (earlier now : noise) (why : occasion → bool) : bool :=
    let says r := answer r (Sight t now why) in
    let said r := answer r (Sight t earlier why) in
    let calmly r := answer r (Sight t (calmed now) why) in
    let mapped := t present && t anon in
    let read_only := t present && negb (t pte_writable) in
    let reading := read_only && negb (t shared) && negb (why write) in
    let returning := read_only && t in_swapcache && negb (t pinned || t pmd) in
    let small := mapped && negb (t ksm || t large || t hugetlb) in
    let unheld := t # folio_pins + t # folio_gets =? 0 in
    match o with
    | reuse_only_unshared => read_only && t anon ==> says reuse_on_write ==> unshared
    | reuse_pinned => read_only && bound && negb (t pmd) ==> says reuse_on_write
    | precopy_spares_pinned => t present && bound ==> negb (says precopy_next)
    | force_only_unshared =>
        on with_permissions && read_only && negb (t may_write || t pmd) ==>
        says force_through ==> (t shared || unshared) && untracked_now
    | pin_only_owned =>
        on with_pins && reading && negb (why get) ==>
        said break_cow_on_read || says unshare_on_read_pin || (if t anon then owned else calmly may_go_stale)
    | get_may_go_stale =>
        on with_get && t present && negb (t shared) && why get && negb (why write || why longterm) ==>
          calmly may_go_stale
    | unsharing_ends =>
        reading && t exclusive && (if why get then on with_get && negb (why longterm) else on with_pins) ==>
        negb (if why get then calmly unshare_on_read_get else calmly unshare_on_read_pin)
    | fork_spares_pinned => mapped && t pinned ==> negb (says share_on_fork)
    | fork_spares_lent =>
        t anon && t lent && negb (t pinned) ==> if t present then negb (says share_on_fork) else says wait_on_fork
    | fork_protects => mapped && t pte_writable ==> says protect_on_fork
    | fork_batches_dirty => t large && negb (t pmd) ==> says batch_on_fork ==> why same_dirty
    | mprotect_only_owned =>
        (on with_mprotect || on with_permissions) && mapped ==> says writable_on_mprotect ==> owned
    | mprotect_batches_exclusive =>
        on with_mprotect && t large && negb (t pmd) ==> says batch_on_mprotect ==> by_flag && why same_exclusive
    | untrack_only_owned => on with_tracking && mapped ==> says writable_on_untrack ==> owned
    | numa_only_owned => on with_numa && mapped ==> says writable_on_numa ==> owned
    | move_only_owned =>
        on with_remap && mapped && negb (t large || t hugetlb) && t may_write && eqb (why shown) (t exclusive) ==>
        says move_on_request && said writable_on_move ==> owned
    | ksm_spares_pinned => on with_merging && small && bound ==> negb (says merge_on_ksm)
    | ksm_protects => on with_merging && small ==> says protect_on_ksm
    | migration_spares_pinned => on with_migration && mapped && t pinned ==> negb (says unmap_on_migrate)
    | migration_only_owned =>
        on with_migration && t anon && negb (t present) ==> says writable_on_migrate ==>
          t pte_writable || why shown && storable
    | swap_spares_pinned =>
        on with_swap && mapped && negb (t hugetlb)
          && (t pinned || t lent && by_flag && negb (on swap_keeps_exclusive)) ==>
        negb (says unmap_on_swap)
    | evict_writes_dirty => t in_swapcache && negb (t present) && t page_dirty ==> says write_on_evict
    | swapin_only_unshared => returning ==> says reuse_on_swapin ==> unshared && (t large ==> t exclusive)
    | swapin_keeps_lent =>
        returning && by_flag && on with_get && on writable_gets && t exclusive && (t lent || t large) ==>
          says reuse_on_swapin
    | swapin_copies_no_lent => returning && t lent ==> negb (says copy_on_swapin)
    | swapin_batches_exclusive =>
        on with_swap && t large && negb (t present) ==> says batch_on_swapin ==> why same_exclusive
    | swapoff_marks_unshared =>
        returning ==> if says exclusive_on_swapoff then unshared else negb (t lent && by_flag)
    | swapoff_only_owned =>
        returning ==> says writable_on_swapoff ==> unshared && storable && (by_flag ==> said exclusive_on_swapoff)
    | split_spares_held => t present && t large ==> says split_on_request ==> unheld
    | split_zeroes_only_zeroes => has_folios && mapped ==> says zero_on_split ==> why all_zero
    | collapse_spares_pinned =>
        on with_collapse && (t present || t absent) && negb (t pmd || t hugetlb)
          && (bound || guards_tracking && t uffd_wp) ==>
        negb (says collapse_on_request)
    | lazyfree_only_own =>
        on with_lazyfree && mapped && negb (t hugetlb) && (t # swapcount =? 0)
        && (t large ==> t pmd || (t # own_mapcount =? t # folio_pages)) ==>
        says free_on_lazyfree ==>
          negb (t ksm) && (if t large then t one_mm || negb (t page_dirty) else t # mapcount =? 1)
    | drop_only_clean =>
        on with_lazyfree && mapped && (t lazyfree || t large) ==> says drop_on_reclaim ==>
          unheld && negb (t page_dirty || why shown)
    | reclaim_batches_writable =>
        on with_lazyfree && t large && negb (t pmd) ==> says batch_on_reclaim ==> why same_write
    | upgrade_only_storable => t present && negb storable ==> negb (says may_upgrade)
    | fault_follows_permission =>
        guards_permissions ==>
        if t may_write then said allow_write_fault && says writable_on_fault else negb (says writable_on_fault)
    | force_spares_shared =>
        guards_permissions && read_only && t shared && negb (t may_write) && why forced ==>
          negb (says allow_write_fault)
    | fork_keeps_permission => guards_permissions && on with_permissions ==> eqb (says permit_on_fork) (t may_write)
    | fork_copy_only_permitted => guards_permissions && mapped && negb (why shown) && negb (t may_write) ==>
      negb (says writable_on_fork)
    | supply_only_storable =>
        t absent && (guards_permissions && negb (t may_write) || guards_tracking && why shown) ==>
          negb (says writable_on_supply)
    | collapse_only_permitted => guards_permissions && on with_collapse && negb (t may_write) ==>
      negb (says writable_on_collapse)
    | track_marks => guards_tracking && on with_tracking ==> says mark_on_track
    | fault_notifies => guards_tracking && t uffd_wp ==> says notify_on_write
    | drop_keeps_mark => guards_tracking && t uffd_wp && has_empty_entries ==> says keep_mark_on_drop
    | swapoff_keeps_mark => guards_tracking && returning && t uffd_wp ==> says keep_mark_on_swapoff
    | ksm_keeps_mark => guards_tracking && on with_merging && small && t uffd_wp ==> says keep_mark_on_ksm
    | supply_marks => guards_tracking && t absent && t uffd_wp ==> says mark_on_supply
    | soft_dirty_closes =>
        guards_tracking && on with_tracking && t present && t pte_writable && negb (t soft_dirty || t hugetlb) ==>
          says clear_soft_dirty
    end.
End obligations.

Definition meets_obligations `{design, discipline} :=
  ∀ o t earlier now why, possible t && allowed now && allowed earlier = true → demands t o earlier now why = true.
