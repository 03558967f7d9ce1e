/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The steps that a process takes by system calls, for the runner's actors and for reproducers. Each fails as a
 * system call does. Their user provides address_of(), has_variant(), the number of PAGES, the FILE_PAGE() of the
 * SCRATCH_FILE that each would map, the STORE_STRIDE in words, and a way to VACATE() what mremap has left. If a step
 * moves a whole block, each of the two has half of the pages.
 */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define WORDS (PAGE / sizeof(uint64_t))
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE_ANON (MAP_PRIVATE | MAP_ANONYMOUS)
#define DROPPABLE_ANON (0x08 | MAP_ANONYMOUS)

#define PLAIN 0
#define ASYNC 1
#define INHERITED 2
#define WIDE 3

/* What this process has asked for, at each page. An unmapped one has the length 0. */
static struct mapping {
	size_t length;
	bool of_file, shared, read_only, tracked, lazy, dontfork, wipeonfork, droppable, was_ceded, guarded, poisoned, watched;
	/* How it is tracked. */
	int style;
	/* The first of the values that tails.h has put into the rest of a hugetlb page, or 0. */
	uint64_t ballast;
} mappings[1024];

#define FOR_EACH_MAPPING(it, page, length) \
	for (struct mapping *it = &mappings[page]; \
	     it < mappings + PAGES && address_of(it - mappings) < address_of(page) + (length); it++)

