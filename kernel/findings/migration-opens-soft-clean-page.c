// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Soft-dirty bits are cleared while pages migrate, and stores after both have ended are not recorded. It is a race
 * with a wide window, and needs processors 0 and 1, and NUMA nodes 0 and 1.
 */
#include "finding.h"

#include <pthread.h>
#include <stdatomic.h>

/* Linux unmaps up to so many pages before it maps the first of them again. */
#define PAGES 512
#define MOST_ROUNDS 500
#define ENOUGH_OVERLAPS 5

static char *area;
static atomic_bool migrated;

static void *migrate(void *unused)
{
	void *pages[PAGES];
	int nodes[PAGES], status[PAGES], node;

	run_on(1);
	need(syscall(SYS_move_pages, 0, 1, &area, NULL, &node, 0) == 0, "move_pages");
	for (int i = 0; i < PAGES; i++) {
		pages[i] = area + i * PAGE;
		nodes[i] = !node;
	}
	need(syscall(SYS_move_pages, 0, PAGES, pages, nodes, status, 0) >= 0, "a second NUMA node");
	migrated = true;
	return unused;
}

/* Returns whether some page had a migration entry both before and after the bits were cleared. */
static bool clear_during_migration(void)
{
	const char *watched = area + PAGES / 4 * PAGE;
	bool overlapped = false;
	pthread_t thread;

	migrated = false;
	need((errno = pthread_create(&thread, NULL, migrate, NULL)) == 0, "a thread");
	while (!migrated && !overlapped)
		overlapped = pagemap(watched) & SWAPPED;
	clear_soft_dirty();
	overlapped = overlapped && pagemap(watched) & SWAPPED;
	pthread_join(thread, NULL);
	return overlapped;
}

static void store_to_all(void)
{
	for (int i = 0; i < PAGES; i++)
		store(area + i * PAGE, 1);
}

int main(void)
{
	int overlaps = 0;

	run_on(0);
	area = map(NULL, PAGES * PAGE, READ_WRITE);
	madvise(area, PAGES * PAGE, MADV_NOHUGEPAGE);
	store_to_all();
	need_soft_dirty(area);

	for (int round = 0; round < MOST_ROUNDS && overlaps < ENOUGH_OVERLAPS; round++) {
		int missed = 0;

		overlaps += clear_during_migration();
		store_to_all();
		for (int i = 0; i < PAGES; i++)
			missed += !(pagemap(area + i * PAGE) & SOFT_DIRTY);
		if (missed) {
			printf("BUG: %d of %d pages written after clear_refs are not soft-dirty\n", missed, PAGES);
			return FAIL;
		}
	}
	if (!overlaps)
		skip("clear_refs to meet a migration entry");
	printf("ok: every store was recorded, and clear_refs met a migration in %d rounds\n", overlaps);
	return PASS;
}
