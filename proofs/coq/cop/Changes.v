(** The changes from which every operation is built: Changes.tla and Batches.tla. *)
From Cowcheck Require Import Options.
From Cowcheck Require Export cop.Rules.

Notation "'require' b ; rest" := (if (b : bool) then rest else None)
  (at level 20, b at level 100, rest at level 200, right associativity,
   format "'[v' 'require'  b ; '/' rest ']'").

Notation "'let?' x := found 'in' rest" := (match found with Some x => rest | None => None end)
  (at level 200, x name, rest at level 200, format "'[v' 'let?'  x  :=  found  'in' '/' rest ']'").

(** ** Entries *)

(** A clean, read-only entry that takes over the marks of an old one. *)
Definition rebuilt k (e : entry) :=
  with_kind k e⟨Writable := false⟩⟨Remembers := false⟩⟨Huge := false⟩⟨Dirty := false⟩.

(** What a fault makes of an entry. An unshare fault leaves it as it is. *)
Definition faulted (write opens : bool) (e : entry) :=
  e⟨Writable := if write then opens else e Writable⟩⟨Dirty := write || e Dirty⟩
   ⟨Marked := negb write && e Marked⟩⟨SoftClean := negb write && e SoftClean⟩.

(** What wp_page_copy or hugetlb_wp makes of it, for a copy. *)
Definition entry_of_copy `{design} (write opens : bool) (e : entry) :=
  (faulted write opens (rebuilt Present e))⟨Dirty := write || on unshare_dirties && negb (e Hugetlb)⟩.

Definition emptied (e : entry) :=
  with_target (if is_shared e then target e else backing e)
    (rebuilt Absent e)⟨SoftClean := true⟩⟨Lazy := false⟩⟨Recorded := false⟩.

(** A migration entry may forget that it was dirty, which its folio knows. *)
Definition closed (e : entry) := e⟨Writable := false⟩⟨Dirty := e Dirty && negb (is_migration (kind e))⟩.

Definition untracked (e : entry) := e⟨Tracked := false⟩⟨Marked := false⟩.

Definition in_anon_area (e : entry) := negb (is_file (backing e) || is_shared e || e Hugetlb).

(** ** Pages *)

(** [had] says whether one of the entries that change on this page passes a test. *)
Definition gathered (had : selection → bool) (p : page) := p⟪PageDirty := p PageDirty || had (with_bit Dirty)⟫.
Definition claimed (p : page) := p⟪Exclusive := true⟫⟪WasKsm := false⟫.

Definition new_page (extent : list mapping) (e : entry) v :=
  (plain_page v)⟪Exclusive := true⟫⟪Large := is_folio extent⟫⟪HugetlbPage := e Hugetlb⟫.

(** What becomes of a mapping when entries are given other frames. *)
Inductive fate := Stay | Vacate | Place (e : entry) (v : view).

Section changes.
  Context `{layout, design, chance}.
  Implicit Types (s : state) (m : mapping) (e : entry) (some : selection).

  (** Changes the bits of some entries, and their pages. Every holder keeps its frame. *)
  Definition change some (on_entry : mapping → entry → entry) (on_page : (selection → bool) → page → page) s :=
    State (λ m, (λ e, if some m e
                      then Entry (kind (on_entry m e)) (target e) (backing e) (is_shared e) (on_entry m e)
                      else e) <$> pte s m)
          (λ f, let had (test : selection) := any s (λ m e, some m e && (target e == f) && test m e) in
                if had (λ _ _, true) then on_page had (pages s f) else pages s f)
          (ref s) (eager s) (now s).

  Definition change_entries some on_entry := change some on_entry (λ _ p, p).
  Definition change_pages some on_page := change some (λ _ e, e) (λ _, on_page).

  (** Gives mappings new entries. [fresh] says what is in the frames that are made for them now. *)
  Definition rewire (fate_of : mapping → fate) (fresh : mapping → page) s :=
    State (λ m, match fate_of m with Stay => pte s m | Vacate => None | Place e _ => Some e end)
          (λ f, match f with Pool born _ m => if born == now s then fresh m else pages s f | _ => pages s f end)
          (ref s)
          (λ h, match h with
                | Mapping m => match fate_of m with Stay => eager s h | Vacate => nothing | Place _ v => v end
                | _ => eager s h
                end)
          (S (now s)).

  Definition for_each s some (next : mapping → entry → fate) m :=
    match pte s m with Some e => if some m e then next m e else Stay | None => Stay end.

  Definition duplicate s extent m :=
    from_option (λ e, new_page extent e (data (pages s (target e)))) (plain_page 0) (pte s m).

  (** wp_page_copy: each entry gets a page of its own. With an [extent], those make up a large folio. *)
  Definition copy_out extent some (finish : mapping → entry → entry) s :=
    rewire (for_each s some (λ m e, Place (with_target (Pool (now s) extent m) (finish m e)) (eager s (Mapping m))))
           (duplicate s extent) s.

  (** The contents go into a new folio, under one huge entry. That may have a mark, and is then read-only. *)
  Definition into_huge_page some (opens marked : selection) s :=
    require is_folio (such s some) && all s some (λ _ e, in_anon_area e);
    Some (copy_out (such s some) some (λ m e, (faulted true (opens m e && negb (marked m e)) (rebuilt Present e))
                                                ⟨Huge := true⟩⟨Marked := marked m e⟩) s).

  (** For changes that make no frame. *)
  Definition redirect some next s := rewire (for_each s some next) (λ _, plain_page 0) s.

  (** folio_free_swap *)
  Definition try_free_slot f s :=
    if any_in_folio s f (is_swap ∘ kind) then s
    else change_pages (λ _ e, same_folio s f (target e))
           (λ p, p⟪Slot := false⟫⟪WasKsm := false⟫⟪PageDirty := p PageDirty || p Slot⟫) s.

  Definition migrating s f := any_in_folio s f (is_migration ∘ kind).

  (** The kernel makes entries and pages dirty, and stops treating them as lazily freed or soft-clean, in many
      more places than safety needs. The operations here leave those out, and this may follow any of them. *)
  Definition smudge s :=
    let s := change_entries (λ _ _, true)
               (λ m e, e⟨Dirty := e Dirty || coin Soiled m⟩⟨SoftClean := e SoftClean && negb (coin SoftSoiled m)⟩
                        ⟨SoftTracked := e SoftTracked && negb (coin SoftEnded m)⟩
                        ⟨Recorded := e Recorded && negb (coin Forgotten m)⟩) s in
    let s := change_pages (λ m _, coin PageSoiled m) (λ p, p⟪PageDirty := true⟫) s in
    change_pages (λ m _, coin Reclaimable m) (λ p, p⟪Lazyfree := false⟫) s.

  (** ** Batches *)

  (** These batches may have both soft-clean and soft-dirty entries. *)
  Definition mixes r := match r with batch_on_swap | batch_on_write | batch_on_pin | batch_on_remap => true | _ => false end.

  Definition alike r s (before e : entry) :=
    has s (target e) Large && same_folio s (target before) (target e)
    && eqb (is_present (kind before)) (is_present (kind e)) && eqb (is_swap (kind before)) (is_swap (kind e))
    && eqb (before Marked) (e Marked) && (mixes r || eqb (is_soft_clean before) (is_soft_clean e))
    && eqb (before MayWrite) (e MayWrite) && eqb (before Tracked) (e Tracked).

  Definition owns s (e : entry) := e Remembers || has s (target e) Exclusive.

  Definition compared s (before e : entry) :=
    and_also same_write (eqb (before Writable) (e Writable)) $ and_also same_dirty (eqb (before Dirty) (e Dirty)) $
    and_also same_soft_dirty (eqb (before SoftClean) (e SoftClean)) $
    because same_exclusive (eqb (owns s before) (owns s e)).

  Definition joins r s (before : entry) : selection := λ m e,
    alike r s before e && negb (e Huge) && negb (coin Apart m) && ask r (compared s before e) s m e.

  Fixpoint leader_from r s p a e : mapping * entry :=
    match a with
    | O => (At p a, e)
    | S b => match pte s (At p b) with
             | Some before => if joins r s before (At p a) e then leader_from r s p b before else (At p a, e)
             | None => (At p a, e)
             end
    end.

  Definition at_entry some (found : mapping * entry) := some found.1 found.2.

  (** The first entry of the batch that the rule [r] puts [e] in. *)
  Definition leader r s m e := leader_from r s (proc_of m) (page_of m) e.
  Definition batch_of r s m e : selection := λ n e', (leader r s n e').1 == (leader r s m e).1.
End changes.
