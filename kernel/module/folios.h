/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The folio interface, and a few later helpers, in terms of what Linux 5.10 has. */
#ifndef COWCHECK_FOLIOS_H
#define COWCHECK_FOLIOS_H

#include <linux/highmem.h>
#include <linux/hugetlb.h>
#include <linux/pagemap.h>

struct folio {
	struct page page;
};

#define page_folio(page_)		((struct folio *)compound_head(page_))
#define folio_pfn(folio)		page_to_pfn(&(folio)->page)
#define folio_nid(folio)		page_to_nid(&(folio)->page)
#define folio_nr_pages(folio)		compound_nr(&(folio)->page)
#define folio_ref_count(folio)		page_ref_count(&(folio)->page)
#define folio_ref_add(folio, count)	page_ref_add(&(folio)->page, count)
#define folio_try_get(folio)		get_page_unless_zero(&(folio)->page)
#define folio_put(folio)		put_page(&(folio)->page)
#define folio_trylock(folio)		trylock_page(&(folio)->page)
#define folio_unlock(folio)		unlock_page(&(folio)->page)
#define folio_maybe_dma_pinned(folio)	page_maybe_dma_pinned(&(folio)->page)
#define folio_test_anon(folio)		PageAnon(&(folio)->page)
#define folio_test_dirty(folio)		PageDirty(&(folio)->page)
#define folio_test_hugetlb(folio)	PageHuge(&(folio)->page)
#define folio_test_ksm(folio)		PageKsm(&(folio)->page)
#define folio_test_lru(folio)		PageLRU(&(folio)->page)
#define folio_test_swapbacked(folio)	PageSwapBacked(&(folio)->page)
#define folio_test_swapcache(folio)	PageSwapCache(&(folio)->page)
#define folio_test_waiters(folio)	PageWaiters(&(folio)->page)
#define folio_test_writeback(folio)	PageWriteback(&(folio)->page)

static inline void folio_put_refs(struct folio *folio, int count)
{
	page_ref_sub(&folio->page, count - 1);
	put_page(&folio->page);
}

static inline struct vm_area_struct *vma_lookup_exactly(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
}

#define vma_lookup		vma_lookup_exactly
#define kmap_local_page		kmap_atomic
#define kunmap_local		kunmap_atomic

/* There is no exclusive flag, and no unshare fault. */
#define PageAnonExclusive(page)	false
#define pte_swp_exclusive(pte)	false
#define FAULT_FLAG_UNSHARE	0

#endif
