// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Taking pins and plain references, as in specs/tla/Pins.tla, and forced stores, as in Forced.tla. */
#include "hooks.h"

/* A debugger's read is no step of a scenario. The runner uses it to look at a page. */
static bool is_read_only_reference(struct vm_area_struct *vma, unsigned int flags)
{
	return flags & (FOLL_PIN | FOLL_GET) && !(flags & (FOLL_WRITE | FOLL_FORCE)) && !(vma->vm_flags & VM_SHARED);
}

static bool ask(cow_rule *rule, struct cow_page seen, unsigned int flags)
{
	seen.get = !(flags & FOLL_PIN);
	seen.longterm = flags & FOLL_LONGTERM;
	return rule(&seen);
}

bool cow_breaks(struct vm_area_struct *vma, unsigned long address, unsigned int flags)
{
	struct cow_page seen;

	if (!cow_watches(vma) || !is_read_only_reference(vma, flags))
		return false;
	seen = cow_see_at(vma, address);
	/* Only a present entry counts as a mapping. */
	return seen.mapcount && !seen.pte_writable && ask(cow_design->break_cow_on_read, seen, flags);
}

bool cow_unshares(struct vm_area_struct *vma, pte_t pte, unsigned int flags)
{
	cow_rule *rule = flags & FOLL_PIN ? cow_design->unshare_on_read_pin : cow_design->unshare_on_read_get;

	return is_read_only_reference(vma, flags) && ask(rule, cow_see(vma, pte), flags);
}

bool cow_forces(struct vm_area_struct *vma, pte_t pte, unsigned int flags)
{
	return cow_watches(vma) && flags & FOLL_FORCE && !(vma->vm_flags & VM_WRITE) &&
	       cow_says(cow_design->force_through, vma, pte);
}
