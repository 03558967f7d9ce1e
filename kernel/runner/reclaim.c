// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gets reclaim to take one folio: to swap it out, to drop it, or to evict it from the swap cache. */
#include "stage.h"

#include <sched.h>
#include <sys/swap.h>
#include <sys/sysinfo.h>

/* With none of the runner's own pages to go first, two passes take any page that can be taken. */
#define RECLAIM_PASSES (stage.is_review ? 3 : 24)

static int to_squeezer[2], from_squeezer[2];
static const char *in_use = SCRATCH_SWAP;

static char *cgroup_file(char path[static 96], const char *cgroup, const char *name)
{
	snprintf(path, 96, "%s/%s", cgroup, name);
	return path;
}

struct squeeze {
	char cgroup[64];
	long bytes;
};

/*
 * Before Linux 5.19 there is no memory.reclaim, but lowering the limit for a moment does the same. A
 * process outside the cgroup must do that, since one inside would be put to sleep for exceeding it.
 */
void start_squeezer(void)
{
	struct squeeze order;
	char path[96], limit[24];

	MUST(pipe(to_squeezer) == 0 && pipe(from_squeezer) == 0);
	if (fork_child())
		return;
	close(device);
	close(to_squeezer[1]);
	while (read(to_squeezer[0], &order, sizeof(order)) == sizeof(order)) {
		long left = read_number(cgroup_file(path, order.cgroup, "memory.current")) - order.bytes;
		bool done;

		snprintf(limit, sizeof(limit), "%ld", left < 0 ? 0 : left);
		done = write_file(cgroup_file(path, order.cgroup, "memory.high"), limit) && write_file(path, "max");
		MUST(write(from_squeezer[1], &done, 1) == 1);
	}
	_exit(0);
}

/* shrink_lruvec comes to an active page only while an inactive list has one too. A locked page stays there. */
static void lock_an_inactive_page(void)
{
	static char *spare;
	struct cowcheck_page fresh;

	if (!spare)
		spare = reserve(PAGE);
	MUST(mmap(spare, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == spare);
	drain_this_cpu();
	fresh = inspect(COWCHECK_BY_ADDRESS, (uintptr_t)spare);
	hold(&fresh, 1, true);
}

/* Each pass asks for more, since reclaim takes the runner's own idle pages first. */
static void reclaim(int pass)
{
	struct squeeze order = { .bytes = 32 * PAGE << pass / 4 };
	char path[96], amount[24];
	bool done;

	if (!own_cgroup())
		impossible("reclaiming a shared or unmapped page needs --configure and the cgroup memory controller");
	FOR_EACH_ACTOR(actor)
		if (stage.is_review && !pass)
			ask(actor, (struct order){ .verb = LOCK_OWN_PAGES });
	/* Reclaim ages the active list by statistics that it lets go stale, and reading them renews them. */
	read_number(cgroup_file(path, own_cgroup(), "memory.stat"));
	snprintf(amount, sizeof(amount), "%ld", order.bytes);
	if (write_file(cgroup_file(path, own_cgroup(), "memory.reclaim"), amount) || errno == EAGAIN)
		return;
	if (!pass)
		lock_an_inactive_page();
	strcpy(order.cgroup, own_cgroup());
	MUST(write(to_squeezer[1], &order, sizeof(order)) == sizeof(order) && read(from_squeezer[0], &done, 1) == 1);
	if (!done)
		impossible("cannot write %s, nor lower the cgroup's limit", path);
}

static void await_writeback(uint64_t frame)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (inspect(COWCHECK_BY_FRAME, frame).flags & COWCHECK_WRITEBACK) {
		if (now_ns() > deadline)
			die("hang: writing a page to swap did not finish");
		sched_yield();
	}
}

void evict(struct actor *actor, int page)
{
	struct cowcheck_page target = actor->pages[page], now = target;

	if (!(target.flags & COWCHECK_SWAPPED) || !target.frame)
		return;
	if (target.mapcount || target.refcount > target.pages) {
		note("the page stays in the swap cache: it is still in use");
		return;
	}
	lock_the_others(&target, 0);
	for (int pass = 0; pass < RECLAIM_PASSES && now.slot == target.slot; pass++) {
		reclaim(pass);
		await_writeback(target.frame);
		drain_this_cpu();
		now = inspect(COWCHECK_BY_FRAME, target.frame);
	}
	if (now.slot == target.slot)
		note("evict did not happen: reclaim passed the page over");
	drop_holds();
	observe();
}

/* Whether any entry of the scenario still maps a page of that folio, or of the pieces that it was split into. */
static bool is_mapped(const struct cowcheck_page *folio, uint32_t still)
{
	/* A page in a batch is on no list, and the module would not find it. */
	drain_this_cpu();
	FOR_EACH_ACTOR(actor)
		for (int page = 0; page < stage.nr_pages; page++) {
			uint64_t frame = actor->pages[page].frame;
			struct cowcheck_page now;

			if (frame - folio->folio >= folio->pages)
				continue;
			now = inspect(COWCHECK_BY_FRAME, frame);
			if (now.mapcount && now.flags & COWCHECK_ANON && (now.flags & still) == still)
				return true;
		}
	return false;
}

