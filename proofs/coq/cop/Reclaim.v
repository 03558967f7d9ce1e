(** Swap, and pages that are freed lazily: Reclaim.tla, Swap.tla and Lazyfree.tla. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Processes cop.Protection.

(** folio_alloc_swap: a page is dirty until it is written to its new slot. *)
Definition cached (p : page) :=
  Page (data p) (if p Slot then on_disk p else 0) p⟪Slot := true⟫⟪PageDirty := p PageDirty || negb (p Slot)⟫.

Section reclaim.
  Context `{layout, design, chance}.
  Implicit Types (s : state) (m : mapping) (e : entry) (range : selection).

  Definition swappable s e := on with_swap && is_present (kind e) && is_anon (target e) && negb (e Hugetlb).

  Definition cache f s := change_pages (λ _ e, same_folio s f (target e)) cached s.

  (** A batch's swap entries are made from its first. *)
  Definition swap_entry s n e :=
    let first := (leader batch_on_swap s n e).2 in
    let remembers := ask exclusive_on_swap plainly s n e in
    (rebuilt SwapEntry e)⟨SoftClean := first SoftClean⟩
      ⟨Remembers := if eqb remembers (has s (target e) Exclusive) then has s (target first) Exclusive else remembers⟩.

  (** One entry for a small page, or every entry for a large folio. Each is tested by itself, so some may stay. *)
  Definition swap_out m s :=
    let? e := pte s m in
    let folio : selection := λ _ e', is_present (kind e') && same_folio s (target e) (target e') in
    let goes : selection := λ n e', folio n e' && (has s (target e) Large || (n == m))
      && ask unmap_on_swap plainly s n e' in
    require swappable s e && negb (has s (target e) Lazyfree) && any s goes;
    Some (amend at_swap s (in_place goes) $ amend at_pmd_split s (in_place folio) $ split_entries folio $
          cache (target e) (change goes (swap_entry s) (λ had p, (cached (gathered had p))⟪Exclusive := false⟫) s)).

  (** Reclaim may find none of the entries of a KSM page. *)
  Definition cache_merged m s := let? e := pte s m in require swappable s e && has s (target e) Ksm;
    Some (cache (target e) s).

  (** What comes back from disk is a small page, and no KSM page. *)
  Definition evicted (written : bool) (p : page) :=
    let v := if written then data p else on_disk p in
    Page v v (plain_page v)⟪Slot := true⟫⟪OnDisk := true⟫⟪WasKsm := p WasKsm || p Ksm⟫.

  Definition evict m s :=
    let? e := pte s m in
    require is_swap (kind e) && negb (has s (target e) OnDisk)
      && negb (any_in_folio s (target e) (negb ∘ is_swap ∘ kind))
            && (count_at s m e folio_pins + count_at s m e folio_gets =? 0)%Z;
    Some (change_pages (λ _ e', same_folio s (target e) (target e')) (evicted (ask write_on_evict plainly s m e)) s).

  Definition uncache m s :=
    let? e := pte s m in require is_present (kind e) && has s (target e) Slot; Some (try_free_slot (target e) s).

  (** ** Back from swap *)

  (** A write that is forced, or that sets the soft-dirty bit, [stores] with no second fault. *)
  Definition returned (writable stores : bool) m n e :=
    faulted (stores && (n == m) && negb (e Marked)) (e MayWrite) (rebuilt Present e)⟨Writable := writable⟩.

  Definition map_back range (writable stores : bool) m (mark : page → page) :=
    change range (returned writable stores m) (λ _ p, (mark p)⟪OnDisk := false⟫).

  (** The rules see the page as it is once it is mapped, but with the entry's exclusive flag. *)
  Definition once_mapped range m e := map_back range false false m (λ p, p⟪Exclusive := e Remembers⟫).
  Definition asks_returning range m e s r why := let seen := once_mapped range m e s in holds seen (ask r why seen) m.

  Definition swapped s m := let? e := pte s m in require is_swap (kind e) && negb (migrating s (target e)); Some e.

  (** The copy is dirty from the start, and its entry need not be. *)
  Definition copy_back (writable stores : bool) m s :=
    change (only m) (λ _ e, e⟨Dirty := false⟩) (λ _ p, p⟪PageDirty := true⟫) $
    copy_out [] (only m) (λ n e, (returned writable stores m n e)⟨Dirty := true⟩) (map_back (only m) false false m id s).

  Definition swap_batch s m e : selection := λ n e',
    (n == m) || has s (target e) Large && coin Batched m && batch_of batch_on_swapin s m e n e'.

  Definition swap_in (write : bool) m s :=
    let s := amend at_swapin s (in_place (only m)) s in
    let? e := swapped s m in
    let range := swap_batch s m e in
    let asks r := asks_returning range m e s r (because write_fault write) in
    let writable := asks writable_on_swapin
                    && asks_returning range m e s may_upgrade (because shown (has s (target e) Exclusive)) in
    let stores := write && negb writable in
    Some (if asks copy_on_swapin && negb (has s (target e) Large && coin Batched m) then copy_back writable stores m s
          else if asks reuse_on_swapin then
            (if asks free_slot_on_swapin then try_free_slot (target e)
              else id) (map_back range writable stores m claimed s)
          else map_back range false false m id s).

  (** Swapoff, for one entry. *)
  Definition unuse m s :=
    let? e := swapped s m in
    let asks r := asks_returning (only m) m e s r plainly in
    let back := if asks copy_on_swapin then copy_back (asks writable_on_swapoff) false m s
                else map_back (only m) (asks writable_on_swapoff) false m (if asks exclusive_on_swapoff then claimed
                  else id) s in
    Some (try_free_slot (target e) (amend at_swapoff (once_mapped (only m) m e s) (in_place (only m)) back)).

  (** ** Lazy freeing *)

  Definition advisable e := on with_lazyfree && is_present (kind e) && is_anon (target e) && in_anon_area e.

  (** MADV_FREE that the kernel makes no use of. *)
  Definition advise (whole : bool) m s :=
    let? e := pte s m in require advisable e;
    Some (change_entries (if whole then kin s m e else only m) (λ _ e, e⟨Lazy := true⟩) s).

  (** A folio must leave the swap cache, and the process must map all of it. *)
  Definition lazy_free m s :=
    let? e := pte s m in
    require advisable e && (count_at s m e swapcount =? 0)%Z && ask free_on_lazyfree plainly s m e
            && (has s (target e) Large ==> e Huge || (count_at s m e own_mapcount =? count_at s m e folio_pages)%Z);
    Some (change (kin s m e) (λ _ e, e⟨Dirty := false⟩⟨Lazy := true⟩)
                 (λ _ p, p⟪Slot := false⟫⟪WasKsm := false⟫⟪PageDirty := false⟫⟪Lazyfree := true⟫) s).

  (** The folio has the dirty bits of this batch, and of any that the reverse map came to before. *)
  Definition drops range s : selection := λ n e,
    let first n e := leader batch_on_reclaim s n e in
    let soiled := coin Soiled n || any s (λ n' e', range n' e' && e' Dirty && ((first n' e').1 == (first n e).1)) in
    range n e && negb (coin Spared n) && at_entry (ask drop_on_reclaim (because shown soiled) s) (first n e).

  (** A mapping that has not agreed to lose its page loses a write. *)
  Definition dropped s n (e : entry) :=
    let old := eager s (Mapping n) in
    Place (with_target ZeroFrame (emptied e)) (View (copy old) (if e Lazy then 0 else value old) 0).

  (** try_to_unmap_one, for one process. It puts back a batch that it cannot drop as copies of the first entry. *)
  Definition drop_lazy m := after_split m (λ e s,
    require is_present (kind e) && has s (target e) Lazyfree;
    let range := kin s m e in
    Some (amend at_drop s (in_place (drops range s)) $
          change_entries (λ n e, range n e && is_present (kind e) && coin PutBack n)
                         (λ n e, e⟨Writable := (leader batch_on_reclaim s n e).2 Writable⟩)
                         (redirect (drops range s) (dropped s) s))).
End reclaim.
