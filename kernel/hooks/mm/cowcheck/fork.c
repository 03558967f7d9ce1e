// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Fork, as in specs/tla/Fork.tla. */
#include "hooks.h"

/* The last anonymous page, as fork found it. One is enough, since the processes of a scenario take turns. */
static struct cow_page found;

void cow_permit(struct vm_area_struct *child, struct vm_area_struct *parent)
{
	struct cow_page seen;

	if (!cow_watches(parent) || !vma_is_accessible(parent))
		return;
	seen = cow_see_at(parent, parent->vm_start);
	if (cow_design->permit_on_fork(&seen) == seen.may_write)
		return;
	vm_flags_reset(child, child->vm_flags ^ VM_WRITE);
	vma_set_page_prot(child);
}

/* Fork has taken a reference for each entry. It shares a page that is not exclusive, so a yes clears that flag. */
bool cow_shares(struct vm_area_struct *vma, pte_t *ptep, int entries)
{
	for (int i = entries - 1; i >= 0; i--) {
		found = cow_see(vma, ptep_get(ptep + i));
		found.refcount -= entries;
		found.has_pinned = mm_flags_test(MMF_HAS_PINNED, vma->vm_mm);
		if (!cow_design->share_on_fork(&found))
			return false;
	}
	for (int i = 0; i < entries; i++)
		cow_unmark(cow_page_of(ptep_get(ptep + i)));
	return true;
}

bool cow_protects(struct vm_area_struct *vma, pte_t pte)
{
	struct cow_page seen = cow_see(vma, pte);

	return !seen.shared && cow_design->protect_on_fork(seen.anon ? &found : &seen);
}

pte_t cow_child_copy(struct vm_area_struct *child, pte_t pte)
{
	found.may_write = child->vm_flags & VM_WRITE;
	return cow_with_write(pte, cow_design->writable_on_fork(&found));
}
