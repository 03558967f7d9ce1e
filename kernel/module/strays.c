// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Counts the folios that were charged to a process and are on no LRU list, as one is that leaks before its first mapping. */
#include <linux/memcontrol.h>
#include <linux/memory_hotplug.h>

#include "internal.h"

#if LINUX_BEFORE(6, 12) || !defined(CONFIG_MEMCG)

int count_strays(void)
{
	return -EOPNOTSUPP;
}

#else

/* The kernel's own pages have a flag beside their cgroup. */
static bool is_stray(struct folio *folio)
{
	return folio->memcg_data && !(folio->memcg_data & OBJEXTS_FLAGS_MASK) && !PageTail(&folio->page) &&
	       folio_ref_count(folio) && !folio_test_lru(folio) && !folio_test_slab(folio) && !folio_test_hugetlb(folio);
}

/* How many pages from this one on are free, or of its folio. */
static unsigned long extent(struct page *page)
{
	unsigned long order = PageBuddy(page) ? page_private(page) : PageHead(page) ? compound_order(page) : 0;

	return 1UL << min_t(unsigned long, order, PUD_ORDER);
}

/* It takes no lock, so the count is right only while nothing else runs. A subsection is online as a whole. */
static int count_in(unsigned long frame, unsigned long end)
{
	int count = 0;

	while (frame < end) {
		unsigned long next = ALIGN(frame + 1, PAGES_PER_SUBSECTION);

		if (!pfn_to_online_page(frame))
			frame = next;
		for (; frame < next; frame += extent(pfn_to_page(frame)))
			count += is_stray((struct folio *)pfn_to_page(frame));
	}
	return count;
}

int count_strays(void)
{
	int count = 0, node;

	for_each_online_node(node) {
		struct zone *zones = NODE_DATA(node)->node_zones;

		for (struct zone *zone = zones; zone <= zones + ZONE_MOVABLE; zone++)
			count += count_in(zone->zone_start_pfn, zone_end_pfn(zone));
	}
	return count;
}

#endif
