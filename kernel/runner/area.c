// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The memory that the experiments use. */
#include "area.h"

#include <sys/resource.h>

size_t length;
char *area;

void sample(const char *experiment, const char *series, const char *name, double value, const char *unit)
{
	printf("sample %s,%s,%s,%.6g,%s\n", experiment, series, name, value, unit);
}

struct cowcheck_page page_at(size_t offset)
{
	return inspect(COWCHECK_BY_ADDRESS, (uintptr_t)area + offset);
}

void store_every(size_t pages)
{
	for (size_t offset = 0; offset < length; offset += pages * PAGE)
		((volatile char *)area)[offset] = 1;
}

static void allow_only(size_t pages)
{
	char path[96];

	configure(THP_SETTINGS "enabled", "madvise");
	for (size_t size = 4; size <= 512; size *= 2) {
		snprintf(path, sizeof(path), THP_SETTINGS "hugepages-%zukB/enabled", size * 4);
		configure(path, size == pages ? "madvise" : "never");
	}
}

/* Fills the area with written folios of this many pages. False if the kernel gave any of another size. */
bool fill(size_t pages)
{
	if (pages > 1)
		allow_only(pages);
	MUST(mmap(area, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == area);
	madvise(area, length, pages > 1 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < length; offset += PAGE) {
		area[offset] = 1;
		if (offset % (pages * PAGE) == 0 && page_at(offset).pages != pages)
			return false;
	}
	madvise(area, length, MADV_NOHUGEPAGE);
	drain_every_cpu();
	return true;
}

bool available(size_t pages)
{
	bool filled = fill(pages);

	if (!filled)
		printf("skipped folios of %zu KiB: the kernel gave none, or too few\n", pages * 4);
	return filled;
}

static int lifeline[2];

/* A child that shares the area until end_child(). */
pid_t start_child(void)
{
	pid_t child;

	MUST(pipe(lifeline) == 0);
	if (!(child = fork_child()))
		_exit(read(lifeline[0], &(char){ 0 }, 1) != 1);
	return child;
}

void end_child(pid_t child)
{
	MUST(write(lifeline[1], "", 1) == 1 && waitpid(child, NULL, 0) == child);
	close(lifeline[0]);
	close(lifeline[1]);
}

long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

void open_area(const char *megabytes)
{
	length = (strtoul(megabytes, NULL, 10) << 20) / HUGE * HUGE;
	MUST(length > 0);
	area = reserve(length);
	aim_rules(area, length);
	stay_on_this_cpu();
	configure("/proc/sys/kernel/numa_balancing", "0");
}
