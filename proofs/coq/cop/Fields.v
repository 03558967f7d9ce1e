(** The fields of a design file that are worked out from the facts and the noise, and the usual answers. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Obligations.
Local Open Scope Z_scope.

Section fields.
  Context (p : sight).
  Notation t := (truth p).

  (** A pin adds 1024 to a small page's count. A huge one has a separate, exact count of pins. *)
  Definition counts_pins := t large || t hugetlb.
  Definition cache_references := if t in_swapcache then t # folio_pages else 0.
  Definition refcount :=
    t # folio_mapcount + t # folio_gets + cache_references
    + (if counts_pins then t # folio_pins else 1024 * t # folio_pins) + amount (heard p) transient.
  Definition maybe_pinned :=
    (t # folio_pins >? 0) || negb counts_pins && (heard p false_pin || (amount (heard p) transient >=? 1024)).

  (** Nothing holds the folio but its entries and the swap cache. *)
  Definition is_unreferenced := refcount =? t # folio_mapcount + cache_references.
  Definition is_last_holder := negb (t ksm) && (t # swapcount =? 0) && (refcount =? 1 + Z.b2z (t in_swapcache)).

  (** What a design says that leaves a rule out. The rules of the later features say no here. *)
  Definition usual (r : rule) : bool :=
    match r with
    | may_upgrade => t may_write && negb (t uffd_wp) && negb (t soft_clean)
    | protect_on_fork => negb (t shared)
    | writable_on_migrate => t pte_writable
    | write_on_evict => t page_dirty
    | free_slot_on_swapin => why p write_fault && (refcount =? t # folio_mapcount + t # folio_pages)
    | exclusive_on_swapoff => t exclusive
    | split_on_request => is_unreferenced
    | allow_write_fault => t may_write || why p forced && negb (t shared)
    | writable_on_fault | permit_on_fork | writable_on_collapse => t may_write
    | writable_on_fork => why p shown
    | writable_on_supply => t may_write && negb (why p shown)
    | protect_on_ksm | mark_on_supply | mark_on_track | notify_on_write | keep_mark_on_drop
    | keep_mark_on_swapoff | keep_mark_on_ksm | writable_on_move => true
    | _ => false
    end.
End fields.
