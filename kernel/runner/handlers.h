/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The variants in which a handler of userfaultfd is owed the first access to each empty entry. */

static bool gets_through(char *address)
{
	return !madvise(address, PAGE, 23 /* MADV_POPULATE_WRITE */) || !madvise(address, PAGE, 22 /* MADV_POPULATE_READ */);
}

/* With the file's page, or else with zeroes. */
static void fill_as_handler(int page)
{
	static char zeroes[HUGE];
	const struct mapping *mapping = &mappings[page];
	uint64_t request[4] = { (uintptr_t)address_of(page), mapping->length };
	int file = userfault_file(mapping->style);

	if (mapping->of_file && (!ioctl(file, _IOWR(UFFDIO, 0x07, request), request) || errno != EFAULT))
		return;
	/* A source with no entry is for the variant `retried`. */
	memset(zeroes, 0, PAGE);
	if (mapping->length == HUGE || mapping->of_file)
		ioctl(file, UFFDIO_COPY, &(struct uffdio_copy){ request[0], (uintptr_t)zeroes, mapping->length, 0, 0 });
	else
		ioctl(file, UFFDIO_ZEROPAGE, request);
}

/* The handler takes all of the VMA, so that a fault could be a huge one, unless some of it is tracked. */
static int resolve_in_vma(int first, size_t length, int page)
{
	bool has_tracking = false;

	if ((size_t)(address_of(page) - address_of(first)) >= length)
		return 0;
	FOR_EACH_MAPPING(mapping, first, length)
		has_tracking |= mapping->tracked || mapping->style != PLAIN;
	if (has_tracking) {
		first = page;
		length = mappings[page].length;
	}
	if (enrol(first, length, UFFDIO_REGISTER_MODE_MISSING | (mappings[page].of_file ? 4 /* MINOR */ : 0)))
		return 0;
	if (gets_through(address_of(page)))
		return errno = ENOTRECOVERABLE;
	fill_as_handler(page);
	return withdraw(first, length);
}

/*
 * Linux refuses a handler for some kinds of mapping, which changes nothing.
 * It fails with ENOTRECOVERABLE if an access gets past the handler.
 */
static int resolve(int page)
{
	return !mappings[page].tracked && !(pagemap_entry(address_of(page)) >> 62) && on_each_vma(resolve_in_vma, page);
}

/* The new page is the only home of its data, though nobody has stored to it. */
static int refill(int page)
{
	static char contents[PAGE] __attribute__((aligned(PAGE)));
	const struct mapping *mapping = &mappings[page];
	struct uffdio_copy request = { (uintptr_t)address_of(page), (uintptr_t)contents, PAGE, 0, 0 };
	off_t offset = FILE_PAGE(page) * PAGE;

	if (!mapping->shared || mapping->tracked || mapping->style != PLAIN || mapping->guarded ||
	    pread(SCRATCH_FILE, contents, PAGE, offset) != PAGE || enrol(page, PAGE, UFFDIO_REGISTER_MODE_MISSING))
		return 0;
	if (fallocate(SCRATCH_FILE, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, PAGE))
		return -1;
	/* A large folio that cannot be split stays in the file, with zeroes in the place of the hole. */
	if (ioctl(userfault_file(PLAIN), UFFDIO_COPY, &request) && pwrite(SCRATCH_FILE, contents, PAGE, offset) != PAGE)
		return -1;
	return withdraw(page, PAGE) || advise(page, PAGE, MADV_PAGEOUT);
}

/* A handler that stays during a step, and an address that it is owed. */
static struct awaited {
	pid_t process;
	int file;
	char *hole;
} awaited;

static int await_in_vma(int page, size_t length, __attribute__((unused)) int argument)
{
	struct uffdio_register request = { range_of(page, length), UFFDIO_REGISTER_MODE_MISSING, 0 };
	char *last = address_of(page) + length - PAGE;

	if (!ioctl(awaited.file, UFFDIO_REGISTER, &request) && madvise(last, PAGE, 22 /* MADV_POPULATE_READ */) &&
	    errno == EFAULT)
		awaited.hole = last;
	return 0;
}

static int await(__attribute__((unused)) int page)
{
	if (awaited.process == getpid())
		return 0;
	awaited = (struct awaited){ getpid(), open_userfaultfd(UFFD_FEATURE_SIGBUS, 0), NULL };
	return on_each_vma(await_in_vma, 0);
}

/* It fails with ENOTRECOVERABLE if the kernel has filled the hole. */
static int end_wait(__attribute__((unused)) int page)
{
	if (awaited.process != getpid())
		return 0;
	if (awaited.hole && gets_through(awaited.hole))
		return errno = ENOTRECOVERABLE;
	awaited.process = 0;
	return close(awaited.file);
}
