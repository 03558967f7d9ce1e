(** The fields of a design file that are worked out from the facts and the noise. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Obligations.
Local Open Scope Z_scope.

Section fields.
  Context (p : situation).
  Notation t := (truth p).

  (** A pin adds 1024 to a small page's count. A huge one has a separate, exact count of pins. *)
  Definition counts_pins := t large || t hugetlb.
  Definition cache_references := if t in_swapcache then t # folio_pages else 0.
  Definition refcount :=
    t # folio_mapcount + t # folio_gets + cache_references
    + (if counts_pins then t # folio_pins else 1024 * t # folio_pins) + amount (heard p) transient.
  Definition maybe_pinned :=
    (t # folio_pins >? 0) || negb counts_pins && (heard p false_pin || (amount (heard p) transient >=? 1024)).
  Definition maybe_shared := (t # folio_mapcount >? 1) && (negb (t large) || negb (t one_mm) || heard p false_share).

  (** Nothing holds the folio but its entries and the swap cache. *)
  Definition is_unreferenced := refcount =? t # folio_mapcount + cache_references.
  Definition is_last_holder := negb (t ksm) && (t # swapcount =? 0) && (refcount =? 1 + Z.b2z (t in_swapcache)).
End fields.
