// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An actor's use of userfaultfd. Its faults come as SIGBUS, or as an error from a system call, so the
 * actor is its own handler. A page is registered only while it is tracked, or while it is being filled.
 */
#include "actor.h"

#include <linux/userfaultfd.h>
#include <sys/syscall.h>

/* Older headers lack these. */
#define WP_OF_FILES (1 << 12)
#define WP_OF_ABSENT_PAGES (1 << 13)
struct move_request {
	uint64_t to, from, length, mode;
	int64_t moved;
};
#define MOVE_REQUEST _IOWR(UFFDIO, 0x05, struct move_request)

volatile bool noticed;
static int descriptor = -1;

static int open_with(struct uffdio_api *api)
{
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	return fd < 0 || ioctl(fd, UFFDIO_API, api) ? -1 : fd;
}

static int userfaultfd(void)
{
	struct uffdio_api api = { .api = UFFD_API };

	if (descriptor < 0) {
		/* Asking for no feature tells which there are. */
		close(open_with(&api));
		api.features &= UFFD_FEATURE_SIGBUS | WP_OF_FILES | WP_OF_ABSENT_PAGES;
		api.ioctls = 0;
		descriptor = open_with(&api);
	}
	return descriptor;
}

/* After a fork it would still stand for the parent's memory. */
void forget_userfaultfd(void)
{
	close(descriptor);
	descriptor = -1;
}

static struct uffdio_range range_of(int page)
{
	return (struct uffdio_range){ (uintptr_t)address_of(page), mappings[page].length };
}

static int enrol(int page, uint64_t mode)
{
	return ioctl(userfaultfd(), UFFDIO_REGISTER, &(struct uffdio_register){ .range = range_of(page), .mode = mode });
}

static int withdraw(int page)
{
	struct uffdio_range range = range_of(page);

	mappings[page].tracked = false;
	return ioctl(userfaultfd(), UFFDIO_UNREGISTER, &range);
}

static int write_protect(int page, uint64_t mode)
{
	return ioctl(userfaultfd(), UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){ range_of(page), mode });
}

int track(int page)
{
	if (enrol(page, UFFDIO_REGISTER_MODE_WP))
		return -1;
	mappings[page].tracked = true;
	return write_protect(page, UFFDIO_WRITEPROTECT_MODE_WP);
}

int untrack(int page)
{
	return mappings[page].tracked && (write_protect(page, 0) || withdraw(page));
}

int notice(int page)
{
	noticed = true;
	return untrack(page);
}

int supply(int page, uint64_t value)
{
	static uint64_t contents[HUGE / sizeof(value)];
	struct cowcheck_page now = look_at(page);
	bool tracked = mappings[page].tracked;
	struct uffdio_copy request = { (uintptr_t)address_of(page), (uintptr_t)contents, mappings[page].length,
				       tracked ? UFFDIO_COPY_MODE_WP : 0, 0 };

	if (mappings[page].of_file || now.flags & (COWCHECK_PRESENT | COWCHECK_SWAPPED))
		return 0;
	contents[0] = value;
	if (tracked)
		return ioctl(userfaultfd(), UFFDIO_COPY, &request);
	return enrol(page, UFFDIO_REGISTER_MODE_MISSING) || ioctl(userfaultfd(), UFFDIO_COPY, &request) ||
	       withdraw(page);
}

/* A refusal is no error: the page stays where it was. */
int move_page(int page, int to)
{
	struct move_request request = { (uintptr_t)address_of(to), (uintptr_t)address_of(page), PAGE, 0, 0 };

	if (map_empty(to) || enrol(to, UFFDIO_REGISTER_MODE_MISSING))
		return -1;
	if (ioctl(userfaultfd(), MOVE_REQUEST, &request) == 0 && untrack(page))
		return -1;
	return withdraw(to);
}
