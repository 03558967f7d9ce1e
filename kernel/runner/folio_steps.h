/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An actor's steps on all that it maps of a large folio, which only the module can tell. */

static struct cowcheck_page look_at(int page)
{
	return inspect(COWCHECK_BY_ADDRESS, (uintptr_t)address_of(page));
}

static char *block_of(int page)
{
	return address_of(page) - (address_of(page) - stage.arena) % HUGE;
}

/* A step through an entry that is exclusive to a device is for that page alone. */
static bool leads_to_folio(const struct cowcheck_page *entry)
{
	return is_thp(entry) && !(entry->flags & COWCHECK_CEDED);
}

/* Makes the call on each run of addresses at which the page's folio is present. */
static int on_folio(int page, int (*call)(void *, size_t, int), int argument)
{
	struct cowcheck_page own = look_at(page);
	bool inside[2 * BLOCK + 1] = { false };
	size_t rest = 0, start = 0;

	if (!leads_to_folio(&own))
		return call(address_of(page), mappings[page].length, argument);
	/* The pages that the scenario does not name have all fared alike. */
	while (rest < (size_t)stage.nr_pages && stage.offsets[rest] == rest)
		rest++;
	for (int block = 0; block < nr_blocks(); block++) {
		uintptr_t address = (uintptr_t)stage.arena + block * HUGE + rest * PAGE;

		memset(inside + block * BLOCK, inspect(COWCHECK_BY_ADDRESS, address).folio == own.folio, own.pages);
	}
	for (int i = 0; i < stage.nr_pages; i++)
		inside[stage.offsets[i]] = mappings[i].length && look_at(i).folio == own.folio;
	for (size_t end = 0; end < COUNT(inside); end++) {
		if (inside[end])
			continue;
		if (start < end && call(stage.arena + start * PAGE, (end - start) * PAGE, argument))
			return -1;
		start = end + 1;
	}
	return 0;
}

static void record_permission(int page, bool read_only)
{
	struct cowcheck_page own = look_at(page);

	for (int i = 0; i < stage.nr_pages; i++)
		if (mappings[i].length && (i == page || (leads_to_folio(&own) && look_at(i).folio == own.folio)))
			mappings[i].read_only = read_only;
}

static int protect_whole(int page)
{
	record_permission(page, false);
	return on_folio(page, mprotect, PROT_READ) || on_folio(page, mprotect, READ_WRITE);
}

static int mprotect_each(void *start, size_t length, int access)
{
	size_t step = uses_hugetlb() ? HUGE : PAGE;

	for (size_t done = 0; done < length; done += step)
		if (mprotect((char *)start + done, step, access))
			return -1;
	return 0;
}

static int forbid_whole(int page)
{
	record_permission(page, true);
	return on_folio(page, mprotect_each, PROT_READ);
}

/* A run that has none of the scenario's pages is left alone. */
static int track_range(void *start, size_t length, int style)
{
	int page = first_page_in(start, length);

	return page >= 0 && track(page, (char *)start + length - address_of(page), style);
}

static int untrack_range(void *start, size_t length, __attribute__((unused)) int argument)
{
	int page = first_page_in(start, length);

	return page >= 0 && untrack(page, (char *)start + length - address_of(page));
}

static int protect_range(void *start, size_t length, int access)
{
	int page = first_page_in(start, length);

	return page >= 0 && protect(page, (char *)start + length - address_of(page), access);
}

/* The huge zero page is no folio of the process's, but has an entry to keep whole. */
static int on_entry_or_folio(int page, int (*call)(void *, size_t, int), int argument)
{
	uint32_t huge_zero = COWCHECK_HUGE_ENTRY | COWCHECK_ZERO;

	if ((look_at(page).flags & huge_zero) == huge_zero)
		return call(block_of(page), HUGE, argument);
	return on_folio(page, call, argument);
}