/* So that large folios come only where a step asks for them. */
static int advise_on_size(char *start, size_t length)
{
	return madvise(start, length, has_variant("large_faults") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* It touches nothing. An anonymous mapping has the file -1. */
static int map(int page, size_t length, int flags, int file)
{
	size_t offset = file < 0 ? 0 : FILE_PAGE(page) * PAGE;

	if (mmap(address_of(page), length, READ_WRITE, flags | MAP_FIXED, file, offset) == MAP_FAILED)
		return -1;
	if (!(flags & MAP_HUGETLB))
		advise_on_size(address_of(page), length);
	FOR_EACH_MAPPING(mapping, page, length)
		*mapping = (struct mapping){ .length = flags & MAP_HUGETLB ? HUGE : PAGE, .of_file = file >= 0,
					     .shared = flags & MAP_SHARED, .wipeonfork = flags == DROPPABLE_ANON,
					     .droppable = flags == DROPPABLE_ANON };
	return 0;
}

/* To the pages, this is munmap(). The addresses stay reserved. */
static int unmap(int page, size_t length)
{
	FOR_EACH_MAPPING(mapping, page, length)
		*mapping = (struct mapping){ 0 };
	return mmap(address_of(page), length, PROT_NONE, PRIVATE_ANON | MAP_FIXED, -1, 0) == MAP_FAILED ? -1 : 0;
}

static int protect(int page, size_t length, int access)
{
	FOR_EACH_MAPPING(mapping, page, length)
		mapping->read_only = access == PROT_READ;
	return mprotect(address_of(page), length, access);
}

/* Some advice does not apply to some mappings, which is no error. */
static int advise(int page, size_t length, int advice)
{
	bool failed = madvise(address_of(page), length, advice);

	if (failed && errno == EINVAL && advice == MADV_DONTNEED)
		failed = madvise(address_of(page), length, 24 /* MADV_DONTNEED_LOCKED */);
	if (failed)
		return errno == EINVAL && advice != MADV_DONTNEED ? 0 : -1;
	FOR_EACH_MAPPING(mapping, page, length) {
		mapping->poisoned &= advice != MADV_DONTNEED && advice != MADV_FREE;
		mapping->ballast *= advice != MADV_DONTNEED;
		mapping->lazy |= advice == MADV_FREE;
		mapping->dontfork = advice == MADV_DONTFORK || (mapping->dontfork && advice != MADV_DOFORK);
		mapping->wipeonfork |= advice == MADV_WIPEONFORK;
	}
	return 0;
}

/* A collapse gives up each time that it has to read a page from disk, so it is tried until none is left. */
static int collapse(void)
{
	long read_in = -1;
	int error = madvise(address_of(0), HUGE, MADV_HUGEPAGE) ? EINVAL : EAGAIN;

	while (error == EAGAIN && read_in != event_count("pswpin ")) {
		read_in = event_count("pswpin ");
		error = madvise(address_of(0), HUGE, 25 /* MADV_COLLAPSE */) ? errno : 0;
	}
	advise_on_size(address_of(0), HUGE);
	return errno = error;
}

static size_t first_word(void)
{
	return has_variant("sparse_last") ? WORDS - 1 : 0;
}

static size_t last_word(void)
{
	return has_variant("sparse_first") ? 0 : WORDS - 1;
}

/* A page whose two ends differ reads as a value that no step can store. */
static uint64_t agreed(uint64_t first, uint64_t last)
{
	return first == last ? first : UINT32_MAX;
}

static uint64_t load(int page)
{
	volatile uint64_t *words = (void *)address_of(page);

	return agreed(words[first_word()], words[last_word()]);
}

static void *filled(volatile void *words, uint64_t value)
{
	for (size_t i = first_word(), last = last_word(); i <= last; i += STORE_STRIDE)
		((volatile uint64_t *)words)[i] = value;
	return (void *)words;
}

static sigjmp_buf interrupted;

static void on_fault(int number)
{
	siglongjmp(interrupted, number);
}

/* The signal that it got, or 0. */
static int try_store(int page, uint64_t value)
{
	volatile int got;

	signal(SIGSEGV, on_fault);
	signal(SIGBUS, on_fault);
	if ((got = sigsetjmp(interrupted, true)) == 0)
		filled(address_of(page), value);
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	return got;
}

static int force(int page, uint64_t value)
{
	uint64_t contents[WORDS] = { 0 };
	int memory = open("/proc/self/mem", O_WRONLY);
	bool written = pwrite(memory, filled(contents, value), sizeof(contents), (uintptr_t)address_of(page)) > 0;

	close(memory);
	return written ? 0 : (errno = EFAULT);
}

static int track_soft(void)
{
	return !write_file("/proc/self/clear_refs", "4");
}

/* With those of the wanted features that the kernel offers. It fails with EINVAL for lack of a required one. */
static int open_userfaultfd(uint64_t wanted, uint64_t required)
{
	struct uffdio_api offer = { .api = UFFD_API }, request = { .api = UFFD_API };
	int probe = syscall(SYS_userfaultfd, 0), fd = syscall(SYS_userfaultfd, O_NONBLOCK);

	ioctl(probe, UFFDIO_API, &offer);
	close(probe);
	request.features = (offer.features & wanted) | required;
	return fd < 0 || ioctl(fd, UFFDIO_API, &request) ? -1 : fd;
}

static bool is_async(int style)
{
	return style == ASYNC || has_variant("scanned");
}

/* One for each style but WIDE, which shares the first. */
static int userfault_files[] = { -1, -1, -1 };

/* Its faults come as SIGBUS, so the process is its own handler. Two features put marks on files and empty entries. */
static int userfault_file(int style)
{
	uint64_t required = is_async(style) ? 1 << 15 : style == INHERITED ? UFFD_FEATURE_EVENT_FORK | UFFD_FEATURE_EVENT_REMAP : 0;

	if (style == WIDE)
		style = PLAIN;
	if (userfault_files[style] < 0)
		userfault_files[style] = open_userfaultfd(UFFD_FEATURE_SIGBUS | 1 << 12 | 1 << 13, required);
	return userfault_files[style];
}

static void forget_tracking(int page, size_t length)
{
	FOR_EACH_MAPPING(mapping, page, length) {
		mapping->tracked = mapping->watched = false;
		mapping->style = PLAIN;
	}
}

/* Fork and mremap wait until somebody reads their event. That of a fork makes the child's userfaultfd the next file. */
static struct handover {
	pid_t parent, reader;
	int file;
	char stack[4 * PAGE];
} handover;

static int read_events(__attribute__((unused)) void *argument)
{
	struct uffd_msg event;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (poll(&(struct pollfd){ userfault_files[INHERITED], POLLIN, 0 }, 1, -1) > 0)
		MUST(read(userfault_files[INHERITED], &event, sizeof(event)) > 0);
	return 0;
}

static void start_reading_events(void)
{
	if (userfault_files[INHERITED] < 0)
		return;
	handover.parent = getpid();
	close(handover.file = dup(STDOUT_FILENO));
	handover.reader = clone(read_events, handover.stack + sizeof(handover.stack), CLONE_VM | CLONE_FILES | SIGCHLD, NULL);
	MUST(handover.reader > 0);
}

static void stop_reading_events(void)
{
	if (userfault_files[INHERITED] >= 0)
		MUST(kill(handover.reader, SIGKILL) == 0 && waitpid(handover.reader, NULL, 0) > 0);
}

/* For each page: whether the kernel has moved an entry to its address. */
static bool arrived[1024];

static void note_arrivals(const char *start, size_t length)
{
	for (int page = 0; page < PAGES; page++)
		arrived[page] |= (size_t)(address_of(page) - start) < length;
}

/* Only inherited tracking goes along. */
static int carry(char *from, char *to, size_t length)
{
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	bool failed;

	for (int page = 0; page < PAGES; page++)
		if ((size_t)(address_of(page) - from) < length && mappings[page].style != INHERITED)
			forget_tracking(page, PAGE);
	start_reading_events();
	/* Linux refuses MREMAP_DONTUNMAP for some kinds of mapping. */
	failed = !(has_variant("dontunmap") && mremap(from, length, length, flags | 4, to) != MAP_FAILED) &&
		 mremap(from, length, length, flags, to) == MAP_FAILED;
	stop_reading_events();
	note_arrivals(to, failed ? 0 : length);
	return -failed;
}

static int remap(int page, int to)
{
	size_t length = mappings[page].length;

	if (carry(address_of(page), address_of(to), length))
		return -1;
	mappings[to] = mappings[page];
	return VACATE(page, length);
}

static int watch_file = -1;

static void close_watch(void)
{
	close(watch_file);
	watch_file = -1;
	for (int page = 0; page < PAGES; page++)
		mappings[page].watched = false;
}

/* The child's copies of the files would still stand for the parent's memory. */
static void after_fork_in_child(void)
{
	bool inherits = false;

	close_watch();
	for (int style = PLAIN; style <= INHERITED; style++) {
		close(userfault_files[style]);
		userfault_files[style] = -1;
	}
	for (struct mapping *mapping = mappings; mapping < mappings + PAGES; mapping++) {
		mapping->poisoned &= !mapping->wipeonfork;
		mapping->guarded &= !mapping->wipeonfork;
		if (mapping->style == INHERITED && !mapping->dontfork)
			inherits = true;
		else
			forget_tracking(mapping - mappings, PAGE);
	}
	if (inherits)
		userfault_files[INHERITED] = syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, handover.parent, 0), handover.file, 0);
}

