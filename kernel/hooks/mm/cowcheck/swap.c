// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Swapping out and in, as in specs/tla/Reclaim.tla and Swap.tla. */
#include "hooks.h"

static bool ask_entries(struct folio *folio, struct vm_area_struct *vma, unsigned long address, void *data)
{
	DEFINE_FOLIO_VMA_WALK(walk, folio, vma, address, 0);
	enum cow_answer *answer = data;

	while (cow_watches(vma) && page_vma_mapped_walk(&walk)) {
		struct cow_page seen = cow_see_held(vma, walk.pte ? ptep_get(walk.pte) : COW_PTE(*walk.pmd));

		seen.refcount -= cow_helpers;
		*answer = cow_design->unmap_on_swap(&seen) ? COW_YES : COW_NO;
		if (*answer == COW_NO) {
			page_vma_mapped_walk_done(&walk);
			return false;
		}
	}
	return true;
}

/* Every entry is asked before the folio enters the swap cache, and one no keeps them all. */
enum cow_answer cow_swaps_out(struct folio *folio)
{
	enum cow_answer answer = COW_UNASKED;
	struct rmap_walk_control control = {
		.rmap_one = ask_entries,
		.arg = &answer,
		.anon_lock = folio_lock_anon_vma_read,
	};

	if (cow_design && folio_test_anon(folio) && folio_test_swapbacked(folio) && folio_mapped(folio))
		rmap_walk(folio, &control);
	return answer;
}

/* The kernel has found that the entries are alike. */
bool cow_swaps_in_whole(struct vm_fault *vmf, struct folio *folio)
{
	struct cow_page seen = cow_see_page(vmf->vma, vmf->orig_pte, folio_page(folio, 1));

	seen.same_write = seen.same_dirty = seen.same_exclusive = true;
	return cow_design->batch_on_swapin(&seen);
}

/* As it will be once the entries map it. The caller's reference becomes that of the first. */
static struct cow_page returning(struct vm_area_struct *vma, pte_t entry, struct page *page, int entries)
{
	struct cow_page seen = cow_see_page(vma, entry, page);

	seen.contended = false;
	seen.refcount += entries - 1;
	seen.swapcount -= entries;
	seen.mapcount++;
	seen.folio_mapcount += entries;
	seen.head_mapcount += !seen.tail;
	seen.partly_mapped &= seen.folio_mapcount < seen.folio_pages;
	seen.one_mm &= seen.large || seen.mapcount == 1;
	seen.maybe_shared |= !seen.one_mm;
	return seen;
}

bool cow_owns_swapped(struct vm_fault *vmf, struct page *page, int entries, bool *frees_slot)
{
	struct cow_page seen = returning(vmf->vma, vmf->orig_pte, page, entries);
	bool owns;

	seen.write_fault = vmf->flags & FAULT_FLAG_WRITE;
	owns = cow_design->reuse_on_swapin(&seen);
	*frees_slot = owns && cow_design->free_slot_on_swapin(&seen);
	return owns;
}

bool cow_opens_swapped(struct vm_fault *vmf, pte_t pte)
{
	return (vmf->flags & FAULT_FLAG_WRITE || cow_design->writable_on_read_swapin) &&
	       cow_says(cow_design->may_upgrade, vmf->vma, pte);
}

bool cow_at_swapoff(cow_rule *rule, struct vm_area_struct *vma, pte_t entry, struct page *page, bool is_mapped)
{
	struct cow_page seen = is_mapped ? cow_see_page(vma, entry, page) : returning(vma, entry, page, 1);

	seen.swapcount -= is_mapped && seen.in_swapcache;
	return rule(&seen);
}
