// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reports on pages without faulting them in or changing their counts. */
#include <linux/hugetlb.h>
#include <linux/memory_hotplug.h>
#include <linux/pid.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "internal.h"

static u32 flag(bool set, u32 bit)
{
	return set ? bit : 0;
}

/* Under a huge entry, and always in hugetlb, the head page has the flag for all of them. */
static bool is_exclusive(struct folio *folio, struct page *page, bool huge_entry)
{
	if (!folio_test_anon(folio))
		return false;
	return PageAnonExclusive(huge_entry || folio_test_hugetlb(folio) ? &folio->page : page);
}

/* Modules cannot name the huge zero page, but it is the only huge page of user memory that has no owner. */
bool is_zero(struct folio *folio)
{
	return is_zero_pfn(folio_pfn(folio)) ||
	       (folio_nr_pages(folio) > 1 && !folio->page.mapping && !folio_test_hugetlb(folio));
}

void describe_page(struct page *page, struct cowcheck_page *out)
{
	struct folio *folio = page_folio(page);

	out->frame = page_to_pfn(page);
	out->folio = folio_pfn(folio);
	out->slot = folio_test_swapcache(folio) ? cached_slot(folio, page) : 0;
	out->pages = folio_nr_pages(folio);
	out->refcount = folio_ref_count(folio);
	out->mapcount = page_mappings(folio, page);
	out->node = folio_nid(folio);
	out->flags |= flag(is_exclusive(folio, page, out->flags & COWCHECK_HUGE_ENTRY), COWCHECK_EXCLUSIVE) |
		      flag(folio_test_anon(folio), COWCHECK_ANON) |
		      flag(folio_test_ksm(folio), COWCHECK_KSM) |
		      flag(is_zero(folio), COWCHECK_ZERO) |
		      flag(folio_test_hugetlb(folio), COWCHECK_HUGETLB) |
		      flag(folio_maybe_dma_pinned(folio), COWCHECK_MAYBE_PINNED) |
		      flag(maybe_shared(folio), COWCHECK_MAYBE_SHARED) |
		      flag(folio_test_swapcache(folio), COWCHECK_SWAPCACHE) |
		      flag(folio_test_dirty(folio), COWCHECK_PAGE_DIRTY) |
		      flag(folio_test_anon(folio) && !folio_test_hugetlb(folio) && !folio_test_swapbacked(folio),
			   COWCHECK_LAZYFREE) |
		      flag(folio_test_writeback(folio), COWCHECK_WRITEBACK) |
		      flag(folio_test_waiters(folio), COWCHECK_WAITERS);
}

static pmd_t *find_pmd(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t *pud;

	if (!pgd_present(*pgd))
		return NULL;
	p4d = p4d_offset(pgd, address);
	if (!p4d_present(*p4d))
		return NULL;
	pud = pud_offset(p4d, address);
	if (pud_leaf(*pud))
		return ERR_PTR(-EOPNOTSUPP);
	return pud_present(*pud) ? pmd_offset(pud, address) : NULL;
}

/* The helpers that lock a PTE are not exported. Holding the PMD's lock keeps its table in place. */
static int visit_locked(struct entry *entry, int (*visit)(const struct entry *, void *), void *data)
{
	struct mm_struct *mm = entry->vma->vm_mm;
	spinlock_t *outer = pmd_lockptr(mm, entry->pmd), *inner;
	int err = 0;

	spin_lock(outer);
	if (pmd_present(*entry->pmd) ? pmd_leaf(*entry->pmd) : !pmd_none(*entry->pmd)) {
		err = visit(entry, data);
	} else if (pmd_present(*entry->pmd)) {
		entry->pte = pte_offset_kernel(entry->pmd, entry->address);
		inner = pte_lockptr(mm, entry->pmd);
		if (inner == outer) {
			err = visit(entry, data);
		} else {
			spin_lock_nested(inner, SINGLE_DEPTH_NESTING);
			err = visit(entry, data);
			spin_unlock(inner);
		}
	}
	spin_unlock(outer);
	return err;
}

static int find_and_visit(struct entry *entry, int (*visit)(const struct entry *, void *), void *data)
{
	entry->pmd = find_pmd(entry->vma->vm_mm, entry->address);
	return IS_ERR_OR_NULL(entry->pmd) ? PTR_ERR_OR_ZERO(entry->pmd) : visit_locked(entry, visit, data);
}

/* Visits an entry under its page-table lock. Where there is no table, there is no visit. */
int with_entry(struct mm_struct *mm, u64 address, int (*visit)(const struct entry *entry, void *data), void *data)
{
	struct entry entry = { .address = address };
	int err;

	if (!PAGE_ALIGNED(address))
		return -EINVAL;
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	entry.vma = vma_lookup(mm, address);
	if (!entry.vma || entry.vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) {
		err = -EFAULT;
	} else if (is_vm_hugetlb_page(entry.vma) && entry.vma->vm_flags & VM_MAYSHARE) {
		/* Its page table may be shared. To take that away needs this lock for writing. */
		i_mmap_lock_read(entry.vma->vm_file->f_mapping);
		err = find_and_visit(&entry, visit, data);
		i_mmap_unlock_read(entry.vma->vm_file->f_mapping);
	} else {
		err = find_and_visit(&entry, visit, data);
	}
	mmap_read_unlock(mm);
	return err;
}

