// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Rules that the kernel asks about a whole folio. They see the first entry for it that the reverse map finds. */
#include "hooks.h"

struct question {
	cow_rule *rule;
	bool answer;
};

/* The page of the folio that the entry maps or has swapped out, or NULL. */
static struct page *page_in(struct folio *folio, pte_t pte)
{
	struct page *page = cow_page_of(pte);
	softleaf_t entry = softleaf_from_pte(pte);

	if (page)
		return page_folio(page) == folio ? page : NULL;
	if (softleaf_is_swap(entry) && folio_test_swapcache(folio) && entry.val - folio->swap.val < folio_nr_pages(folio))
		return folio_page(folio, entry.val - folio->swap.val);
	return NULL;
}

static bool ask_first_entry(struct folio *folio, struct vm_area_struct *vma, unsigned long address, void *data)
{
	unsigned long end = min(vma->vm_end, address + folio_size(folio));
	struct question *question = data;
	struct page *page = NULL;

	for (; cow_watches(vma) && !page && address < end; address += PAGE_SIZE) {
		spinlock_t *lock;
		pte_t *ptep = cow_lock_entry(vma, address, &lock);

		page = ptep ? page_in(folio, ptep_get(ptep)) : NULL;
		if (page) {
			struct cow_page seen = cow_see_page(vma, ptep_get(ptep), page);

			seen.refcount -= 1 + cow_helpers;
			seen.contended = false;
			seen.exclusive = seen.exclusive && pte_present(ptep_get(ptep));
			question->answer = question->rule(&seen);
		}
		if (ptep)
			pte_unmap_unlock(ptep, lock);
	}
	return !page;
}

bool cow_says_of(cow_rule *rule, struct folio *folio, bool own)
{
	struct question question = { rule, own };
	struct rmap_walk_control control = { .rmap_one = ask_first_entry, .arg = &question };
	/* A folio that no entry maps may have outlived its reverse map, unless the scenario has a swap entry for it. */
	bool is_kept = folio_mapped(folio) || ((folio->index << PAGE_SHIFT) - cow_start < cow_length &&
					       cow_swap_entries(folio));

	if (folio_test_anon(folio) && !folio_test_ksm(folio) && is_kept)
		rmap_walk(folio, &control);
	return question.answer;
}

/* Migration has not locked the folio yet, and could not split one that is locked. */
bool cow_splits_to_migrate(struct folio *folio, bool own)
{
	if (cow_design && folio_trylock(folio)) {
		own = cow_says_of(cow_design->split_on_migrate, folio, own);
		folio_unlock(folio);
	}
	return own;
}
