// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A store to one private mapping shows in another, since one process has come to map a large folio twice. It needs
 * swap on a synchronous device such as zram or brd, no zswap, and these settings:
 *
 *   echo 1 >/sys/kernel/mm/ksm/run
 *   echo madvise >/sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled
 *   echo +memory >/sys/fs/cgroup/cgroup.subtree_control
 */
#include "finding.h"

#include <string.h>
#include <sys/stat.h>

#define PAGES 128
#define FOLIO_PAGES 16
#define AREA (PAGES * PAGE)
#define FOLIO (FOLIO_PAGES * PAGE)
#define CGROUP "/sys/fs/cgroup/page-mapped-twice"

static bool put(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);
	bool done = file >= 0 && write(file, text, strlen(text)) > 0;

	close(file);
	return done;
}

static void leave_cgroup(void)
{
	put("/sys/fs/cgroup/cgroup.procs", "0");
	rmdir(CGROUP);
}

/* MADV_PAGEOUT passes over a page with two mappings, so the reclaim of a cgroup has to take it. */
static void enter_cgroup(void)
{
	need(mkdir(CGROUP, 0755) == 0, "a cgroup");
	atexit(leave_cgroup);
	need(access(CGROUP "/memory.reclaim", W_OK) == 0 && put(CGROUP "/cgroup.procs", "0"), "the memory controller");
}

static char *reserve_aligned(size_t length)
{
	char *area = map(NULL, length + FOLIO, PROT_NONE);

	return area + -(uintptr_t)area % FOLIO;
}

static char *move(char *from, size_t length, int flags)
{
	char *to = reserve_aligned(length);

	need(mremap(from, length, length, MREMAP_MAYMOVE | MREMAP_FIXED | flags, to) == to, "mremap");
	return to;
}

static void fill(char *area)
{
	for (int i = 0; i < PAGES; i++)
		memset(area + i * PAGE, i + 1, PAGE);
}

/* The frame, or the swap type in 5 bits and the slot above them. */
static uint64_t place(const char *page)
{
	return pagemap(page) & (SOFT_DIRTY - 1);
}

static uint64_t slot(const char *page)
{
	return pagemap(page) & SWAPPED ? place(page) >> 5 : 0;
}

static void merge(char *one, char *other)
{
	need(madvise(one, AREA, MADV_MERGEABLE) == 0 && madvise(other, AREA, MADV_MERGEABLE) == 0, "KSM");
	for (size_t at = 0, waits = 0; at < AREA; at += PAGE)
		for (; place(one + at) != place(other + at); usleep(10000))
			if (++waits > 3000)
				skip("KSM to run");
}

/* Returns where both areas have the same aligned run of slots, as a large swap-in needs. */
static size_t swap_out(const char *one, const char *other)
{
	size_t run = 0;

	need(put("/proc/self/clear_refs", "1"), "clear_refs");
	for (int pass = 0; pass < 6; pass++)
		put(CGROUP "/memory.reclaim", "8M swappiness=200");
	for (size_t at = 0; at < AREA; at += PAGE) {
		uint64_t here = slot(one + at);

		if (!here || here != slot(other + at))
			run = 0;
		else if (here % FOLIO_PAGES == 0)
			run = 1;
		else
			run = run && here == slot(one + at - PAGE) + 1 ? run + 1 : 0;
		if (run == FOLIO_PAGES)
			return at + PAGE - FOLIO;
	}
	skip("swap space that takes the pages in order");
}

/* Moves a run to an aligned address and reads it, which brings all its slots into a large folio if Linux can. */
static char *swap_in(char *run)
{
	run = move(run, FOLIO, 0);
	need(madvise(run, FOLIO, MADV_HUGEPAGE) == 0, "transparent huge pages");
	load(run);
	return run;
}

static void need_large_swap_in(void)
{
	char *area = map(reserve_aligned(AREA), AREA, READ_WRITE);

	fill(area);
	if (!(pagemap(swap_in(area + swap_out(area, area)) + FOLIO - PAGE) & PRESENT))
		skip("synchronous swap, and folios of 64 KiB");
}

int main(void)
{
	char *one, *other, before;
	size_t at;

	run_on(sched_getcpu());
	enter_cgroup();
	need_large_swap_in();

	/* A part of a mapping moves and leaves its source behind. The two then have one anon_vma and equal indices. */
	one = map(reserve_aligned(AREA + PAGE), AREA + PAGE, READ_WRITE);
	fill(one);
	other = move(one, AREA, MREMAP_DONTUNMAP);
	fill(one);

	merge(one, other);
	at = swap_out(one, other);
	need(madvise(one, AREA, MADV_UNMERGEABLE) == 0 && madvise(other, AREA, MADV_UNMERGEABLE) == 0, "KSM");
	one = swap_in(one + at);
	other += at;
	before = load(one);

	/* These loads find the large folio in the swap cache, and map it again. */
	for (size_t each = 0; each < FOLIO; each += PAGE)
		load(other + each);

	store(one, ~before);
	return verdict(load(other) != before, "a store to one private mapping changed what another one reads",
		       "the other mapping kept its value");
}
