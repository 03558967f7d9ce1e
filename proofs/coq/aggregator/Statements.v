(** The theorems about the aggregator and its C, each after the definitions that give it its meaning. *)
From Cowcheck Require Import Options.
From Cowcheck.aggregator Require Import Folio Figure1 Paper Fields Words Bits Compact TwoSlots.
From Cowcheck.aggregator.c Require Import Language Programs Caller Contracts Correct Torn.
Local Open Scope Z_scope.

(** * The paper's claim *)
Print is_id. Print how_many. Print held_by. Print all_belong_to. Print event. Print history. Print scheme.
Print apply_event. Print replay. Print exact_for. Print reread. Print as_id_unit. Print figure1.
Check aggregator_exclusive. Print Assumptions aggregator_exclusive.
Check aggregator_pigeonhole. Print Assumptions aggregator_pigeonhole.
Check aggregator_count_rises_and_falls. Print Assumptions aggregator_count_rises_and_falls.
Check aggregator_larger_base. Print Assumptions aggregator_larger_base.
Check aggregator_base_n_fails. Print Assumptions aggregator_base_n_fails.
Check aggregator_base_n_when_asker_maps. Print Assumptions aggregator_base_n_when_asker_maps.
Check aggregator_smaller_base_fails. Print Assumptions aggregator_smaller_base_fails.

(** * Machine words *)
Print field. Print wrap. Print total_bits. Print in_fields. Print bit_group. Print digit_words.
Print wrapping. Print bits_needed. Print formula2.
Check aggregator_words. Print Assumptions aggregator_words.
Check aggregator_four_words. Print Assumptions aggregator_four_words.
Check aggregator_bits. Print Assumptions aggregator_bits.
Check aggregator_199_bits. Print Assumptions aggregator_199_bits.
Check aggregator_formula2. Print Assumptions aggregator_formula2.

(** * Smaller schemes *)
Print squares. Print triangle. Print halves.
Check compact_exclusive. Print Assumptions compact_exclusive.
Check compact_84_bits. Print Assumptions compact_84_bits.
Check compact_69_bits. Print Assumptions compact_69_bits.
Check compact_sum_alone_fails. Print Assumptions compact_sum_alone_fails.

(** * The scheme that Linux shipped *)
Print slot. Print slots. Print belongs. Print plus. Print slots_add. Print slots_remove. Print two_slots.
Print has_two_owners. Print stays_with_two.
Check two_slots_never_wrongly_exclusive. Print Assumptions two_slots_never_wrongly_exclusive.
Check two_slots_exact_for_two. Print Assumptions two_slots_exact_for_two.
Check two_slots_overcautious_with_three. Print Assumptions two_slots_overcautious_with_three.

(** * The C. The programs themselves are frozen as kernel/generated/. *)
Print array. Print operator. Print expr. Print condition. Print statement. Print library. Print u64.
Print memory. Print contents. Print with_contents. Print operation. Print below. Print value. Print truth.
Print overwrite. Print run. Print with_unit. Print c_event. Print c_replay. Print c_exclusive. Print c_exact.
Print unprotected_query. Print fools.
Check c_paper_exclusive. Print Assumptions c_paper_exclusive.
Check c_compact_exclusive. Print Assumptions c_compact_exclusive.
Check unprotected_read_fails. Print Assumptions unprotected_read_fails.

(** * What the concurrent proofs need of a library *)
Print Mappings.total. Print Mappings.legal. Print fields_match. Print fits. Print separates. Print sound.
Print unit_of. Print state_of. Print memory_of. Print stores_only. Print implements.
Check c_paper_contracts. Print Assumptions c_paper_contracts.
Check c_compact_contracts. Print Assumptions c_compact_contracts.
