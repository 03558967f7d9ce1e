// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds the pages and swap slots that a scenario has had allocated, and that are still taken once its holders are gone. */
#include "stage.h"

#include <sys/sysinfo.h>

#define TRIES 8

static uint64_t frames[MAX_STEPS];
static size_t nr_frames;

void remember_frame(const struct cowcheck_page *page)
{
	size_t i = 0;

	while (i < nr_frames && frames[i] != page->frame)
		i++;
	if (i == nr_frames && i < COUNT(frames) && page->frame && !(page->flags & (COWCHECK_ZERO | COWCHECK_MIRROR)))
		frames[nr_frames++] = page->frame;
}

/* A frame that is mapped has found another use. */
static int pages_left(void)
{
	int left = 0;

	for (size_t i = 0; i < nr_frames; i++) {
		struct cowcheck_page page = inspect(COWCHECK_BY_FRAME, frames[i]);

		left += !page.mapcount && page.refcount > (page.flags & COWCHECK_SWAPCACHE ? page.pages : 0);
	}
	return left;
}

/* Those that are in use, or promised to a mapping. */
static long hugetlb_pages_left(void)
{
	static long earlier;
	long before = earlier;

	if (!uses_hugetlb())
		return 0;
	earlier = read_number(HUGETLB_POOL "nr_hugepages") - read_number(HUGETLB_POOL "free_hugepages") +
		  labs(read_number(HUGETLB_POOL "resv_hugepages"));
	return earlier > before ? earlier - before : 0;
}

/* A page may linger in the swap cache, with its slot. */
static long slots_left(void)
{
	struct sysinfo system;

	MUST(sysinfo(&system) == 0);
	if (system.totalswap == system.freeswap)
		return 0;
	return (system.totalswap - system.freeswap) * system.mem_unit / PAGE - event_count("nr_swapcached ");
}

/* Since the last call. A guest that is short of memory gives slots to pages that are no scenario's. */
static bool has_run_short(void)
{
	static long earlier;
	long before = earlier;

	earlier = event_count("pgscan_kswapd ") + event_count("pgscan_direct ");
	return earlier > before;
}

/* Batches and writeback let go of a page a little later. */
void print_leftovers(void)
{
	static long earlier_slots, earlier_strays;
	long pages, slots, strays;

	for (int try = 0; try < TRIES; try++) {
		drain_this_cpu();
		MUST((strays = ioctl(device, COWCHECK_COUNT_STRAYS)) >= 0);
		pages = pages_left() + (strays > earlier_strays ? strays - earlier_strays : 0);
		slots = slots_left();
		if (!pages && slots <= earlier_slots)
			break;
		drain_every_cpu();
		if (slots > earlier_slots)
			drain_swap_slots();
		write_file("/proc/sys/vm/stat_refresh", "1");
		usleep(try * try * 2000);
	}
	pages = hugetlb_pages_left() ?: pages;
	if (slots > earlier_slots && has_run_short())
		earlier_slots = slots;
	if (pages || slots > earlier_slots)
		printf("left %ld %ld\n", pages, slots > earlier_slots ? slots - earlier_slots : 0);
	fflush(stdout);
	earlier_slots = slots > 0 ? slots : 0;
	earlier_strays = strays;
	nr_frames = 0;
}
