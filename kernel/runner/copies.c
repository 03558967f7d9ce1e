// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The papers' experiments that count copies and faults. docs/reference/papers.md explains each. */
#include "area.h"

/* KSM and a write fault meet on a page only now and then. */
#define ROUNDS_WITH_KSM 20

enum { MPROTECT = 1, SWAP = 2, FORK = 4, KSM = 8 };

static uint64_t *frames;

static void note_frames(void)
{
	MUST(frames = realloc(frames, length / PAGE * sizeof(*frames)));
	drain_every_cpu();
	for (size_t page = 0; page < length / PAGE; page++)
		frames[page] = page_at(page * PAGE).frame;
}

static size_t pages_copied(void)
{
	size_t copied = 0;

	for (size_t page = 0; page < length / PAGE; page++)
		copied += page_at(page * PAGE).frame != frames[page];
	return copied;
}

/* No two pages are ever equal, so KSM scans them and merges none. */
static void store_distinct(uint64_t round)
{
	for (size_t offset = 0; offset < length; offset += PAGE)
		*(volatile uint64_t *)(area + offset) = round * length + offset + 1;
}

static void write_protect_by(int operations)
{
	if (operations & MPROTECT)
		MUST(!mprotect(area, length, PROT_READ) && !mprotect(area, length, PROT_READ | PROT_WRITE));
	if (operations & SWAP) {
		drain_every_cpu();
		MUST(madvise(area, length, MADV_PAGEOUT) == 0);
		for (size_t offset = 0; offset < length; offset += PAGE) {
			MUST(!(page_at(offset).flags & COWCHECK_PRESENT));
			(void)*(volatile char *)(area + offset);
			while (page_at(offset).flags & COWCHECK_WRITEBACK)
				usleep(1000);
		}
	}
	if (operations & FORK)
		end_child(start_child());
}

/* Copy-on-Pin's Figure 9. Nobody shares a page when it is written, so every copy is needless. */
static void needless_copies(const char *name, int operations)
{
	size_t rounds = operations & KSM ? ROUNDS_WITH_KSM : 1, copied = 0;

	MUST(fill(1));
	store_distinct(0);
	if (operations & KSM)
		MUST(!madvise(area, length, MADV_MERGEABLE) && configure(KSM_SETTINGS "run", "1"));
	for (size_t round = 1; round <= rounds; round++) {
		write_protect_by(operations);
		note_frames();
		store_distinct(round);
		copied += pages_copied();
	}
	configure(KSM_SETTINGS "run", "0");
	sample("needless copies", "copied", name, 1000.0 * copied / rounds / (length / PAGE), "in 1000 stores");
}

static void copies_after_exit(const char *name, size_t pages, bool by_pte)
{
	if (!available(pages))
		return;
	/* Changing the protection of part of a huge entry splits the entry and keeps the folio. */
	for (size_t offset = 0; offset < length && by_pte; offset += HUGE)
		MUST(!mprotect(area + offset, PAGE, PROT_READ) && !mprotect(area + offset, PAGE, PROT_READ | PROT_WRITE));
	end_child(start_child());
	note_frames();
	store_every(1);
	sample("copies after the child exits", "copied", name, 512.0 * pages_copied() / (length / PAGE), "of 512 pages");
}

void copies_after_exits(void)
{
	copies_after_exit("small", 1, false);
	copies_after_exit("huge entry", 512, false);
	copies_after_exit("huge folio by PTE", 512, true);
}

/* The child lives on, so every page that is written must be copied. */
static void writes_after_fork(const char *name, size_t stride)
{
	double stores = length / PAGE / stride;
	uint64_t start, elapsed;
	pid_t child;
	long taken;

	MUST(fill(1));
	child = start_child();
	note_frames();
	start = now_ns();
	taken = -faults();
	store_every(stride);
	taken += faults();
	elapsed = now_ns() - start;
	sample("faults after a fork", "faults", name, 1000 * taken / stores, "in 1000 stores");
	sample("copies after a fork", "copied", name, 1000 * pages_copied() / stores, "in 1000 stores");
	sample("time after a fork", "time", name, elapsed / stores, "ns per store");
	end_child(child);
}

int count_copies(const char *megabytes)
{
	open_area(megabytes);
	configure("/proc/sys/vm/page-cluster", "0");
	configure(KSM_SETTINGS "smart_scan", "0");
	configure(KSM_SETTINGS "sleep_millisecs", "0");
	needless_copies("mprotect", MPROTECT);
	needless_copies("swap", SWAP);
	needless_copies("mprotect+ksm", MPROTECT | KSM);
	needless_copies("fork", FORK);
	needless_copies("swap+fork", SWAP | FORK);
	needless_copies("fork+ksm", FORK | KSM);
	copies_after_exits();
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		writes_after_fork("every page", 1);
		writes_after_fork("1 page in 64", SPARSE);
	}
	return 0;
}
