// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Makes a NUMA hinting entry for one anonymous page. The kernel's scanner cannot be aimed, so this stands
 * in for it, with the guard of each version. The fault that restores the entry is the kernel's own.
 */
#include <linux/hugetlb.h>
#include <linux/mm.h>

#include "internal.h"

#ifdef KERNEL_HAS_HOOKS
#include <linux/cowcheck_design.h>
#else
#define cow_hints(vma, entry, own) (own)
#endif

static bool linux_hints(struct folio *folio, bool huge_entry)
{
	if (folio_test_ksm(folio))
		return false;
#if LINUX_BEFORE(6, 10)
	return huge_entry || folio_ref_count(folio) == 1;
#elif LINUX_BEFORE(6, 15)
	return huge_entry || !(folio_maybe_dma_pinned(folio) || folio_likely_mapped_shared(folio));
#else
	return !folio_maybe_dma_pinned(folio) && !folio_maybe_mapped_shared(folio);
#endif
}

static bool may_hint(const struct entry *entry, struct page *page)
{
	struct folio *folio = page_folio(page);

	return folio_test_anon(folio) && !folio_test_hugetlb(folio) &&
	       cow_hints(entry->vma, entry->pte ? pte_val(*entry->pte) : pmd_val(*entry->pmd),
			 linux_hints(folio, !entry->pte));
}

/* pte_modify(PAGE_NONE), which needs a symbol that is not exported. Before Linux 6.2 the write bit stays. */
static u64 inaccessible(u64 entry, u64 frame_mask)
{
	u64 taken = _PAGE_PRESENT | _PAGE_USER | (LINUX_BEFORE(6, 2) ? 0 : _PAGE_RW);

	return flip_protnone_guard(entry, (entry & ~taken) | _PAGE_PROTNONE, frame_mask);
}

/* The entry is cleared first, as the kernel does, so that its page table check sees the page go. */
static int make_inaccessible(const struct entry *entry, void *unused)
{
	struct mm_struct *mm = entry->vma->vm_mm;

	if (!entry->pte && pmd_present(*entry->pmd) && may_hint(entry, pmd_page(*entry->pmd))) {
		pmd_t pmd = pmdp_huge_get_and_clear(mm, entry->address & PMD_MASK, entry->pmd);

		set_pmd(entry->pmd, __pmd(inaccessible(pmd_val(pmd), PHYSICAL_PMD_PAGE_MASK)));
	} else if (entry->pte && pte_present(*entry->pte) && may_hint(entry, pte_page(*entry->pte))) {
		pte_t pte = ptep_get_and_clear(mm, entry->address, entry->pte);

		set_pte(entry->pte, __pte(inaccessible(pte_val(pte), PTE_PFN_MASK)));
	}
	return 0;
}

int place_hint(u64 address)
{
	return IS_ENABLED(CONFIG_NUMA_BALANCING) ? change_entry(address, make_inaccessible) : -EOPNOTSUPP;
}