/* MADV_PAGEOUT takes only a folio that the caller alone maps, and splits one that is not a single batch. */
static bool can_page_out(const struct actor *actor, const struct cowcheck_page *target)
{
	uint32_t parting = ASKED_READ_ONLY | ASKED_TRACKING | COWCHECK_HINTING | COWCHECK_PRESENT | COWCHECK_CEDED;

	if (target->flags & COWCHECK_CEDED)
		return false;
	if (target->pages == 1)
		return target->mapcount == 1;
	if (target->flags & COWCHECK_HUGE_ENTRY)
		return target->refcount == 1;
	for (const struct cowcheck_page *each = actor->pages; each < actor->pages + stage.nr_pages; each++)
		if (each->folio != target->folio || (each->flags ^ target->flags) & parting)
			return false;
	/* Older kernels split any folio that small entries map, but they have no such memory. */
	return stage.memory == MULTI_SIZE_THP && target->refcount == target->pages && !(target->flags & COWCHECK_LAZYFREE);
}

/* The cgroup's reclaim goes on until a large folio is on disk. */
static void unmap_by_reclaim(struct actor *actor, int page)
{
	struct cowcheck_page target = actor->pages[page];

	if (can_page_out(actor, &target)) {
		ask(actor, (struct order){ .verb = PAGE_OUT, .page = page });
	} else {
		lock_the_others(&target, 0);
		for (int pass = 0; pass < RECLAIM_PASSES && is_mapped(&target, target.flags & COWCHECK_LAZYFREE); pass++)
			reclaim(pass);
	}
	await_writeback(target.frame);
	drop_holds();
	observe();
}

void choose_swap(const char *wanted)
{
	if (!strcmp(in_use, wanted))
		return;
	if (!may_configure || access(RAM_SWAP, F_OK))
		impossible("only the guest of a review has a RAM disk for swap");
	MUST(swapoff(in_use) == 0 && swapon(wanted, 0) == 0);
	in_use = wanted;
}

/* In Linux 6.12 each processor keeps free slots, which count as taken. Any swapoff has it give them back. */
void drain_swap_slots(void)
{
	const char *spare = strcmp(in_use, RAM_SWAP) ? RAM_SWAP : SCRATCH_SWAP;

	MUST(swapon(spare, 0) == 0 && swapoff(spare) == 0);
}

static void require_swap(void)
{
	struct sysinfo system;

	if (sysinfo(&system) || !system.freeswap)
		impossible("the machine has no free swap space");
}

/*
 * Reclaim takes a page from all its mappers at once. Those that this step does not name read it again,
 * which leaves them much as they were: a shared page comes back read-only, and stays in the swap cache.
 */
static void swap_out_small(struct actor *actor, int page)
{
	bool mapped[MAX_ACTORS][MAX_PAGES];

	FOR_EACH_ACTOR(other)
		for (int i = 0; i < stage.nr_pages; i++)
			mapped[other - stage.actors][i] = other->pages[i].flags & COWCHECK_PRESENT;
	/* With this reference, reclaim unmaps the page but leaves it in the swap cache. */
	hide_references(!hold(&actor->pages[page], 1, false));
	unmap_by_reclaim(actor, page);
	hide_references(0);
	FOR_EACH_ACTOR(other)
		for (int i = 0; i < stage.nr_pages; i++)
			if (mapped[other - stage.actors][i] && other->pages[i].flags & COWCHECK_SWAPPED &&
			    (other != actor || i != page)) {
				printf("reread %d %d\n", (int)(other - stage.actors), i);
				ask(other, (struct order){ .verb = FAULT_READ, .page = i });
			}
	observe();
}

/* A reference would keep a lazily freed page, and keep a large folio out of the swap cache. */
void page_out(struct actor *actor, int page, bool to_disk)
{
	struct cowcheck_page target = actor->pages[page], before[MAX_ACTORS][MAX_PAGES];

	FOR_EACH_ACTOR(other)
		memcpy(before[other - stage.actors], other->pages, sizeof(other->pages));
	if (!(target.flags & COWCHECK_LAZYFREE))
		require_swap();
	if (target.flags & COWCHECK_LAZYFREE || is_thp(&target))
		unmap_by_reclaim(actor, page);
	else
		swap_out_small(actor, page);
	if (actor->pages[page].flags & COWCHECK_PRESENT && !(actor->pages[page].flags & COWCHECK_ZERO))
		note("swapout did not happen: %s", obstacle(&target));
	FOR_EACH_ACTOR(other)
		for (int i = 0; i < stage.nr_pages && to_disk; i++)
			if (is_thp(&target) ? before[other - stage.actors][i].folio == target.folio
					    : other == actor && i == page)
				evict(other, i);
}

void swap_off(struct actor *actor)
{
	int error;

	if (!may_configure || access(SCRATCH_SWAP, F_OK))
		impossible("swapoff is played only in a guest, whose swap space is its own");
	if ((error = ask(actor, (struct order){ .verb = RESTART_SWAP }).error))
		impossible("swapoff failed: %s", strerror(error));
}
