// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MADV_FREE, and reclaim dropping the page, as in specs/tla/Lazyfree.tla. */
#include "hooks.h"

bool cow_splits_to_free(struct vm_area_struct *vma, pte_t pte, bool whole)
{
	struct cow_page seen = cow_see(vma, pte);

	seen.whole = whole;
	return cow_design->split_on_lazyfree(&seen);
}

/* A folio must leave the swap cache first. */
bool cow_cleans(struct vm_area_struct *vma, pte_t pte)
{
	struct folio *folio = page_folio(cow_page_of(pte));

	if (!cow_says(cow_design->free_on_lazyfree, vma, pte))
		return false;
	if (folio_test_swapcache(folio) && folio_trylock(folio)) {
		folio_free_swap(folio);
		folio_unlock(folio);
	}
	if (folio_test_swapcache(folio))
		return false;
	folio_clear_dirty(folio);
	return true;
}

bool cow_drops(struct vm_area_struct *vma, pte_t pte, int entries)
{
	struct cow_page seen = cow_see_held(vma, pte);

	if (cow_design->drop_on_reclaim(&seen)) {
		add_mm_counter(vma->vm_mm, MM_ANONPAGES, -entries);
		return true;
	}
	if (!cow_design->stay_lazyfree(&seen))
		folio_set_swapbacked(page_folio(cow_page_of(pte)));
	return false;
}
