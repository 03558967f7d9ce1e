// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a rule sees of an entry and its page, as Fields in specs/tla/Rules.tla has it. */
#include "hooks.h"

#include "../swap.h"
#include "../swap_table.h"

static bool is_huge(pte_t pte)
{
	return pte_present(pte) && pte_flags(pte) & _PAGE_PSE;
}

/* NULL unless the entry is present. */
struct page *cow_page_of(pte_t pte)
{
	if (!pte_present(pte))
		return NULL;
	return is_huge(pte) ? pmd_page(COW_PMD(pte)) : pte_page(pte);
}

static bool is_exclusive(struct page *page)
{
	return PageAnon(page) && PageAnonExclusive(page);
}

static int swap_entries(struct folio *folio, int index)
{
	unsigned long first = folio_test_swapcache(folio) ? READ_ONCE(folio->swap.val) : 0;
	swp_entry_t slot = { first + index };

	return first ? swp_tb_get_count(swap_table_get(__swap_entry_to_cluster(slot), swp_cluster_offset(slot))) : 0;
}

int cow_swap_entries(struct folio *folio)
{
	int count = 0;

	for (int i = 0; i < folio_nr_pages(folio); i++)
		count += swap_entries(folio, i);
	return count;
}

static int mappings_of(struct page *page)
{
	return atomic_read(&page->_mapcount) + 1 + folio_entire_mapcount(page_folio(page));
}

int cow_swapcount(const struct cow_page *seen)
{
	return seen->swapcount + (seen->large && seen->in_swapcache ? cow_swap_entries(seen->large_folio) : 0);
}
EXPORT_SYMBOL_GPL(cow_swapcount);

int cow_most_entries(const struct cow_page *seen)
{
	int most = seen->most_entries;

	for (int i = 0; seen->large && i < seen->folio_pages; i++)
		most = max(most, mappings_of(folio_page(seen->large_folio, i)) + swap_entries(seen->large_folio, i));
	return most;
}
EXPORT_SYMBOL_GPL(cow_most_entries);

static void see_large(struct cow_page *seen, struct vm_area_struct *vma, struct page *page)
{
	struct folio *folio = page_folio(page);

	seen->large = true;
	seen->folio_pages = folio_nr_pages(folio);
	seen->mapcount = mappings_of(page);
	seen->large_folio = folio;
	seen->swapcount = seen->most_entries = 0;
	/* A folio under a huge entry is not in the swap cache. */
	if (seen->pmd)
		seen->mapcount = cow_most_entries(seen);
	seen->one_mm = cow_one_mm(folio, vma->vm_mm);
	seen->entirely_mapped = folio_entire_mapcount(folio);
	seen->partly_mapped = !seen->entirely_mapped && folio_nr_pages_mapped(folio) < seen->folio_pages;
	seen->tail = page != &folio->page;
	seen->head_exclusive = is_exclusive(&folio->page);
	seen->head_mapcount = mappings_of(&folio->page);
}

static void see_folio(struct cow_page *seen, struct vm_area_struct *vma, struct page *page)
{
	struct folio *folio = page_folio(page);

	/* The batch that is about to put the page on a list has a reference. */
	if (!folio_test_lru(folio) && !seen->hugetlb)
		lru_add_drain();
	seen->in_swapcache = folio_test_swapcache(folio);
	seen->anon = folio_test_anon(folio) || seen->in_swapcache;
	seen->ksm = folio_test_ksm(folio);
	seen->exclusive = seen->head_exclusive = is_exclusive(page);
	seen->mapcount = seen->folio_mapcount = seen->head_mapcount = folio_mapcount(folio);
	seen->swapcount = swap_entries(folio, 0);
	seen->most_entries = seen->mapcount + seen->swapcount;
	/* The model counts no reference for the page cache. */
	seen->refcount = folio_ref_count(folio) - (seen->anon ? 0 : folio_nr_pages(folio));
	seen->maybe_pinned = folio_maybe_dma_pinned(folio);
	seen->maybe_shared = folio_maybe_mapped_shared(folio);
	seen->one_mm = seen->mapcount <= 1;
	seen->contended = folio_test_locked(folio);
	seen->page_dirty = folio_test_dirty(folio);
	seen->lazyfree = seen->anon && !seen->hugetlb && !folio_test_swapbacked(folio);
	if (seen->anon && folio_test_large(folio) && !seen->hugetlb)
		see_large(seen, vma, page);
}

static void see_present(struct cow_page *seen, pte_t pte)
{
	seen->pmd = is_huge(pte) && !seen->hugetlb;
	seen->pte_writable = pte_write(pte);
	seen->pte_dirty = pte_dirty(pte);
	seen->hinted = pte_protnone(pte);
	seen->uffd_wp = pte_uffd(pte);
	seen->soft_dirty = pte_soft_dirty(pte);
}

static void see_missing(struct cow_page *seen, pte_t pte)
{
	softleaf_t entry = softleaf_from_pte(pte);

	seen->absent = pte_none(pte) || softleaf_is_marker(entry);
	seen->uffd_wp = pte_swp_uffd_any(pte);
	seen->soft_dirty = !seen->absent && pte_swp_soft_dirty(pte);
	if (softleaf_is_swap(entry)) {
		seen->anon = true;
		seen->exclusive = pte_swp_exclusive(pte);
	} else if (softleaf_is_migration(entry)) {
		seen->exclusive = !softleaf_is_migration_read(entry);
		seen->pte_writable = softleaf_is_migration_write(entry);
		seen->pte_dirty = softleaf_is_migration_dirty(entry);
	}
}

