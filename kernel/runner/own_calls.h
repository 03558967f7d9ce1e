/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The calls of src/cowcheck/systems/cow/calls.py that need the module or a setting. */

static void read_through(const char *path)
{
	static char text[16 * PAGE];
	int file = open(path, O_RDONLY);

	while (read(file, text, sizeof(text)) > 0)
		continue;
	close(file);
}

/* Whether a monitor would take the page to be unwritten, though its entry says otherwise. */
static bool hides_store(int page)
{
	struct cowcheck_page entry = look_at(page);
	uint64_t told = pagemap_entry(address_of(page));
	bool is_soft_dirty = entry.flags & COWCHECK_SOFT_TRACKED && !(entry.flags & (COWCHECK_SOFT_CLEAN | COWCHECK_HUGETLB));

	if (!entry.frame && !entry.slot)
		return false;
	if (is_soft_dirty && (!(told >> 55 & 1) || scan_for(page, PAGE, SCAN_SOFT_DIRTY, 0) == 0))
		return true;
	return !(entry.flags & COWCHECK_UFFD_WP) && (told >> 57 & 1 || (scan_for(page, PAGE, SCAN_WATCHED, 0) > 0 &&
									scan_for(page, PAGE, SCAN_WRITTEN, 0) == 0));
}

/* It fails with ENODATA if a store is hidden. */
static int call_inspect(void)
{
	unsigned char is_in_memory[BLOCK];

	read_through("/proc/self/smaps");
	read_through("/proc/self/numa_maps");
	mincore(address_of(0), HUGE, is_in_memory);
	for (int page = 0; page < PAGES; page++)
		if (mappings[page].length && hides_store(page))
			return errno = ENODATA;
	return 0;
}

/* To a monitor, a page that arrives is a store to its new address. */
static bool hides_arrival(void)
{
	bool is_hidden = false;

	for (int page = 0; page < PAGES; arrived[page++] = false)
		if (arrived[page] && mappings[page].length) {
			struct cowcheck_page entry = look_at(page);

			is_hidden |= entry.flags & COWCHECK_SOFT_CLEAN && (entry.frame || entry.slot) &&
				     !(entry.flags & (COWCHECK_ZERO | COWCHECK_HUGETLB));
		}
	return is_hidden;
}

/* The range starts with an empty entry, and its batch must stop short of the page. */
static int call_trim(int page)
{
	char *start = address_of(page) - 3 * PAGE;

	if (start > stage.arena && first_page_in(start, 3 * PAGE) < 0 && !uses_hugetlb()) {
		madvise(start, PAGE, MADV_DONTNEED);
		madvise(start, 3 * PAGE, MADV_DONTNEED);
	}
	return 0;
}

/* By default, no number of zeroes makes a huge page count as little used. */
static int call_shrink(void)
{
	const char *most_empty = THP_SETTINGS "khugepaged/max_ptes_none";

	if (!stage.is_review)
		return errno = EOPNOTSUPP;
	return !write_file(most_empty, "255") || !write_file("/proc/sys/vm/drop_caches", "2") || !write_file(most_empty, "511");
}

static void fork_in_passing(__attribute__((unused)) int page)
{
	pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
}

static void fault_for_writing(int page)
{
	madvise(address_of(page), PAGE, 23 /* MADV_POPULATE_WRITE */);
}

/*
 * It is refused the first page that it asks for, the next time the second, and so on until it gets them all. Only the
 * copy of a huge folio takes more than 64, and its pages are all alike, so the strides grow from there.
 */
static void starve(int countdown, void (*attempt)(int page), int page)
{
	char left[16] = "0";

	for (int nth = 1; left[0] == '0'; nth += 1 + nth / 64 * 8) {
		MUST(dprintf(countdown, "%d", nth) > 0);
		attempt(page);
		MUST(pread(countdown, left, sizeof(left), 0) > 0 && write(countdown, "0", 1) == 1);
	}
}

static int call_starve(int page)
{
	int countdown = stage.is_review ? open("/proc/self/fail-nth", O_RDWR) : -1;

	if (countdown < 0)
		return errno = EOPNOTSUPP;
	start_reading_events();
	starve(countdown, fork_in_passing, page);
	stop_reading_events();
	starve(countdown, fault_for_writing, page);
	return close(countdown);
}
