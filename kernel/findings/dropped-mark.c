// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reclaim drops a lazily freed page, and its write protection by userfaultfd with it. It needs no swap. */
#include "finding.h"

#ifndef UFFD_FEATURE_WP_UNPOPULATED
#define UFFD_FEATURE_WP_UNPOPULATED (1 << 13)
#endif

int main(void)
{
	char *page = map(NULL, PAGE, READ_WRITE);

	/* One processor, so that the page does not wait in the LRU batch of another. */
	run_on(sched_getcpu());
	store(page, 1);
	need(madvise(page, PAGE, MADV_FREE) == 0, "MADV_FREE");
	write_protect(page, PAGE, UFFD_FEATURE_WP_UNPOPULATED);
	if (!store_is_reported(page))
		skip("userfaultfd to report a store");

	need(madvise(page, PAGE, MADV_PAGEOUT) == 0, "MADV_PAGEOUT");
	if (pagemap(page) & PRESENT)
		skip("reclaim to drop the page");
	return verdict(!store_is_reported(page), "userfaultfd missed a store after reclaim had dropped the page",
		       "userfaultfd reported the store");
}