/* `page` is NULL if there is none. */
struct cow_page cow_see_page(struct vm_area_struct *vma, pte_t pte, struct page *page)
{
	struct cow_page seen = {
		.hugetlb = is_vm_hugetlb_page(vma),
		.may_write = vma->vm_flags & VM_WRITE,
		.shared = vma->vm_flags & VM_SHARED,
		.file = vma->vm_file && !is_vm_hugetlb_page(vma),
		.folio_pages = 1,
		.one_mm = true,
	};

	if (pte_present(pte))
		see_present(&seen, pte);
	if (page && (is_zero_page(page) || is_huge_zero_folio(page_folio(page))))
		seen.mapcount = seen.folio_mapcount = seen.head_mapcount = seen.most_entries = seen.refcount = 1;
	else if (page)
		see_folio(&seen, vma, page);
	if (!pte_present(pte))
		see_missing(&seen, pte);
	seen.soft_clean = vma_soft_dirty_enabled(vma) && !seen.soft_dirty;
	return seen;
}

struct cow_page cow_see(struct vm_area_struct *vma, pte_t pte)
{
	return cow_see_page(vma, pte, cow_page_of(pte));
}

/* For a caller that has the folio's lock and a reference of its own. */
struct cow_page cow_see_held(struct vm_area_struct *vma, pte_t pte)
{
	struct cow_page seen = cow_see(vma, pte);

	seen.refcount--;
	seen.contended = false;
	return seen;
}

bool cow_says(cow_rule *rule, struct vm_area_struct *vma, pte_t pte)
{
	struct cow_page seen = cow_see(vma, pte);

	return rule(&seen);
}

/* A PTE or a huge entry, to be let go by pte_unmap_unlock(). NULL if there is no table. */
pte_t *cow_lock_entry(struct vm_area_struct *vma, unsigned long address, spinlock_t **lock)
{
	pmd_t *pmd = mm_find_pmd(vma->vm_mm, address);

	if (!pmd)
		return NULL;
	*lock = pmd_lock(vma->vm_mm, pmd);
	if (is_vm_hugetlb_page(vma) || pmd_trans_huge(*pmd)) {
		rcu_read_lock();
		return (pte_t *)pmd;
	}
	spin_unlock(*lock);
	return pte_offset_map_lock(vma->vm_mm, pmd, address, lock);
}

pte_t cow_entry_at(struct vm_area_struct *vma, unsigned long address)
{
	spinlock_t *lock;
	pte_t *ptep = cow_lock_entry(vma, address, &lock), pte = ptep ? ptep_get(ptep) : __pte(0);

	if (ptep)
		pte_unmap_unlock(ptep, lock);
	return pte;
}

struct cow_page cow_see_at(struct vm_area_struct *vma, unsigned long address)
{
	spinlock_t *lock;
	pte_t *ptep = cow_lock_entry(vma, address, &lock);
	struct cow_page seen = cow_see(vma, ptep ? ptep_get(ptep) : __pte(0));

	if (ptep)
		pte_unmap_unlock(ptep, lock);
	return seen;
}

/* Continues and Compared in specs/tla/Batches.tla. */
bool cow_joins(cow_rule *rule, struct vm_area_struct *vma, pte_t before, pte_t pte)
{
	struct page *page = cow_page_of(pte);
	struct cow_page seen;

	if (!page || !pte_present(before) || is_huge(pte) || !PageTail(page) || cow_page_of(before) != page - 1)
		return false;
	if (pte_protnone(before) != pte_protnone(pte) || pte_uffd(before) != pte_uffd(pte) ||
	    pte_needs_soft_dirty_wp(vma, before) != pte_needs_soft_dirty_wp(vma, pte))
		return false;
	seen = cow_see(vma, pte);
	seen.same_write = !pte_write(before) == !pte_write(pte);
	seen.same_dirty = pte_dirty(before) == pte_dirty(pte);
	seen.same_soft_dirty = pte_soft_dirty(before) == pte_soft_dirty(pte);
	seen.same_exclusive = is_exclusive(page - 1) == is_exclusive(page);
	return rule(&seen);
}

/* How many entries, from this one on, the rule makes one batch of. */
int cow_batch(cow_rule *rule, struct vm_area_struct *vma, pte_t *ptep, int most)
{
	int count = 1;

	while (count < most && cow_joins(rule, vma, ptep_get(ptep + count - 1), ptep_get(ptep + count)))
		count++;
	return count;
}

/* Stands in for folio_try_share_anon_rmap_pte() once the rule has said yes, and so never fails. */
bool cow_unmark(struct page *page)
{
	if (is_exclusive(page))
		ClearPageAnonExclusive(page);
	return false;
}

pte_t cow_with_write(pte_t pte, bool writable)
{
	return writable ? pte_mkwrite_novma(pte) : pte_wrprotect(pte);
}

/* Flushes nothing, so it may take the bit only from an entry that has not been used yet. */
void cow_set_write(pte_t *ptep, bool writable)
{
	set_pte(ptep, cow_with_write(ptep_get(ptep), writable));
}
