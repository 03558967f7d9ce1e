(** The Coq model in the numbering of Layout.tla, for explore.ml. The test appends its cases and extracts. *)
From Coq Require Import ExtrOcamlBasic ExtrOcamlNatInt ExtrOcamlZInt ExtrOcamlNativeString.
From stdpp Require Import strings.
From Cowcheck Require Import cop.Properties.

#[local] Hint Extern 10 (Decision _) =>
  progress unfold inv1, inv2, inv3, inv4, inv5, cop, isolation, coherence, live : typeclass_instances.

Section explore.
  Context `{layout} (pool : nat).
  Notation bit := Nat.b2n.

  Definition holders := (Mapping <$> mappings) ++ (Ref <$> refs) ++ (File <$> all_pages).
  Definition frames := (Pool <$> seq 0 pool) ++ (FileFrame <$> all_pages) ++ [ZeroFrame].
  Definition position `{EqDecision A} (l : list A) x := from_option (S ∘ fst) 0 (list_find (x =.) l).

  Definition page_row p :=
    [bit (in_use p); bit (is_ksm p); data p; bit (is_exclusive p); position [NoSlot; Cached; OnDisk] (slot p)].

  (** TLC numbers frames and slots apart, so both sides name a page by its first holder. *)
  Definition place_row k h :=
    match frame_of k h with
    | Some f => position (frame_of k <$> holders) (Some f) :: bit (f == ZeroFrame) :: page_row (pages k f)
    | None => []
    end.

  Definition holder_row k h :=
    place_row k h ++
    match h with
    | Mapping m => match pte k m with
                   | Some e => [position [Present; SwapEntry; MigrationEntry] (kind e);
                                bit (writable e); bit (was_exclusive e); bit (shared e)]
                   | None => []
                   end
    | Ref _ => [bit (may_write k h); bit (is_waived k h)]
    | File _ => []
    end.

  Definition last_user (g : holder → view) i :=
    if i == Nobody then 0 else list_max (position holders <$> List.filter (λ h, copy (g h) == i) holders).

  Definition view_row g h := [last_user g (copy (g h)); value (g h); due (g h)].

  Definition rows s :=
    [holder_row (mem s) <$> holders; [[length (List.filter (in_use ∘ pages (mem s)) frames)]];
     view_row (eager s) <$> holders].

  Definition broken s : list string :=
    fst <$> List.filter (negb ∘ snd)
      [("inv1", bool_decide (Forall (inv1 s) frames));
       ("inv2", bool_decide (Forall (inv2 s) frames));
       ("inv3", bool_decide (Forall (λ f, Forall (inv3 s f) frames) frames));
       ("inv4", bool_decide (Forall (inv4 s) frames));
       ("inv5", bool_decide (Forall (inv5 s) frames));
       ("cop", bool_decide (Forall (cop s) frames));
       ("isolation", bool_decide (Forall (isolation s) holders));
       ("coherence", bool_decide (Forall (coherence s) holders))].

  (** Every action, with the name and the actor that Cow.tla records for it. *)
  Definition actions : list (string * nat * action) :=
    let flags := [false; true] in
    let by_ h name (l : list action) := (λ a, (name, position holders h, a)) <$> l in
    (m ← mappings;
     let by_m := by_ (Mapping m) in
     by_m "map" (Map m <$> [AnonMemory; ZeroMemory; PrivateFile; SharedFile]) ++ by_m "unmap" [Unmap m] ++
     by_m "write_fault" [WriteFault m] ++ by_m "unshare_fault" (UnshareFor m <$> flags) ++
     by_m "pin" (r ← refs; writes ← flags; Take m r writes <$> flags) ++
     by_m "wrprotect" [WriteProtect m] ++ by_m "mprotect" [Mprotect m] ++
     by_m "swap_out" [SwapOut m] ++ by_m "swap_in" (SwapIn m <$> flags) ++
     by_m "swapoff_entry" [Unuse m] ++ by_m "evict" [Evict m] ++ by_m "uncache" [Uncache m] ++
     by_m "migrate_start" [StartMigration m] ++ by_m "migrate_finish" [FinishMigration m] ++
     by_m "ksm" (Merge m <$> Protect :: Promote :: (Replace <$> seq 0 pool))) ++
    (p ← seq 0 num_procs; by_ (Mapping (At p 0)) "fork" (Fork p <$> seq 0 num_procs)) ++
    (h ← holders; by_ h "write" (Write h <$> [0; 1])) ++
    (r ← refs; by_ (Ref r) "release" [Release r]).

  Definition free_frames k := List.filter (λ n, negb (in_use (pages k (Pool n)))) (seq 0 pool).

  Definition noises `{design} :=
    List.filter allowed [quiet; Noise 1 false false false; Noise 1024 false false false;
                         Noise 0 true false false; Noise 0 false true false].

  (** What a rule would see of each present page, under each noise. *)
  Definition sights `{design} k : list (nat * sight) :=
    m ← mappings; e ← option_list (present k m);
    (λ n, (position holders (Mapping m), Sight (inspect k m e) n false false false)) <$> noises.
End explore.