static struct uffdio_range range_of(int page, size_t length)
{
	return (struct uffdio_range){ (uintptr_t)address_of(page), length };
}

/* The first of the scenario's pages in the range, or -1. */
static int first_page_in(const char *start, size_t length)
{
	for (int page = 0; page < PAGES; page++)
		if ((size_t)(address_of(page) - start) < length)
			return page;
	return -1;
}

/* Makes the call for each VMA, from the first of the scenario's pages in it to its end. */
static int on_each_vma(int (*call)(int page, size_t length, int argument), int argument)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int pages[512], count = 0;
	char *start, *ends[512];

	MUST(maps);
	while (count < 512 && fscanf(maps, "%p-%p%*[^\n]", &start, &ends[count]) == 2) {
		pages[count] = first_page_in(start, ends[count] - start);
		count += pages[count] >= 0 && mappings[pages[count]].length;
	}
	fclose(maps);
	for (int i = 0; i < count; i++)
		if (call(pages[i], ends[i] - address_of(pages[i]), argument))
			return -1;
	return 0;
}

/* A page is registered only while it is tracked or being filled, unless the style is WIDE. */
static int enrol(int page, size_t length, int mode)
{
	struct uffdio_register request = { .range = range_of(page, length), .mode = mode };
	int file = userfault_file(mappings[page].style);

	return file < 0 ? -1 : ioctl(file, UFFDIO_REGISTER, &request);
}

static int withdraw(int page, size_t length)
{
	struct uffdio_range range = range_of(page, length);
	int style = mappings[page].style;

	forget_tracking(page, length);
	return style == WIDE ? 0 : ioctl(userfault_file(style), UFFDIO_UNREGISTER, &range);
}

#define SCAN_WATCHED 1
#define SCAN_WRITTEN 2
#define SCAN_PRESENT 8
#define SCAN_SOFT_DIRTY 128

