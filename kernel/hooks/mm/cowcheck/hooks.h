/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef COWCHECK_HOOKS_H
#define COWCHECK_HOOKS_H

#include <linux/cowcheck.h>

#include <linux/hugetlb.h>
#include <linux/leafops.h>
#include <linux/pagemap.h>
#include <linux/rmap.h>
#include <linux/swap.h>
#include <linux/userfaultfd_k.h>

#include "../internal.h"

/* design.c */
extern u32 cow_helpers;

/* page.c */
struct page *cow_page_of(pte_t pte);
int cow_swap_entries(struct folio *folio);
struct cow_page cow_see_page(struct vm_area_struct *vma, pte_t pte, struct page *page);
struct cow_page cow_see(struct vm_area_struct *vma, pte_t pte);
struct cow_page cow_see_held(struct vm_area_struct *vma, pte_t pte);
struct cow_page cow_see_at(struct vm_area_struct *vma, unsigned long address);
bool cow_joins(cow_rule *rule, struct vm_area_struct *vma, pte_t before, pte_t pte);
pte_t *cow_lock_entry(struct vm_area_struct *vma, unsigned long address, spinlock_t **lock);
pte_t cow_with_write(pte_t pte, bool writable);

/* accounting.c */
bool cow_one_mm(struct folio *folio, struct mm_struct *mm);
void cow_offer_accounting(struct dentry *folder);

#endif
