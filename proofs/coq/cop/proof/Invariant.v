(** The inductive invariant. What it says of flags is one Boolean formula about each entry, so that a change
    of flags is checked by a solver. The rest is about who holds which frame, and few changes touch that. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Mechanism cop.Obligations.

(** A reference that must stay on the same page as its mapping. *)
Definition binds x := is_anon (held x) && (is_pin x || writes x).

Definition birth f := match f with Pool born _ _ => born | _ => 0 end.
Definition since i := match i with Private since _ => since | _ => 0 end.

Definition one_kind k :=
  if is_present k then negb (is_absent k || is_swap k || is_migration k)
  else if is_absent k then negb (is_swap k || is_migration k) else eqb (is_swap k) (negb (is_migration k)).

Section invariant.
  Context `{layout, design, commitments}.

  Definition is_written s f := any_ref (ref s) f written.
  Definition is_bound s f := is_anon f && (is_pinned s f || is_lent s f).
  Definition is_part f :=
    match f with Pool _ extent m => bool_decide (m ∈ extent) && is_folio extent | _ => false end.

  Definition sound_page f (p : page) :=
    (p Ksm ==> on with_ksm && p PageDirty && negb (p Exclusive || p Large || p HugetlbPage || p OnDisk))
    && (p Large ==> has_folios && is_part f && negb (p HugetlbPage || p OnDisk))
    && (p Slot ==> on with_swap && negb (p HugetlbPage))
    && (p Lazyfree ==> on with_lazyfree && negb (p HugetlbPage)).

  (** What is true of an entry whatever it leads to. *)
  Definition sound_bits (e : entry) :=
    one_kind (kind e) && negb (is_anon (backing e))
    && (is_migration (kind e) ==> has_migration) && (is_absent (kind e) ==> has_empty_entries)
    && (e Huge ==> has_folios) && (e Hugetlb ==> on with_hugetlb) && (is_shared e ==> on with_file)
    && (negb (e MayWrite) ==> on with_permissions) && (e Tracked || e Marked || e SoftTracked ==> on with_tracking)
    && (guards_permissions ==> eqb (e MayWrite) (e Permitted) && (e Writable ==> e MayWrite))
    && (guards_tracking ==> (e Tracked ==> e Marked) && (e Recorded ==> negb (is_soft_clean e))
                            && (e Writable ==> negb (e Marked || is_soft_clean e && is_present (kind e)))).

  Definition sound_unowned (e : entry) :=
    (is_present (kind e) || is_absent (kind e)) && negb (e Remembers)
      && (e Hugetlb ==> is_absent (kind e) && negb (is_shared e))
    && (e Huge ==> negb (e Recorded || is_shared e)) && (is_file (target e) ==> is_file (backing e))
    && (e Writable ==> is_shared e && is_present (kind e)) && (on with_zero || on with_file || has_empty_entries || has_folios).

  (** Whoever lays claim to an anonymous page is alone on it. *)
  Definition claims (e : entry) (p : page) := p Exclusive || e Remembers || e Writable.

  Definition sound_anon (e : entry) (p : page) (alone pinned lent written : bool) :=
    let owns := p Exclusive || e Remembers in
    let clean := negb (e Dirty && is_present (kind e) || p PageDirty || written) in
    sound_page (target e) p && negb (is_shared e || is_absent (kind e)) && eqb (p HugetlbPage) (e Hugetlb)
    && (claims e p ==> alone && negb (p Ksm))
    && (owns ==> negb (p WasKsm))
    && (e Huge ==> p Large && negb (is_swap (kind e)))
    && (by_flag && (e Writable || pinned || lent) ==> owns)
    && (pinned || lent ==> negb (p Ksm || p OnDisk))
    && (pinned ==> is_present (kind e))
    && (if is_present (kind e) then negb (e Remembers) else negb (p Exclusive))
    && (if is_swap (kind e) then p Slot && negb (e Writable) else negb (p OnDisk))
    (* A page that looks clean has nothing to lose. Only an unshare fault can leave data in a clean new page. *)
    && (clean ==> (p Slot ==> (on_disk p == data p))
                  && (p Lazyfree || p Large || on with_lazyfree && on unshare_dirties && negb (p Slot || e Hugetlb)
                      ==> e Lazy || (data p == 0))).

  Definition sound_entry e p alone pinned lent written :=
    sound_bits e && (is_anon (target e) ==> sound_anon e p alone pinned lent written)
    && (negb (is_anon (target e)) ==> sound_unowned e).

  Definition fits s m e p :=
    let f := target e in sound_entry e p (is_alone s m f) (is_pinned s f) (is_lent s f) (is_written s f).

  Definition sound_reference x (p : page) :=
    (if is_pin x then on with_pins else on with_get && (writes x ==> on writable_gets))
    && (is_anon (held x) ==> sound_page (held x) p) && (binds x ==> negb (p Ksm)).

  (** Migration takes every entry for a page, and puts every one back. *)
  Definition calm s := ∀ m e n e', pte s m = Some e → pte s n = Some e' → target e' = target e →
    is_migration (kind e) && is_present (kind e') = false.

  Definition in_layout h := match h with Mapping m => m ∈ mappings | Ref r => r ∈ refs | File _ => True end.

  Record reads_right s h f : Prop := {
    holder_exists : in_layout h;
    frame_is_old : birth f < now s;
    copy_is_old : since (copy (eager s h)) < now s;
    has_copy : copy (eager s h) ≠ Nobody;
    reads_due : due (eager s h) = data (pages s f);
    misses_nothing : is_waived s h = false → value (eager s h) = due (eager s h);
    file_is_there a : copy (eager s h) = OfFile a → f = FileFrame a }.

  (** Memory looks to every holder as the eager copy does. *)
  Record faithful s : Prop := {
    faithful_zero : data (pages s ZeroFrame) = 0;
    faithful_file a : copy (eager s (File a)) = OfFile a;
    faithful_dead h : frame_of s h = None → eager s h = nothing;
    faithful_live h f : frame_of s h = Some f → reads_right s h f;
    faithful_shared m e : pte s m = Some e → of_file (copy (eager s (Mapping m))) = is_shared e;
    faithful_distinct m e n :
      pte s m = Some e → is_shared e = false → copy (eager s (Mapping n)) = copy (eager s (Mapping m)) → n = m;
    (** Any other private reference is read-only, and may go stale. *)
    faithful_loose r x :
      ref s r = Some x → of_file (copy (eager s (Ref r))) || binds x || waived x && negb (writes x) = true;
    (** Its page is held by all who use its copy, and by nobody else. *)
    faithful_bound r x h f : ref s r = Some x → binds x = true → frame_of s h = Some f →
      (f = held x → copy (eager s h) = copy (eager s (Ref r))) ∧
      (copy (eager s h) = copy (eager s (Ref r)) → is_waived s h = false → f = held x);
    (** An address space maps a page of a large folio at most once. *)
    faithful_once m n f : frame_of s (Mapping m) = Some f → frame_of s (Mapping n) = Some f →
      has s f Large = true → proc_of n = proc_of m → n = m }.

  Record invariant s : Prop := {
    entries_fit m e : pte s m = Some e → fits s m e (pages s (target e)) = true;
    references_fit r x : ref s r = Some x → sound_reference x (pages s (held x)) = true;
    is_calm : calm s;
    is_faithful :> faithful s }.
End invariant.

#[export] Set Default Proof Using "All".
