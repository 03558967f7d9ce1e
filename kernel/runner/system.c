// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Thin wrappers around the module and the system calls. Reproducers get copies of those that they need. */
#include "runner.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>

int device = -1;

void die(const char *format, ...)
{
	va_list arguments;
	int error = errno;

	fputs("error ", stdout);
	errno = error;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	exit(1);
}

int open_device(void)
{
	int fd = open(COWCHECK_DEVICE, O_RDWR);

	if (fd < 0 && errno == ENOENT)
		die("the cowcheck module is not loaded; --load-module loads it for the run");
	if (fd < 0)
		die("cannot open %s, which is for root only: %m", COWCHECK_DEVICE);
	return fd;
}

/* All zero if there is no such page. */
struct cowcheck_page inspect(int by, uint64_t which)
{
	struct cowcheck_inspect request = { .by = by, .which = which };

	MUST(ioctl(device, COWCHECK_INSPECT, &request) == 0 || errno == ENOENT);
	return request.page;
}

int unshare_pages(void *start, size_t length, int flags)
{
	return ioctl(device, COWCHECK_UNSHARE, &(struct cowcheck_unshare){ (uintptr_t)start, length, flags });
}

bool read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[length < 0 ? 0 : length] = 0;
	return length >= 0;
}

bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

long read_number(const char *path)
{
	char text[32];

	return read_file(path, text, sizeof(text)) ? atol(text) : -1;
}

/* By the start of its line. */
long event_count(const char *name)
{
	static char text[16384];
	const char *line = read_file("/proc/vmstat", text, sizeof(text)) ? strstr(text, name) : NULL;

	return line ? atol(line + strlen(name)) : 0;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

int move_to_node(void *address, int node)
{
	int status;

	return syscall(SYS_move_pages, 0, 1, &address, &node, &status, 4 /* MPOL_MF_MOVE_ALL */) < 0;
}

int split_folio(pid_t pid, char *address)
{
	char request[80];

	snprintf(request, sizeof(request), "%d,%p,%p", pid, address, address + PAGE);
	return !write_file("/sys/kernel/debug/split_huge_pages", request);
}

/* Address space, with nothing in it, that shares no table of huge entries with any other. */
char *reserve(size_t length)
{
	size_t table = 512 * HUGE;
	char *start = mmap(NULL, length + 2 * table, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(start != MAP_FAILED);
	return start + table - (uintptr_t)start % table;
}

void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	MUST(sched_setaffinity(0, sizeof(one), &one) == 0);
}

/* LRU batches hold references that would sway the rules. MADV_COLD drains them even over an empty range. */
void drain_this_cpu(void)
{
	static char *nothing;

	if (!nothing)
		nothing = reserve(PAGE);
	madvise(nothing, PAGE, MADV_COLD);
}

void drain_every_cpu(void)
{
	int unused;

	syscall(SYS_move_pages, 0, 0, NULL, &unused, &unused, 0);
}
