// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The experiments that time the kernel. docs/guides/kernel.md explains each. */
#include "area.h"

static void write_faults(bool copy)
{
	uint64_t frame, start, elapsed;
	pid_t child;

	MUST(fill(1));
	child = start_child();
	if (!copy)
		end_child(child);
	frame = page_at(0).frame;
	start = now_ns();
	store_every(1);
	elapsed = now_ns() - start;
	if (copy)
		end_child(child);
	if ((page_at(0).frame != frame) == copy)
		sample("write fault", "small", copy ? "copy" : "reuse", (double)elapsed / (length / PAGE), "ns per fault");
	else
		printf("skipped write faults that %s: the kernel did the other\n", copy ? "copy" : "reuse");
}

/* The clock covers everything after the fork, precopying included. */
static void workload(const char *series, size_t pages, bool precopy, size_t stride)
{
	const char *name = stride == 1 ? "every page" : "1 page in 64";
	uint64_t start, elapsed;
	pid_t child;
	long before;

	if (!available(pages))
		return;
	child = start_child();
	before = faults();
	start = now_ns();
	MUST(!precopy || unshare_pages(area, length, 0) == 0);
	store_every(stride);
	elapsed = now_ns() - start;
	sample("workload faults", series, name, faults() - before, "faults");
	sample("workload time", series, name, elapsed / 1e6, "ms");
	end_child(child);
}

static void fork_and_munmap(size_t pages)
{
	uint64_t start;
	char name[24];
	pid_t child;

	if (!available(pages))
		return;
	snprintf(name, sizeof(name), "%zu KiB", pages * 4);
	fflush(stdout);
	start = now_ns();
	child = start_child();
	sample("fork and munmap", "fork", name, (now_ns() - start) / 1e3, "us");
	/* The child keeps the pages, so this times the page tables and counts, and no freeing. */
	start = now_ns();
	MUST(munmap(area, length) == 0);
	sample("fork and munmap", "munmap", name, (now_ns() - start) / 1e3, "us");
	end_child(child);
}

static void aggregator(void)
{
	static const char *const schemes[] = { "paper", "compact", "per-page atomics" };
	char name[24];

	for (uint32_t pages = 4; pages <= COWCHECK_MAX_FOLIO_PAGES; pages *= 2)
		for (uint32_t scheme = 0; scheme < COUNT(schemes); scheme++) {
			struct cowcheck_benchmark run = { .scheme = scheme, .pages = pages, .rounds = length / PAGE };

			MUST(ioctl(device, COWCHECK_BENCHMARK, &run) == 0);
			snprintf(name, sizeof(name), "%u KiB", pages * 4);
			sample("accounting a map and an unmap", schemes[scheme], name,
			       (double)run.map_unmap_ns / run.rounds, "ns");
			sample("exclusivity test", schemes[scheme], name, (double)run.query_ns / run.rounds, "ns");
		}
}

int measure(const char *megabytes)
{
	open_area(megabytes);
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		write_faults(false);
		write_faults(true);
		for (size_t stride = 1; stride <= SPARSE; stride *= SPARSE) {
			workload("small", 1, false, stride);
			workload("huge", 512, false, stride);
			workload("precopied", 1, true, stride);
		}
		for (size_t pages = 1; pages <= 256; pages *= 4)
			fork_and_munmap(pages);
		fork_and_munmap(512);
		aggregator();
	}
	copies_after_exits();
	return 0;
}