static bool is_soft_tracked(const struct vm_area_struct *vma)
{
	return IS_ENABLED(CONFIG_MEM_SOFT_DIRTY) && vma && !(vma->vm_flags & VM_SOFTDIRTY);
}

static u32 soft_flag(const struct vm_area_struct *vma, bool soft_dirty)
{
	return flag(is_soft_tracked(vma) && !soft_dirty, COWCHECK_SOFT_CLEAN);
}

static u32 present_flags(const struct vm_area_struct *vma, pte_t pte)
{
	return COWCHECK_PRESENT | flag(pte_write(pte), COWCHECK_WRITABLE) | flag(pte_dirty(pte), COWCHECK_DIRTY) |
	       flag(pte_protnone(pte), COWCHECK_HINTING) | soft_flag(vma, pte_flags(pte) & _PAGE_SOFT_DIRTY);
}

/* On x86 a huge entry has its bits where a PTE has them. */
static int describe_entry(const struct entry *entry, void *data)
{
	pte_t pte = entry->pte ? ptep_get(entry->pte) : __pte(pmd_val(*entry->pmd));
	struct cowcheck_page *out = data;
	bool writable = false, exclusive = false;
	u64 migrating = migrating_frame(pte, &writable, &exclusive);
	u32 lent = 0;
	u64 frame = migrating ?: device_frame(pte, &writable, &lent);
	struct page *page;

	out->flags = flag(has_uffd_mark(pte), COWCHECK_UFFD_WP) | flag(!entry->pte, COWCHECK_HUGE_ENTRY);
	out->slot = swap_slot(pte);
	if (pte_present(pte)) {
		out->flags |= present_flags(entry->vma, pte);
		frame = entry->pte ? pte_pfn(pte) : pmd_pfn(*entry->pmd);
	} else {
		out->flags |= soft_flag(entry->vma, (out->slot || frame) && pte_flags(pte) & _PAGE_SWP_SOFT_DIRTY) | lent |
			      flag(out->slot, COWCHECK_SWAPPED) | flag(migrating, COWCHECK_MIGRATING) |
			      flag(writable, COWCHECK_WRITABLE) |
			      flag(out->slot ? pte_swp_exclusive(pte) : exclusive, COWCHECK_EXCLUSIVE);
		if (!frame)
			return 0;
	}
	frame += entry->pte ? 0 : pte_index(entry->address);
	page = lent && pfn_valid(frame) ? pfn_to_page(frame) : pfn_to_online_page(frame);
	if (!page)
		return -EFAULT;
	describe_page(page, out);
	return 0;
}

/* As page_idle_get_folio() does: any frame may be named, but only user memory is touched. */
struct page *get_frame(u64 frame)
{
	struct page *page = pfn_to_online_page(frame);
	struct folio *folio;

	if (!page)
		return NULL;
	folio = page_folio(page);
	if (!(folio_test_lru(folio) || folio_test_hugetlb(folio)) || !folio_try_get(folio))
		return NULL;
	if (page_folio(page) == folio && (folio_test_lru(folio) || folio_test_hugetlb(folio)))
		return page;
	folio_put(folio);
	return NULL;
}

int describe_address(struct mm_struct *mm, u64 address, struct cowcheck_page *out)
{
	int err = with_entry(mm, address, describe_entry, out);
	struct vm_area_struct *vma;

	/* A mapping has these even where it has no page table. */
	mmap_read_lock(mm);
	vma = vma_lookup(mm, address);
	out->flags |= flag(is_soft_tracked(vma), COWCHECK_SOFT_TRACKED) |
		      flag(vma && vma->vm_flags & VM_MERGEABLE, COWCHECK_MERGEABLE);
	mmap_read_unlock(mm);
	return err;
}

int describe_other(struct cowcheck_inspect_other *request)
{
	struct pid *pid = find_get_pid(request->pid);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	struct mm_struct *mm = task ? get_task_mm(task) : NULL;
	int err;

	put_pid(pid);
	if (task)
		put_task_struct(task);
	if (!mm)
		return -ESRCH;
	memset(&request->page, 0, sizeof(request->page));
	err = describe_address(mm, request->address, &request->page);
	mmput(mm);
	return err;
}

int describe_frame(u64 frame, struct cowcheck_page *out)
{
	struct page *page = get_frame(frame);

	if (!page)
		return -ENOENT;
	describe_page(page, out);
	out->refcount--;
	put_page(page);
	return 0;
}
