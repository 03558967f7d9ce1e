// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gets the kernel to swap, migrate, merge or split one page, and checks that it did. */
#include "stage.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>

/* Before Linux 5.13 only every huge page can be split. That waits for each lock, and a holder would stop it. */
static bool split_everything(void)
{
	return may_configure && (holds_a_lock() || write_file("/sys/kernel/debug/split_huge_pages", "1"));
}

static void split_into_fours(const struct actor *actor, int page)
{
	char request[80];

	snprintf(request, sizeof(request), "%d,%p,%p,2", actor->pid, address_of(page), address_of(page) + PAGE);
	if (!write_file("/sys/kernel/debug/split_huge_pages", request))
		impossible("splitting into larger folios needs debugfs: %m");
}

static void split(struct actor *actor, int page)
{
	if (!is_thp(&actor->pages[page]) || !(actor->pages[page].flags & COWCHECK_PRESENT))
		return;
	if (split_folio(actor->pid, address_of(page)) && !(errno == EINVAL && split_everything()))
		impossible("splitting a huge page needs debugfs: %m");
	drain_every_cpu();
	observe();
}

/* Splits the page off unless its folio may stay whole, and says why not if it is no fit page after that. */
static bool isolate(struct actor *actor, int page, const char *what, uint32_t unfit, bool whole)
{
	const struct cowcheck_page *state = &actor->pages[page];

	if (!whole)
		split(actor, page);
	if (!(state->flags & COWCHECK_PRESENT))
		note("%s did not happen: the page is %s", what,
		     state->flags & COWCHECK_SWAPPED ? "swapped out" : state->flags & COWCHECK_ON_DEVICE ? "on a device" : "absent");
	else if (!(state->flags & COWCHECK_ANON))
		note("%s did not happen: the page is not anonymous", what);
	else if (state->flags & unfit & COWCHECK_CEDED)
		note("%s did not happen: the entry is exclusive to a device", what);
	else if (state->flags & unfit)
		note("%s did not happen: it is a %s page", what, state->flags & COWCHECK_KSM ? "KSM" : "hugetlb");
	else if (is_thp(state) && !whole)
		note("%s did not happen: its huge page could not be split", what);
	else
		return true;
	return false;
}

/*
 * KSM makes a KSM page only out of two, and keeps the one that it scans last. So the director offers a
 * twin, from a mapping that registered before any actor's. A second twin makes the first KSM's own.
 * Each pass of ksmd is one whole scan.
 */
static uint64_t (*twin)[LAST_WORD + 1];

/* It is made so at the first call. */
static bool is_ksm_eager(void)
{
	static bool is_eager;

	if (is_eager)
		return true;
	configure(KSM_SETTINGS "smart_scan", "0");
	configure(KSM_SETTINGS "advisor_mode", "none");
	return is_eager = configure(KSM_SETTINGS "sleep_millisecs", "20") && configure(KSM_SETTINGS "pages_to_scan", "1000000");
}

/* A new time of sleep wakes ksmd for one scan. With no sleep at all, it would keep the processor until a tick. */
static bool scan_until(long scans)
{
	static unsigned int turn;
	uint64_t deadline = now_ns() + PATIENCE_NS;
	char sleep[16];

	while (read_number(KSM_SETTINGS "full_scans") < scans) {
		snprintf(sleep, sizeof(sleep), "%u", 20 + ++turn % 20);
		if (!configure(KSM_SETTINGS "sleep_millisecs", sleep) || sched_yield() || now_ns() > deadline)
			return false;
	}
	return true;
}

/* One scan notes the checksums, the next merges, and a third finds a KSM page's other mappers. */
static void scan_for_duplicates(bool zero_pages)
{
	long scans = read_number(KSM_SETTINGS "full_scans");
	bool scanned;

	if (!is_ksm_eager() || !configure(KSM_SETTINGS "use_zero_pages", zero_pages ? "1" : "0") ||
	    !configure(KSM_SETTINGS "run", "1"))
		impossible("merging needs KSM, and --configure to run it");
	scanned = scan_until(scans + 3);
	if (!configure(KSM_SETTINGS "run", "0"))
		impossible("merging needs --configure, to stop KSM between steps");
	if (!scanned)
		impossible("KSM did not finish its scans in time");
}

