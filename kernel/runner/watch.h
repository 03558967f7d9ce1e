/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The variant in which userfaultfd traps every access to an entry, for as long as the process makes none. */

#define RWP_FEATURE (1 << 17)
#define RWP_ASYNC_FEATURE (1 << 18)
#define RWP_MODE (1 << 3)

static int set_trap(int page, size_t length, int is_set)
{
	uint64_t request[3] = { (uintptr_t)address_of(page), length, is_set };

	return ioctl(watch_file, _IOWR(UFFDIO, 0x09, request), request);
}

/* It passes over a VMA that is registered already. */
static int watch_vma(int page, size_t length, __attribute__((unused)) int argument)
{
	struct uffdio_register request = { range_of(page, length), RWP_MODE, 0 };

	if (ioctl(watch_file, UFFDIO_REGISTER, &request))
		return 0;
	FOR_EACH_MAPPING(mapping, page, length)
		mapping->watched = mapping->length;
	return set_trap(page, length, true);
}

/* A trap goes when its entry does. */
static void forget_empty_entries(void)
{
	for (struct mapping *it = mappings; it < mappings + PAGES; it++)
		it->watched = it->watched && !it->guarded && !it->poisoned && pagemap_entry(address_of(it - mappings)) >> 62;
}

/* It does nothing on a kernel that lacks the mode. */
static int watch(__attribute__((unused)) int page)
{
	bool failed = watch_file < 0 && (watch_file = open_userfaultfd(UFFD_FEATURE_SIGBUS, RWP_FEATURE)) >= 0 &&
		      on_each_vma(watch_vma, 0);

	forget_empty_entries();
	return failed;
}

/* The access must be refused. In asynchronous mode, it must then take the mark away. */
static bool is_trapped(int page)
{
	uint64_t modes[2] = { RWP_ASYNC_FEATURE };

	if (madvise(address_of(page), PAGE, 22 /* MADV_POPULATE_READ */) == 0)
		return false;
	MUST(ioctl(watch_file, _IOW(UFFDIO, 0x0A, modes), modes) == 0);
	load(page);
	return !(pagemap_entry(address_of(page)) >> 57 & 1);
}

static int lift_trap(int page, size_t length, __attribute__((unused)) int argument)
{
	return mappings[page].watched && set_trap(page, length, false);
}

/* It fails with ENOTRECOVERABLE if an access to the page has got through. */
static int unwatch(int page)
{
	if (watch_file < 0)
		return 0;
	forget_empty_entries();
	if (mappings[page].watched && !is_trapped(page))
		return errno = ENOTRECOVERABLE;
	if (on_each_vma(lift_trap, 0))
		return -1;
	close_watch();
	return 0;
}
