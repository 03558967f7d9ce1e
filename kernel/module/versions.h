/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the module needs and each version of Linux spells in its own way. */
#ifndef COWCHECK_VERSIONS_H
#define COWCHECK_VERSIONS_H

#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>
#include <linux/userfaultfd_k.h>
#include <linux/version.h>
#include <asm/tlbflush.h>

#include "../cowcheck.h"

#define LINUX_BEFORE(major, minor) (LINUX_VERSION_CODE < KERNEL_VERSION(major, minor, 0))

#if LINUX_BEFORE(5, 13)
static inline void unpin_user_page_range_dirty_lock(struct page *page, unsigned long count, bool dirty)
{
	for (; count; count--, page++)
		unpin_user_pages_dirty_lock(&page, 1, dirty);
}
#endif
#if LINUX_BEFORE(5, 16)
#include "folios.h"
#endif
#if !LINUX_BEFORE(6, 19)
#include <linux/leafops.h>
#endif

/* The last argument that GUP's functions used to have. */
#if LINUX_BEFORE(6, 5)
#define NO_VMAS , NULL
#else
#define NO_VMAS
#endif

static inline bool is_cow(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_MAYWRITE) && !(vma->vm_flags & VM_SHARED);
}

static inline int page_mappings(struct folio *folio, struct page *page)
{
#if LINUX_BEFORE(6, 10)
	return page_mapcount(folio_test_hugetlb(folio) ? &folio->page : page);
#else
	if (!folio_test_large(folio) || folio_test_hugetlb(folio))
		return folio_mapcount(folio);
	return atomic_read(&page->_mapcount) + 1 + folio_entire_mapcount(folio);
#endif
}

static inline bool maybe_shared(struct folio *folio)
{
#if LINUX_BEFORE(6, 15)
	return false;
#else
	return folio_test_large(folio) && folio_maybe_mapped_shared(folio);
#endif
}

static inline u64 cached_slot(struct folio *folio, struct page *page)
{
#if LINUX_BEFORE(6, 6)
	return page_private(page);
#else
	return folio->swap.val + folio_page_idx(folio, page);
#endif
}

/* 0 for any other entry than a swap entry. */
static inline u64 swap_slot(pte_t pte)
{
#if LINUX_BEFORE(6, 19)
	return is_swap_pte(pte) && !non_swap_entry(pte_to_swp_entry(pte)) ? pte_to_swp_entry(pte).val : 0;
#else
	softleaf_t entry = softleaf_from_pte(pte);

	return softleaf_is_swap(entry) ? entry.val : 0;
#endif
}

/* The frame of a migration entry, or else 0. No migration is paused before Linux 6.8. */
static inline u64 migrating_frame(pte_t pte, bool *writable, bool *exclusive)
{
#if LINUX_BEFORE(6, 8)
	return 0;
#elif LINUX_BEFORE(6, 19)
	swp_entry_t entry = pte_to_swp_entry(pte);

	if (!is_swap_pte(pte) || !is_migration_entry(entry))
		return 0;
	*writable = is_writable_migration_entry(entry);
	*exclusive = !is_readable_migration_entry(entry);
	return swp_offset_pfn(entry);
#else
	softleaf_t entry = softleaf_from_pte(pte);

	if (!softleaf_is_migration(entry))
		return 0;
	*writable = softleaf_is_migration_write(entry);
	*exclusive = !softleaf_is_migration_read(entry);
	return softleaf_to_pfn(entry);
#endif
}

/* The frame of an entry that a device has, with its flags, or else 0. */
static inline u64 device_frame(pte_t pte, bool *writable, u32 *flags)
{
#if LINUX_BEFORE(6, 8)
	return 0;
#elif LINUX_BEFORE(6, 19)
	swp_entry_t entry = pte_to_swp_entry(pte);

	if (!is_swap_pte(pte) || !(is_device_private_entry(entry) || is_device_exclusive_entry(entry)))
		return 0;
	*flags = is_device_private_entry(entry) ? COWCHECK_ON_DEVICE : COWCHECK_PRESENT | COWCHECK_CEDED;
	*writable = is_writable_device_private_entry(entry);
	return swp_offset_pfn(entry);
#else
	softleaf_t entry = softleaf_from_pte(pte);

	if (softleaf_is_device_private(entry))
		*flags = COWCHECK_ON_DEVICE;
	else if (softleaf_is_device_exclusive(entry))
		*flags = COWCHECK_PRESENT | COWCHECK_CEDED;
	else
		return 0;
	*writable = softleaf_is_device_private_write(entry);
	return softleaf_to_pfn(entry);
#endif
}

/* Userfaultfd's mark on an entry of any kind. */
static inline bool has_uffd_mark(pte_t pte)
{
#if LINUX_BEFORE(5, 19)
	return pte_present(pte) ? pte_uffd_wp(pte) : pte_swp_uffd_wp(pte);
#elif defined(_PAGE_UFFD_WP)
	return pte_present(pte) ? pte_uffd_wp(pte) : pte_swp_uffd_wp_any(pte);
#else
	return pte_present(pte) ? pte_uffd(pte) : pte_swp_uffd_any(pte);
#endif
}

/* With interrupts off. */
static inline void flush_this_cpu(void *unused)
{
#if LINUX_BEFORE(6, 19)
	__flush_tlb_all();
#else
	/* Only KVM may call that now. Any change of the bit for global pages flushes every entry. */
	unsigned long cr4 = native_read_cr4();

	asm volatile("mov %0, %%cr4; mov %1, %%cr4" : : "r"(cr4 ^ X86_CR4_PGE), "r"(cr4) : "memory");
#endif
}

#endif