/* PAGEMAP_SCAN, which older headers lack. It returns how many runs of such pages it has found, or -1. */
static int scan_for(int page, size_t length, uint64_t kind, bool marks)
{
	uint64_t start = (uintptr_t)address_of(page), runs[3 * 512];
	uint64_t request[12] = { sizeof(request), marks, start, start + length, 0, (uintptr_t)runs, 512, 0, 0,
				 kind, 0, marks ? kind : kind | SCAN_PRESENT };
	int pagemap = open("/proc/self/pagemap", O_RDONLY), found = ioctl(pagemap, _IOWR('f', 16, request), request);

	close(pagemap);
	return found;
}

/* An older kernel takes no range of several VMAs. No huge entry is in such a range, so it can go page by page. */
static int write_protect(int page, size_t length, uint64_t mode)
{
	struct uffdio_writeprotect request = { range_of(page, length), mode };
	int file = userfault_file(mappings[page].style);

	if (ioctl(file, UFFDIO_WRITEPROTECT, &request) == 0)
		return 0;
	if (errno != ENOENT)
		return -1;
	for (request.range.len = PAGE; length; length -= PAGE, request.range.start += PAGE)
		if (ioctl(file, UFFDIO_WRITEPROTECT, &request))
			return -1;
	return 0;
}

/* A range has one file, so its pages of any other style are taken off theirs. */
static int choose_file(int page, size_t length, int style)
{
	FOR_EACH_MAPPING(mapping, page, length) {
		if (mapping->tracked && mapping->style != style && withdraw(mapping - mappings, mapping->length))
			return -1;
		mapping->style = style;
	}
	return 0;
}

static int start_tracking(int page, size_t length, int style, bool scans)
{
	if (userfault_file(style) < 0 || choose_file(page, length, style) ||
	    (style == WIDE ? on_each_vma(enrol, UFFDIO_REGISTER_MODE_WP) : enrol(page, length, UFFDIO_REGISTER_MODE_WP)))
		return -1;
	FOR_EACH_MAPPING(mapping, page, length)
		mapping->tracked = true;
	return scans ? scan_for(page, length, SCAN_WRITTEN, true) < 0 : write_protect(page, length, UFFDIO_WRITEPROTECT_MODE_WP);
}

static int track(int page, size_t length, int style)
{
	return start_tracking(page, length, has_variant("scanned") && style != WIDE ? ASYNC : style, has_variant("scanned"));
}

/* PAGEMAP_SCAN passes over a mapping that has a handler. */
static int track_by_scan(int page)
{
	if (mappings[page].tracked && !is_async(mappings[page].style))
		return 0;
	return start_tracking(page, mappings[page].length, ASYNC, true);
}

/* Of a range that is tracked only in part, the rest is registered for the moment. */
static int untrack(int page, size_t length)
{
	int style = -1;

	FOR_EACH_MAPPING(mapping, page, length)
		style = mapping->tracked ? mapping->style : style;
	if (style < 0)
		return 0;
	return choose_file(page, length, style) || enrol(page, length, UFFDIO_REGISTER_MODE_WP) ||
	       ((!has_variant("unregistering") || style == WIDE) && write_protect(page, length, 0)) || withdraw(page, length);
}

static uint64_t pagemap_entry(void *address)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	MUST(pread(pagemap, &entry, sizeof(entry), (uintptr_t)address / PAGE * sizeof(entry)) > 0);
	close(pagemap);
	return entry;
}

/* Asynchronous tracking tells of a store by taking the mark away. */
static bool is_reported(int page)
{
	if (!mappings[page].tracked || !is_async(mappings[page].style))
		return false;
	if (has_variant("scanned"))
		return scan_for(page, mappings[page].length, SCAN_WRITTEN, false) > 0;
	return !(pagemap_entry(address_of(page)) >> 57 & 1);
}

/* Like try_store(). If userfaultfd tells of the store, the tracking ends and the store is made again. */
static int store_with_notice(int page, uint64_t value, bool *noticed)
{
	int got = try_store(page, value);

	if (!got && (*noticed = is_reported(page)))
		return untrack(page, mappings[page].length);
	*noticed = got == SIGBUS && mappings[page].tracked;
	return *noticed && untrack(page, mappings[page].length) == 0 ? try_store(page, value) : got;
}

/* The same bytes at an address that has no entry yet, so that the kernel must drop its locks to read them. */
static void *unmapped_copy(const void *bytes, size_t length)
{
	int file = memfd_create("source", 0);
	void *copy = mmap(NULL, length, PROT_READ, MAP_SHARED, file, 0);

	MUST(copy != MAP_FAILED && write(file, bytes, length) == (ssize_t)length && close(file) == 0);
	return copy;
}