/* Unlike a load, this takes no hinting fault. */
static void peek(struct actor *actor, int page, void *contents)
{
	char path[32];
	int memory;

	snprintf(path, sizeof(path), "/proc/%d/mem", actor->pid);
	MUST((memory = open(path, O_RDONLY)) >= 0);
	MUST(pread(memory, contents, PAGE, (uintptr_t)address_of(page)) == PAGE);
	close(memory);
}

/* Where the value is in one word, the second differs in just that, and KSM must tell them apart. */
static void offer_twins(const uint64_t *contents)
{
	bool is_decoy = has_variant("sparse") && !has_variant("replaced");

	for (int i = 0; i <= (is_decoy || has_variant("replaced")); i++) {
		twin[i][0] = contents[0] << (i && is_decoy);
		twin[i][LAST_WORD] = contents[LAST_WORD] << (i && is_decoy);
	}
}

/* A KSM page of an earlier scenario can linger in the swap cache. Only in a guest are all KSM pages ours to undo. */
static void forget_earlier_merges(void)
{
	if (!stage.has_merged && access(SCRATCH_SWAP, F_OK) == 0 && configure(KSM_SETTINGS "run", "2"))
		MUST(configure(KSM_SETTINGS "run", "0"));
	stage.has_merged = true;
}

static void merge(struct actor *actor, int page, enum verb verb)
{
	struct cowcheck_page before = actor->pages[page], *after = &actor->pages[page];
	uint64_t contents[LAST_WORD + 1];

	peek(actor, page, contents);
	if (ask(actor, (struct order){ .verb = MERGEABLE, .page = page }).error)
		impossible("this kernel has no KSM");
	forget_earlier_merges();
	offer_twins(contents);
	drain_this_cpu();
	lock_the_others(&before, COWCHECK_KSM);
	scan_for_duplicates(verb == MERGE_ZERO || has_variant("zero_pages"));
	madvise(twin, 2 * PAGE, MADV_DONTNEED);
	drop_holds();
	observe();
	if (!(after->flags & (COWCHECK_KSM | COWCHECK_ZERO)))
		note("merge did not happen: %s", obstacle(&before));
	else if (verb == MERGE_ALONE && after->frame != before.frame)
		impossible("KSM does not make a second page with the contents of one that it has");
}

static bool is_file_held(void)
{
	for (const struct reference *each = stage.references; each < stage.references + stage.nr_references; each++)
		if (each->held && !(each->page.flags & (COWCHECK_ANON | COWCHECK_ZERO | COWCHECK_MIRROR)))
			return true;
	return false;
}

/* It wakes for the first process that asks for it in a mapping with a page, and then sleeps for as long as it is told. */
static void put_khugepaged_to_sleep(void)
{
	char *range = reserve(HUGE);

	configure(THP_SETTINGS "khugepaged/scan_sleep_millisecs", KHUGEPAGED_SLEEP);
	MUST(mprotect(range, HUGE, PROT_READ | PROT_WRITE) == 0);
	*range = 1;
	madvise(range, HUGE, MADV_HUGEPAGE);
	MUST(munmap(range, HUGE) == 0);
}

void prepare_kernel_steps(void)
{
	start_squeezer();
	stage.gate = ioctl(device, COWCHECK_NEW_GATE);
	twin = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(twin != MAP_FAILED && madvise(twin, 2 * PAGE, MADV_DONTFORK) == 0);
	madvise(twin, 2 * PAGE, MADV_MERGEABLE);
	/* Reading ahead would bring back pages that the scenario has evicted. */
	configure("/proc/sys/vm/page-cluster", "0");
	configure("/proc/sys/kernel/numa_balancing", "0");
	/* The multi-generational LRU looks at other entries than the one that reclaim is aimed at. */
	configure("/sys/kernel/mm/lru_gen/enabled", "0x0000");
	/* A hinting fault leaves the page on its node under any policy that was asked for. */
	syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
	/* A fault fills only its own entry. */
	configure("/sys/kernel/debug/fault_around_bytes", "4096");
	put_khugepaged_to_sleep();
	own_cgroup();
}

