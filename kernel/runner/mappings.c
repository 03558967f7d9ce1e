// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An actor's calls to mmap, mprotect, madvise, mremap and fork. */
#include "actor.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#define PRIVATE_ANON (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

struct mapping mappings[MAX_PAGES];

struct cowcheck_page look_at(int page)
{
	return inspect(COWCHECK_BY_ADDRESS, (uintptr_t)address_of(page));
}

static bool is_file(enum memory memory)
{
	return memory == FILE_PRIVATE || memory == FILE_SHARED;
}

static int map_range(char *start, size_t length, enum memory memory, off_t offset)
{
	bool file = is_file(memory);
	int flags = memory == FILE_SHARED ? MAP_SHARED | MAP_FIXED : file ? MAP_PRIVATE | MAP_FIXED : PRIVATE_ANON;

	if (mmap(start, length, READ_WRITE, memory == HUGETLB ? flags | MAP_HUGETLB : flags, file ? stage.file : -1,
		 file ? offset : 0) == MAP_FAILED)
		return -1;
	if (memory != HUGETLB)
		madvise(start, length, is_pmd_mapped(memory) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return 0;
}

static void populate(int page, enum memory memory)
{
	volatile uint64_t *word = (uint64_t *)address_of(page);

	/* The model's `map` asks no rule. */
	pause_rules(true);
	if (memory == ANON || memory == THP || memory == HUGETLB)
		*word = 0;
	else
		(void)*word;
	pause_rules(false);
	mappings[page] = (struct mapping){ .length = memory == HUGETLB ? HUGE : PAGE, .of_file = is_file(memory) };
}

/* One mapping for all the pages, as a program would have. */
int map_first_pages(void)
{
	size_t last = address_of(stage.nr_pages - 1) - stage.arena;
	size_t length = stage.is_huge ? HUGE : last + (stage.memory == HUGETLB ? HUGE : PAGE);

	if (map_range(stage.arena, length, stage.memory, 0))
		return -1;
	for (int page = 0; page < stage.nr_pages; page++)
		populate(page, stage.memory);
	/* This leaves the huge page as it is, but keeps khugepaged from putting it together again. */
	return is_pmd_mapped(stage.memory) ? madvise(stage.arena, length, MADV_NOHUGEPAGE) : 0;
}

int map_empty(int page)
{
	mappings[page] = (struct mapping){ .length = PAGE };
	return map_range(address_of(page), PAGE, ANON, 0);
}

int map_page(int page, enum memory memory)
{
	if (map_range(address_of(page), PAGE, memory, stage.offsets[page] * PAGE))
		return -1;
	populate(page, memory);
	return 0;
}

/* The same to the page as munmap(), and the address stays ours. */
int unmap_page(int page)
{
	size_t length = mappings[page].length;

	mappings[page] = (struct mapping){ 0 };
	return mmap(address_of(page), length, PROT_NONE, PRIVATE_ANON, -1, 0) == MAP_FAILED ? -1 : 0;
}

int unmap_all(void)
{
	memset(mappings, 0, sizeof(mappings));
	return mmap(stage.arena, MAX_PAGES * HUGE, PROT_NONE, PRIVATE_ANON, -1, 0) == MAP_FAILED ? -1 : 0;
}

int protect(int page, bool read_only)
{
	mappings[page].read_only = read_only;
	return mprotect(address_of(page), mappings[page].length, read_only ? PROT_READ : READ_WRITE);
}

int advise(int page, int advice)
{
	if (madvise(address_of(page), mappings[page].length, advice))
		return -1;
	if (advice == MADV_DONTFORK || advice == MADV_DOFORK)
		mappings[page].dontfork = advice == MADV_DONTFORK;
	mappings[page].wipeonfork |= advice == MADV_WIPEONFORK;
	return 0;
}

int remap(int page, int to)
{
	size_t length = mappings[page].length;

	if (mremap(address_of(page), length, length, MREMAP_MAYMOVE | MREMAP_FIXED, address_of(to)) == MAP_FAILED)
		return -1;
	mappings[to] = mappings[page];
	mappings[to].tracked = false;
	return unmap_page(page);
}

/* Makes the call on each run of addresses at which the page's folio is present. */
static int on_folio(int page, int (*call)(void *, size_t, int), int argument)
{
	struct cowcheck_page own = look_at(page);
	bool inside[HUGE / PAGE + 1] = { false };
	size_t rest = 0, start = 0;

	if (!is_thp(&own))
		return call(address_of(page), mappings[page].length, argument);
	/* The pages that the scenario does not name have all fared alike. */
	while (rest < (size_t)stage.nr_pages && stage.offsets[rest] == rest)
		rest++;
	memset(inside, inspect(COWCHECK_BY_ADDRESS, (uintptr_t)stage.arena + rest * PAGE).folio == own.folio,
	       HUGE / PAGE);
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
		if (mappings[i].length && (i == page || (is_thp(&own) && look_at(i).folio == own.folio)))
			mappings[i].read_only = read_only;
}

int protect_whole(int page)
{
	record_permission(page, false);
	return on_folio(page, mprotect, PROT_READ) || on_folio(page, mprotect, READ_WRITE);
}

static int mprotect_each(void *start, size_t length, int access)
{
	size_t step = stage.memory == HUGETLB ? HUGE : PAGE;

	for (size_t done = 0; done < length; done += step)
		if (mprotect((char *)start + done, step, access))
			return -1;
	return 0;
}

int forbid_whole(int page)
{
	record_permission(page, true);
	return on_folio(page, mprotect_each, PROT_READ);
}

int advise_whole(int page, int advice)
{
	return on_folio(page, madvise, advice);
}

/* A collapse gives up each time that it has to read a page from disk, so it is tried until none is left. */
int collapse(void)
{
	long read_in = -1;
	int failed, error;

	if (!stage.is_huge || madvise(stage.arena, HUGE, MADV_HUGEPAGE))
		return errno = EINVAL;
	while ((failed = madvise(stage.arena, HUGE, MADV_COLLAPSE)) && (error = errno) == EAGAIN &&
	       read_in != pages_swapped_in())
		read_in = pages_swapped_in();
	madvise(stage.arena, HUGE, MADV_NOHUGEPAGE);
	/* It passes over mappings that are too small, and calls that a success. */
	if (!failed && !(look_at(0).flags & COWCHECK_HUGE_ENTRY))
		return errno = EINVAL;
	return failed && error == EINVAL ? errno = EINVAL : 0;
}

/*
 * CLONE_PARENT lets the director wait for every actor. To memory, this is a plain fork. It leaves out the
 * entries that a read fault can restore, so the child reads those, which changes nothing else.
 */
pid_t fork_mappings(void)
{
	bool was_present[MAX_PAGES];
	pid_t child;

	for (int page = 0; page < stage.nr_pages; page++)
		was_present[page] = mappings[page].length && look_at(page).flags & COWCHECK_PRESENT;
	if ((child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0)))
		return child;
	for (int page = 0; page < stage.nr_pages; page++) {
		mappings[page].tracked = false;
		if (mappings[page].dontfork)
			unmap_page(page);
		else if (was_present[page] && !mappings[page].wipeonfork && !look_at(page).frame)
			(void)*(volatile char *)address_of(page);
	}
	return 0;
}