/* It does nothing where there is a page already. */
static int supply(int page, uint64_t value)
{
	static uint64_t contents[HUGE / sizeof(value)];
	bool tracked = mappings[page].tracked;
	struct uffdio_copy request = { (uintptr_t)address_of(page), (uintptr_t)filled(contents, value),
				       mappings[page].length, tracked ? UFFDIO_COPY_MODE_WP : 0, 0 };

	if (has_variant("retried"))
		request.src = (uintptr_t)unmapped_copy(contents, request.len);
	if (!tracked && enrol(page, request.len, UFFDIO_REGISTER_MODE_MISSING))
		return -1;
	if (ioctl(userfault_file(mappings[page].style), UFFDIO_COPY, &request) && errno != EEXIST)
		return -1;
	return tracked ? 0 : withdraw(page, request.len);
}

/* Older headers lack UFFDIO_MOVE. It returns how many bytes it has moved. */
static size_t move_bytes(int file, char *from, char *to, size_t length, bool past_holes)
{
	int64_t request[5] = { (uintptr_t)to, (uintptr_t)from, length, past_holes << 1 };

	ioctl(file, _IOWR(UFFDIO, 0x05, uint64_t[5]), request);
	length = request[4] > 0 ? request[4] : 0;
	note_arrivals(to, length);
	return length;
}

/* A free place that is aligned like the address. */
static char *away_from(const char *address, size_t length)
{
	return reserve(length + HUGE) + (uintptr_t)address % HUGE;
}

