// SPDX-License-Identifier: GPL-2.0 OR MIT
/* clear_refs passes over a pinned, writable entry that is not soft-dirty, so no later store is recorded. */
#include "finding.h"

#include <linux/io_uring.h>
#include <sys/uio.h>

static void pin(char *page)
{
	struct io_uring_params layout = { 0 };
	struct iovec buffer = { page, PAGE };
	int ring = syscall(SYS_io_uring_setup, 1, &layout);

	need(ring >= 0 && syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1) == 0,
	     "a fixed buffer of io_uring");
}

int main(void)
{
	/* The page has room for one neighbour, and no other mapping can merge with the two. */
	char *page = map(map(NULL, 4 * PAGE, PROT_NONE) + PAGE, PAGE, READ_WRITE);

	store(page, 1);
	need_soft_dirty(page);
	clear_soft_dirty();

	/* A new neighbour gives the mapping VM_SOFTDIRTY back, so the entry becomes writable with no bit of its own. */
	map(page + PAGE, PAGE, READ_WRITE);
	need(mprotect(page, 2 * PAGE, PROT_READ) == 0 && mprotect(page, 2 * PAGE, READ_WRITE) == 0, "mprotect");
	pin(page);

	clear_soft_dirty();
	store(page, 2);
	return verdict(!(pagemap(page) & SOFT_DIRTY), "a pinned page written after clear_refs is not soft-dirty",
		       "the page is soft-dirty");
}