void kernel_step(struct actor *actor, struct order order)
{
	const struct cowcheck_page *state = &actor->pages[order.page];
	bool whole = order.verb == SWAPOUT_WHOLE || order.verb == SWAPOUT_WHOLE_CACHED ||
		     order.verb == MIGRATE_WHOLE || order.verb == MIGRATE_WHOLE_START;
	bool to_disk = order.verb == SWAPOUT || order.verb == SWAPOUT_WHOLE;
	bool is_of_file = (state->flags & (COWCHECK_PRESENT | COWCHECK_ANON | COWCHECK_ZERO)) == COWCHECK_PRESENT;

	if (is_of_file && has_variant("file_pages") && to_disk) {
		ask(actor, (struct order){ .verb = PAGE_OUT, .page = order.page });
		return;
	}
	if (is_of_file && has_variant("file_pages") && (order.verb == MIGRATE || order.verb == MIGRATE_WHOLE)) {
		migrate(actor, order.page);
		return;
	}
	/* The swap cache takes no such split. */
	if (order.verb == SPLIT && has_variant("gradual") && !(state->flags & COWCHECK_SWAPCACHE)) {
		split_into_fours(actor, order.page);
		return;
	}
	switch (order.verb) {
	case SWAPOUT:
	case SWAPOUT_CACHED:
	case SWAPOUT_WHOLE:
	case SWAPOUT_WHOLE_CACHED:
		if (state->flags & COWCHECK_SWAPPED && to_disk) {
			drop_holds();
			observe();
			evict(actor, order.page);
		} else if (isolate(actor, order.page, "swapout", COWCHECK_HUGETLB, whole)) {
			page_out(actor, order.page, to_disk);
		}
		break;
	case RECLAIM:
		if (state->flags & COWCHECK_LAZYFREE && !(state->flags & COWCHECK_ON_DEVICE))
			page_out(actor, order.page, false);
		else
			note("reclaim did not happen: the page is not lazily freed");
		break;
	case SWAPOFF:
	case SWAPOFF_ENTRY:
		swap_off(actor);
		break;
	case EVICT:
		if (!(state->flags & COWCHECK_SWAPPED))
			note("evict did not happen: the page is not swapped out");
		evict(actor, order.page);
		break;
	case UNCACHE:
		if (state->flags & COWCHECK_PRESENT && state->flags & COWCHECK_SWAPCACHE)
			impossible("nothing makes Linux drop just one mapped page from the swap cache");
		note("uncache did not happen: no page of the swap cache is mapped here");
		break;
	case MIGRATE:
	case MIGRATE_START:
	case MIGRATE_WHOLE:
	case MIGRATE_WHOLE_START:
		if (isolate(actor, order.page, "migrate", COWCHECK_CEDED, whole))
			(order.value ? start_migration : migrate)(actor, order.page);
		break;
	case MIGRATE_FINISH:
		/* make_way_for() has ended any that was paused. */
		break;
	case MERGE:
	case MERGE_ALONE:
	case MERGE_ZERO:
		if (isolate(actor, order.page, "merge", COWCHECK_HUGETLB | COWCHECK_KSM | COWCHECK_CEDED, false))
			merge(actor, order.page, order.verb);
		break;
	case TRUNCATE:
		if (is_file_held())
			note("truncate did not happen: a reference holds a page of the file");
		else if (ask(actor, order).error)
			impossible("cannot truncate the file");
		break;
	case SPLIT:
		if (!is_thp(state))
			note("split did not happen: the page is not part of a transparent huge page");
		split(actor, order.page);
		if (is_thp(state))
			note("split did not happen: the huge page has other references");
		break;
	default:
		die("no kernel step has the number %d", order.verb);
	}
}