/* A new mapping shares its neighbour's reverse map. This puts in its place one that has had a page elsewhere. */
static int set_apart(char *start, size_t length)
{
	size_t whole = length + 2 * HUGE;
	char *other;

	if (!has_variant("apart"))
		return 0;
	other = mmap(away_from(start, whole), whole, READ_WRITE, PRIVATE_ANON | MAP_FIXED, -1, 0);
	MUST(other != MAP_FAILED);
	other[whole - 1] = 1;
	advise_on_size(other, whole);
	return mremap(other, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED || munmap(other, whole);
}

/* If it refuses, the page stays where it was. */
static int move(int page, int to, int *refusal)
{
	if (map(to, PAGE, PRIVATE_ANON, -1) || set_apart(address_of(to), PAGE) ||
	    enrol(to, PAGE, UFFDIO_REGISTER_MODE_MISSING))
		return -1;
	*refusal = move_bytes(userfault_file(PLAIN), address_of(page), address_of(to), PAGE, false) ? 0 : errno;
	return (!*refusal && untrack(page, mappings[page].length)) || withdraw(to, PAGE);
}

/* It has no room to grow, so the kernel moves it first. Linux refuses to grow some kinds of mapping. */
static char *grown_and_shrunk(char *start, size_t length)
{
	char *moved;

	start_reading_events();
	moved = mremap(start, length, length + HUGE, MREMAP_MAYMOVE);
	stop_reading_events();
	if (moved == MAP_FAILED)
		return start;
	MUST(mremap(moved, length + HUGE, length, 0) == moved && mremap(moved, length, length + PAGE, 0) == moved &&
	     mremap(moved, length + PAGE, length, 0) == moved);
	return moved;
}

static int remap_and_back(int page, size_t length, __attribute__((unused)) int argument)
{
	char *away = away_from(address_of(page), length);

	return carry(address_of(page), away, length) ||
	       carry(has_variant("resized") ? grown_and_shrunk(away, length) : away, address_of(page), length);
}

static int access_of(int page)
{
	return mappings[page].read_only ? PROT_READ : READ_WRITE;
}

/* It goes on behind each page that the kernel refuses. */
static int move_what_may(char *from, char *to, size_t length)
{
	struct uffdio_register request = { { (uintptr_t)to, length }, UFFDIO_REGISTER_MODE_MISSING, 0 };
	int file = userfault_file(PLAIN);

	if (ioctl(file, UFFDIO_REGISTER, &request))
		return -1;
	for (size_t done = 0; done < length;)
		done += move_bytes(file, from + done, to + done, length - done, true) ?: PAGE;
	return ioctl(file, UFFDIO_UNREGISTER, &request.range);
}

/* What is tracked is left alone, since a way back would need a registration of another kind. */
static bool may_move(int page)
{
	return !mappings[page].tracked && !mappings[page].of_file && mappings[page].length != HUGE;
}

static int move_and_back(int page, size_t length, __attribute__((unused)) int argument)
{
	char *away = away_from(address_of(page), length);

	/* Nothing can be moved into droppable memory. */
	if (!may_move(page) || mappings[page].droppable)
		return 0;
	/* Linux refuses any move between mappings that differ, so only a like one tries its other checks. */
	return mmap(away, length, access_of(page), PRIVATE_ANON | MAP_FIXED, -1, 0) == MAP_FAILED ||
	       move_what_may(address_of(page), away, length) || move_what_may(away, address_of(page), length);
}

static int twin_of(int page)
{
	return (page + PAGES / 2) % PAGES;
}

/* Makes the call for each VMA in the page's block, with the same place in the other, which it clears first. */
static int on_block(int page, int (*call)(char *from, char *to, size_t length))
{
	int first = page < PAGES / 2 ? 0 : PAGES / 2, count = 0;
	char *block = address_of(first), *starts[512], *ends[512], access;
	size_t size = address_of(PAGES / 2) - address_of(0);
	FILE *maps;

	MUST(unmap(twin_of(first), size) == 0);
	maps = fopen("/proc/self/maps", "r");
	MUST(maps);
	while (count < 512 && fscanf(maps, "%p-%p %c%*[^\n]", &starts[count], &ends[count], &access) == 3)
		count += access == 'r' && (size_t)(starts[count] - block) < size;
	fclose(maps);
	for (int i = 0; i < count; i++)
		if (call(starts[i], address_of(twin_of(first)) + (starts[i] - block), ends[i] - starts[i]))
			return -1;
	return 0;
}

static int remap_vma(char *from, char *to, size_t length)
{
	if (carry(from, to, length))
		return -1;
	for (int page = 0; page < PAGES; page++)
		if ((size_t)(address_of(page) - from) < length)
			mappings[twin_of(page)] = mappings[page];
	return 0;
}

static int remap_block(int page)
{
	return on_block(page, remap_vma) || VACATE(page < PAGES / 2 ? 0 : PAGES / 2, address_of(PAGES / 2) - address_of(0));
}

static int move_vma(char *from, char *to, size_t length)
{
	int first = first_page_in(from, length);

	if (mmap(to, length, READ_WRITE, PRIVATE_ANON | MAP_FIXED, -1, 0) == MAP_FAILED)
		return -1;
	advise_on_size(to, length);
	for (int page = 0; page < PAGES; page++)
		if ((size_t)(address_of(page) - from) < length)
			mappings[twin_of(page)] = (struct mapping){ .length = PAGE };
	return set_apart(to, length) || ((first < 0 || may_move(first)) && move_what_may(from, to, length));
}

static int move_block(int page)
{
	return on_block(page, move_vma);
}

static int stop_tracking(int page, size_t length, __attribute__((unused)) int argument)
{
	return untrack(page, length);
}

/* The length of the range that hide() has closed at each page. */
static size_t hidden[1024];

static int close_range_at(int page, size_t length, __attribute__((unused)) int argument)
{
	return mprotect(address_of(page), hidden[page] = length, PROT_NONE);
}

static int hide(__attribute__((unused)) int page)
{
	return on_each_vma(close_range_at, 0);
}

/* A child may lack a range. */
static void reveal(void)
{
	for (int page = 0; page < PAGES; hidden[page++] = 0)
		if (hidden[page])
			mprotect(address_of(page), hidden[page], access_of(page));
}

/* The file gets a new page with the same contents. Private copies of the old one must stay. */
static int punch(int page)
{
	off_t offset = FILE_PAGE(page) * PAGE;
	char contents[PAGE];

	return pread(SCRATCH_FILE, contents, PAGE, offset) != PAGE ||
	       fallocate(SCRATCH_FILE, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, PAGE) ||
	       pwrite(SCRATCH_FILE, contents, PAGE, offset) != PAGE;
}

/* Under the default policy, a hinting fault brings the page back. */
static int misplace(int page)
{
	return move_to_node(address_of(page), 1) || syscall(SYS_set_mempolicy, 0, NULL, 0);
}

static int truncate_file(void)
{
	off_t size = lseek(SCRATCH_FILE, 0, SEEK_END);

	return ftruncate(SCRATCH_FILE, 0) || ftruncate(SCRATCH_FILE, size);
}
