// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Finds a translation that this processor's TLB still has, though its entry no longer allows it. One call
 * fills the TLB, and the next tries what the entry has lost since. Neither takes a fault or leaves a trace.
 */
#include <linux/uaccess.h>

#include "internal.h"

/* What the processor may do with no write to the entry. */
#define TO_LOAD		(_PAGE_PRESENT | _PAGE_ACCESSED)
#define TO_STORE	(TO_LOAD | _PAGE_RW | _PAGE_DIRTY)

static bool has(u64 entry, u64 bits)
{
	return (entry & bits) == bits;
}

/* A store is of the byte that is there. */
static bool gets_through(u64 address, bool store)
{
	u8 __user *at = u64_to_user_ptr(address);
	u8 byte;

	return !copy_from_user_nofault(&byte, at, 1) && (!store || !copy_to_user_nofault(at, &byte, 1));
}

static void renew(struct cowcheck_translation *it, u64 *slot)
{
	u64 entry = READ_ONCE(*slot);

	if (has(it->entry, TO_LOAD) && !has(entry, _PAGE_PRESENT))
		it->is_stale = gets_through(it->address, false);
	else if (has(it->entry, TO_STORE) && !has(entry, TO_STORE))
		it->is_stale = gets_through(it->address, true) && !has(READ_ONCE(*slot), _PAGE_RW | _PAGE_DIRTY);
	if (READ_ONCE(*slot) != entry) {
		WRITE_ONCE(*slot, entry);
		asm volatile("invlpg (%0)" : : "r"(it->address) : "memory");
	}
	if (has(entry, TO_LOAD))
		gets_through(it->address, has(entry, TO_STORE));
	it->entry = entry;
}

static int renew_entry(const struct entry *entry, void *it)
{
	renew(it, entry->pte ? (u64 *)entry->pte : (u64 *)entry->pmd);
	return 1;
}

int renew_translation(struct cowcheck_translation *it)
{
	u64 none = 0;
	int visited;

	it->is_stale = false;
	visited = with_entry(current->mm, it->address, renew_entry, it);
	if (visited < 0 && visited != -EFAULT)
		return visited;
	if (visited <= 0)
		renew(it, &none);
	return 0;
}
