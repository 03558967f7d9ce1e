// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the director and the actors both know of the scenario, and how a step says that it failed. */
#include "stage.h"

#include <stdarg.h>

struct stage stage;
jmp_buf abandon;

bool uses_hugetlb(void)
{
	return stage.memory == HUGETLB || stage.file_kind == HUGETLB_FILE;
}

char *address_of(int page)
{
	return stage.arena + (uses_hugetlb() ? page * HUGE : stage.offsets[page] * PAGE);
}

/* Hugetlb pages lie further apart than any other file has room for. */
size_t file_page(int page)
{
	if (stage.file_kind == HUGETLB_FILE)
		return page * BLOCK;
	return stage.memory == HUGETLB ? (size_t)page : stage.offsets[page];
}

/* If there are two, they have their pages at the same places. */
int nr_blocks(void)
{
	return stage.offsets[stage.nr_pages - 1] / BLOCK + 1;
}

bool has_variant(const char *name)
{
	return strstr(stage.variants, name);
}

const char *swap_device(void)
{
	return has_variant("synchronous") ? RAM_SWAP : SCRATCH_SWAP;
}

bool is_device(int actor)
{
	return actor == stage.nr_actors - 1;
}

bool is_pmd_mapped(enum memory memory)
{
	return memory == THP || memory == HUGE_ZERO;
}

bool starts_large(enum memory memory)
{
	return is_pmd_mapped(memory) || memory == MULTI_SIZE_THP;
}

bool is_thp(const struct cowcheck_page *page)
{
	return page->pages > 1 && (page->flags & (COWCHECK_ANON | COWCHECK_HUGETLB)) == COWCHECK_ANON;
}

const char *obstacle(const struct cowcheck_page *page)
{
	if (page->flags & COWCHECK_MAYBE_PINNED)
		return "the page is pinned, or looks it";
	if (page->flags & COWCHECK_LAZYFREE && page->flags & (COWCHECK_DIRTY | COWCHECK_PAGE_DIRTY))
		return "the page was written after MADV_FREE";
	if (page->pages == 1 && page->refcount > page->mapcount + !!(page->flags & COWCHECK_SWAPCACHE))
		return "the page has other references";
	return "the kernel passed it over";
}

static void say(const char *kind, const char *format, va_list arguments)
{
	printf("%s ", kind);
	vprintf(format, arguments);
	putchar('\n');
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("note", format, arguments);
	va_end(arguments);
}

void impossible(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("impossible", format, arguments);
	va_end(arguments);
	longjmp(abandon, 1);
}
