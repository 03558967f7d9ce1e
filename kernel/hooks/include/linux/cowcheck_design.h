/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kernel and the module of a design share. docs/designs.md explains each name. */
#ifndef _LINUX_COWCHECK_DESIGN_H
#define _LINUX_COWCHECK_DESIGN_H

#include <linux/types.h>

struct folio;
struct vm_area_struct;

/* All that a rule may read. */
struct cow_page {
	int mapcount, swapcount, refcount, folio_mapcount, folio_pages, head_mapcount, most_entries;
	bool exclusive, anon, ksm, in_swapcache, maybe_pinned, contended, page_dirty, lazyfree;
	bool large, pmd, hugetlb, one_mm, maybe_shared, partly_mapped, entirely_mapped, tail, head_exclusive;
	bool pte_writable, pte_dirty, absent, hinted, uffd_wp, soft_clean, soft_dirty;
	bool may_write, shared, file;
	bool write_fault, forced, get, write, longterm, has_pinned, all_zero, whole, was_ksm, stranger;
	bool same_write, same_dirty, same_exclusive;
	struct folio *large_folio;
};

/* For a large folio these fields take a look at each page, so they are counted only if a rule reads them. */
int cow_swapcount(const struct cow_page *page);
int cow_most_entries(const struct cow_page *page);

typedef bool cow_rule(const struct cow_page *page);

struct cow_design {
	cow_rule *allow_write_fault, *notify_on_write, *writable_on_fault, *reuse_on_write, *precopy_next;
	cow_rule *break_cow_on_read, *unshare_on_read_pin, *unshare_on_read_get, *force_through;
	cow_rule *permit_on_fork, *share_on_fork, *protect_on_fork, *writable_on_fork, *batch_on_fork;
	cow_rule *may_upgrade, *writable_on_mprotect, *writable_on_untrack, *writable_on_numa, *batch_on_mprotect;
	cow_rule *mark_on_track, *keep_mark_on_drop, *clear_soft_dirty, *mark_on_supply, *writable_on_supply;
	cow_rule *unmap_on_swap, *reuse_on_swapin, *free_slot_on_swapin, *batch_on_swapin;
	cow_rule *copy_on_swapin, *write_on_evict, *exclusive_on_swapoff, *writable_on_swapoff, *keep_mark_on_swapoff;
	cow_rule *split_on_lazyfree, *free_on_lazyfree, *drop_on_reclaim, *stay_lazyfree, *batch_on_reclaim;
	cow_rule *merge_on_ksm, *protect_on_ksm, *keep_mark_on_ksm, *unmap_on_migrate, *writable_on_migrate;
	cow_rule *split_on_request, *split_on_reclaim, *split_on_migrate, *zero_on_split;
	cow_rule *collapse_on_request, *writable_on_collapse, *move_on_request, *writable_on_move, *hint_on_numa;
	bool swap_keeps_exclusive, writable_on_read_swapin, swapin_goes_on, huge_zero_stays_huge, mprotect_pools_dirty;
};

/* Until the machine stops, so the module that calls this must have no exit function. */
int cow_load(const struct cow_design *design);

/* For the module that stands in for NUMA balancing's scanner. `own` is its answer where the design has no say. */
bool cow_hints(struct vm_area_struct *vma, unsigned long entry, bool own);

#endif
