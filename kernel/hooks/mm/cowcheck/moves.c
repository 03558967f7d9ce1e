// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The steps that give a mapping another frame, as in specs/tla/Ksm.tla, Migration.tla, Folios.tla and Collapse.tla,
 * and those that give a frame another address or a hint, as in Remap.tla and Numa.tla.
 */
#include "hooks.h"

#include "../swap.h"

/* 0 if KSM may go on, with the entry as it is left in `result`. */
int cow_protect_for_ksm(struct page_vma_mapped_walk *walk, pte_t *result)
{
	pte_t pte = ptep_clear_flush(walk->vma, walk->address, walk->pte);
	struct cow_page seen = cow_see_held(walk->vma, pte);
	bool merges = cow_design->merge_on_ksm(&seen);

	if (merges && cow_design->protect_on_ksm(&seen)) {
		cow_unmark(pte_page(pte));
		if (pte_dirty(pte))
			folio_mark_dirty(page_folio(pte_page(pte)));
		pte = pte_wrprotect(pte_mkclean(pte));
	}
	set_pte_at(walk->vma->vm_mm, walk->address, walk->pte, pte);
	*result = pte;
	return merges ? 0 : -EFAULT;
}

/* Whether the entry is kept from becoming a migration entry. A split makes those too, and asks no rule. */
bool cow_stays(struct vm_area_struct *vma, pte_t pte, bool is_split)
{
	struct cow_page seen = cow_see_held(vma, pte);

	if (seen.anon && !is_split && !cow_design->unmap_on_migrate(&seen))
		return true;
	return cow_unmark(cow_page_of(pte));
}

pte_t cow_migrated(struct vm_area_struct *vma, pte_t pte, bool exclusive)
{
	struct cow_page seen = cow_see(vma, pte);

	seen.exclusive = exclusive;
	return seen.anon ? cow_with_write(pte, cow_design->writable_on_migrate(&seen)) : pte;
}

/* A swap entry leads to its page in the swap cache, if there is one. */
bool cow_moves(struct vm_area_struct *vma, pte_t pte)
{
	softleaf_t entry = softleaf_from_pte(pte);
	struct folio *cached = pte_present(pte) ? NULL : swap_cache_get_folio(entry);
	struct cow_page seen = cached ? cow_see_page(vma, pte, folio_file_page(cached, swp_offset(entry))) : cow_see(vma, pte);

	if (cached) {
		seen.refcount--;
		folio_put(cached);
	}
	return !seen.ksm && cow_design->move_on_request(&seen);
}

bool cow_hints(struct vm_area_struct *vma, unsigned long entry, bool own)
{
	return COW_OR(vma, cow_says(cow_design->hint_on_numa, vma, __pte(entry)), own);
}
EXPORT_SYMBOL_GPL(cow_hints);

bool cow_zeroes(struct vm_area_struct *vma, pte_t entry, struct page *page)
{
	struct cow_page seen = cow_see_page(vma, entry, page);

	seen.mapcount = seen.folio_mapcount = seen.head_mapcount = seen.mapcount + 1;
	seen.all_zero = pages_identical(page, ZERO_PAGE(0));
	return cow_design->zero_on_split(&seen);
}

bool cow_opens_collapsed(struct vm_area_struct *vma, unsigned long address)
{
	struct cow_page seen = cow_see_at(vma, address);

	return cow_design->writable_on_collapse(&seen);
}
