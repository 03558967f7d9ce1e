// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Write faults and unshare faults, as in specs/tla/Faults.tla. */
#include "hooks.h"

static void drop_mark(struct vm_area_struct *vma, unsigned long address)
{
	spinlock_t *lock;
	pte_t *ptep = cow_lock_entry(vma, address, &lock), pte;

	if (!ptep)
		return;
	pte = ptep_get(ptep);
	set_pte(ptep, pte_present(pte) ? pte_clear_uffd(pte) : pte_is_marker(pte) ? __pte(0) : pte_swp_clear_uffd(pte));
	pte_unmap_unlock(ptep, lock);
}

enum cow_gate cow_before_fault(struct vm_area_struct *vma, unsigned long address, unsigned int flags)
{
	struct cow_page seen;

	if (!cow_watches(vma) || !(flags & FAULT_FLAG_WRITE))
		return COW_PASS;
	seen = cow_see_at(vma, address);
	seen.forced = flags & FAULT_FLAG_REMOTE;
	if (seen.pte_writable)
		return COW_PASS;
	if (!cow_design->allow_write_fault(&seen))
		return COW_DENY;
	if (seen.uffd_wp && !cow_design->notify_on_write(&seen))
		drop_mark(vma, address);
	/* A fault that never sets the bit would come again for ever. */
	if (!cow_design->writable_on_fault(&seen))
		return seen.may_write ? COW_DENY : COW_PASS;
	return seen.may_write ? COW_PASS : COW_OPEN;
}

/* Linux sets no write bit in a read-only mapping, and this design does once the fault has made the page its own. */
void cow_after_fault(struct vm_area_struct *vma, unsigned long address, enum cow_gate gate, vm_fault_t result)
{
	spinlock_t *lock;
	pte_t *ptep;

	if (gate != COW_OPEN || result & (VM_FAULT_ERROR | VM_FAULT_RETRY | VM_FAULT_COMPLETED))
		return;
	ptep = cow_lock_entry(vma, address, &lock);
	if (!ptep)
		return;
	if (pte_present(*ptep) && !pte_uffd(*ptep) && cow_see(vma, *ptep).exclusive)
		cow_set_write(ptep, true);
	pte_unmap_unlock(ptep, lock);
}

static bool says_reuse(struct vm_fault *vmf, pte_t pte)
{
	struct cow_page seen = cow_see(vmf->vma, pte);

	seen.write_fault = vmf->flags & FAULT_FLAG_WRITE;
	/* hugetlb_fault() has taken the lock and a reference. */
	seen.contended &= !seen.hugetlb;
	seen.refcount -= seen.hugetlb;
	return seen.anon && cow_design->reuse_on_write(&seen);
}

static bool must_free_slot(struct page *page)
{
	return folio_test_swapcache(page_folio(page)) && !PageAnonExclusive(page);
}

/* A page gives up its swap slot to be reused, which takes its lock. If this had to wait, the access faults again. */
bool cow_waited_for_slot(struct vm_fault *vmf, struct folio *folio)
{
	if (!cow_watches(vmf->vma) || !folio || !folio_test_anon(folio) || !folio_test_locked(folio) ||
	    !must_free_slot(vmf->page) || !says_reuse(vmf, vmf->orig_pte))
		return false;
	folio_get(folio);
	pte_unmap_unlock(vmf->pte, vmf->ptl);
	folio_wait_locked(folio);
	folio_put(folio);
	return true;
}

/* Marks the page exclusive if the rule says yes. */
bool cow_reuses(struct vm_fault *vmf, pte_t pte)
{
	struct page *page = cow_page_of(pte);
	struct folio *folio = page_folio(page);

	if (!says_reuse(vmf, pte))
		return false;
	if (must_free_slot(page) && folio_trylock(folio)) {
		folio_free_swap(folio);
		folio_unlock(folio);
	}
	SetPageAnonExclusive(page);
	return true;
}

/* With a reference on its page, as wp_page_copy() expects. */
static bool prepare_precopy(struct vm_fault *next)
{
	bool wanted;

	next->pte = pte_offset_map_lock(next->vma->vm_mm, next->pmd, next->address, &next->ptl);
	if (!next->pte)
		return false;
	next->orig_pte = ptep_get(next->pte);
	wanted = pte_present(next->orig_pte) && cow_says(cow_design->precopy_next, next->vma, next->orig_pte);
	next->page = wanted ? vm_normal_page(next->vma, next->address, next->orig_pte) : NULL;
	if (next->page)
		get_page(next->page);
	pte_unmap_unlock(next->pte, next->ptl);
	return wanted;
}

/* An unshare fault passes over a zero or file page, unless some reference of the design's needs it copied. */
static bool passes_over(struct vm_fault *vmf)
{
	return vmf->flags & FAULT_FLAG_UNSHARE && !(vmf->page && PageAnon(vmf->page)) &&
	       !cow_unshares(vmf->vma, vmf->orig_pte, FOLL_PIN | FOLL_LONGTERM) &&
	       !cow_unshares(vmf->vma, vmf->orig_pte, FOLL_PIN) && !cow_unshares(vmf->vma, vmf->orig_pte, FOLL_GET);
}

/* Copies the faulting page, and perhaps the next one of its mapping. */
vm_fault_t cow_copy(struct vm_fault *vmf, vm_fault_t (*copy)(struct vm_fault *vmf))
{
	struct vm_area_struct *vma = vmf->vma;
	struct vm_fault next = {
		.vma = vma,
		.address = vmf->address + PAGE_SIZE,
		.flags = vmf->flags,
		.pmd = mm_find_pmd(vma->vm_mm, vmf->address + PAGE_SIZE),
	};
	bool precopies = vmf->flags & FAULT_FLAG_WRITE && vma->vm_flags & VM_WRITE && !userfaultfd_wp(vma) &&
			 next.address < vma->vm_end && next.pmd && prepare_precopy(&next);
	vm_fault_t result = 0;

	if (!passes_over(vmf))
		result = copy(vmf);
	else if (vmf->page)
		put_page(vmf->page);
	if (precopies && !result)
		return copy(&next);
	if (precopies && next.page)
		put_page(next.page);
	return result;
}
