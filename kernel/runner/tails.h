/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The variants that use the rest of a hugetlb page, of which a step reads and writes only the start. */

/* The store's fault then has an address late in the hugetlb page. Linux refuses this where it would the store. */
static int touch_tail(int page)
{
	if (mappings[page].length == HUGE)
		madvise(address_of(page) + HUGE - 3 * PAGE, PAGE, 23 /* MADV_POPULATE_WRITE */);
	return 0;
}

static volatile uint64_t *ballast_of(int page, size_t subpage)
{
	return (void *)(address_of(page) + subpage * PAGE);
}

static void load_ballast(int page)
{
	for (size_t subpage = 1; subpage < HUGE / PAGE; subpage++)
		*ballast_of(page, subpage) = page * HUGE + subpage;
	mappings[page].ballast = page * HUGE + 1;
}

/* It fails with EUCLEAN if any has changed. The page may have moved to another address. */
static int weigh(int page)
{
	for (size_t subpage = 1; mappings[page].ballast && subpage < HUGE / PAGE; subpage++)
		if (*ballast_of(page, subpage) != mappings[page].ballast + subpage - 1)
			return errno = EUCLEAN;
	return 0;
}
