// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starts, orders, watches and ends the actors. */
#include "stage.h"

#include <poll.h>
#include <signal.h>

#define HANG_SECONDS 30

static long faults(void)
{
	return event_count("pgfault ");
}

static long failed_splits(void)
{
	return read_number(THP_SETTINGS "hugepages-16kB/stats/split_failed") +
	       read_number(THP_SETTINGS "hugepages-64kB/stats/split_failed") +
	       read_number(THP_SETTINGS "hugepages-2048kB/stats/split_failed");
}

/* What a step may repeat for ever, each with far more times than any step needs. */
static const struct repetition {
	long (*count)(void), endless;
	const char *what;
} repetitions[] = {
	{ faults, 10000, "takes one fault after another" },
	{ failed_splits, 1000, "tries to split a folio again and again" },
};

/* Holds have an open file of their own, so that they can be dropped while an actor sleeps in the module. */
static int holder = -1;
static uint64_t locked[MAX_ACTORS * MAX_PAGES + MAX_REFERENCES + 1];
static size_t nr_locked;

/* A swap entry does not lead to its cached page, so the frames seen in the swap cache are remembered. */
static struct cached {
	uint64_t slot, frame;
} cache[MAX_STEPS];
static size_t nr_cached;

void open_stage(void)
{
	if (holder < 0) {
		holder = open_device();
		stage.arena = reserve(MAX_PAGES * HUGE);
		aim_rules(stage.arena, MAX_PAGES * HUGE);
	}
	/* To close a file of the test device takes longer than a scenario, so a review leaves that to its guest's end. */
	stage.keeper = stage.is_review ? device : open_device();
	MUST(pipe(stage.replies) == 0);
	stage.file = -1;
	for (int actor = 0; actor < stage.nr_actors; actor++)
		MUST(pipe(stage.actors[actor].orders) == 0);
	nr_cached = 0;
	stage.has_merged = false;
}

void close_stage(void)
{
	drop_holds();
	finish_migration();
	FOR_EACH_ACTOR(actor)
		kill(actor->pid, SIGKILL);
	FOR_EACH_ACTOR(actor)
		waitpid(actor->pid, NULL, 0);
	for (int i = 0; i < stage.nr_references; i++)
		if (stage.references[i].held)
			ioctl(device, COWCHECK_RELEASE, &stage.references[i].handle);
	for (int i = 0; i < stage.nr_actors; i++) {
		close(stage.actors[i].orders[0]);
		close(stage.actors[i].orders[1]);
	}
	close(stage.replies[0]);
	close(stage.replies[1]);
	close(stage.file);
	if (stage.keeper != device)
		close(stage.keeper);
	memset(stage.actors, 0, stage.nr_actors * sizeof(*stage.actors));
	memset(stage.references, 0, sizeof(stage.references));
}

void spawn(int actor)
{
	if (!(stage.actors[actor].pid = fork_child()))
		act(actor);
}

/* Returns 0 or an error number. */
int hold(const struct cowcheck_page *page, uint32_t count, bool lock)
{
	for (size_t i = 0; i < nr_locked && lock; i++)
		lock = locked[i] != page->folio;
	if (ioctl(holder, COWCHECK_HOLD, &(struct cowcheck_hold){ page->frame, count, lock }))
		return errno;
	if (lock)
		locked[nr_locked++] = page->folio;
	return 0;
}

bool holds_a_lock(void)
{
	return nr_locked;
}

void drop_holds(void)
{
	MUST(ioctl(holder, COWCHECK_DROP_HOLDS) == 0);
	nr_locked = 0;
}

/* Reclaim and KSM pass over a page that they cannot lock, so locking the others aims them at one. */
static void lock_unless(const struct cowcheck_page *page, const struct cowcheck_page *target, uint32_t spared)
{
	int error = 0;

	if (page->frame && page->folio != target->folio && !(page->flags & (spared | COWCHECK_ZERO | COWCHECK_MIRROR)))
		error = hold(page, 1, true);
	/* A page that is on no LRU list is out of reach anyway. */
	if (error && error != ENOENT)
		impossible("cannot keep the kernel off the other pages: %s", strerror(error));
}

void lock_the_others(const struct cowcheck_page *target, uint32_t spared)
{
	FOR_EACH_ACTOR(actor)
		for (int page = 0; page < stage.nr_pages; page++)
			lock_unless(&actor->pages[page], target, spared);
	for (int i = 0; i < stage.nr_references; i++)
		lock_unless(&stage.references[i].page, target, spared);
}

/* Contention ends: a path that waits for the page lock, where others give up, gets it in the end. */
static void yield_to_waiters(void)
{
	for (size_t i = 0; i < nr_locked; i++)
		if (inspect(COWCHECK_BY_FRAME, locked[i]).flags & COWCHECK_WAITERS) {
			puts("waited");
			note("the kernel waited for the page lock, so the other holders let go");
			drop_holds();
		}
}

/* If the actor can be killed, the guest goes on. A kernel may have such a bug in many scenarios. */
static __attribute__((noreturn)) void give_up_on(struct actor *actor, const char *what)
{
	kill(actor->pid, SIGKILL);
	for (int try = 0; try < 200; try++, usleep(5000))
		if (waitpid(actor->pid, NULL, WNOHANG) > 0) {
			actor->pid = 0;
			impossible("a step hangs: it %s, without end", what);
		}
	die("hang: a step %s, without end", what);
}

/* The counts are of the whole machine, so only that of a review can go by them. */
static void stop_repetitions(struct actor *actor, long limits[static COUNT(repetitions)])
{
	for (size_t i = 0; i < COUNT(repetitions) && stage.is_review; i++) {
		long count = repetitions[i].count();

		limits[i] = limits[i] ?: count + repetitions[i].endless;
		if (count > limits[i])
			give_up_on(actor, repetitions[i].what);
	}
}

struct reply ask(struct actor *actor, struct order order)
{
	struct pollfd replies = { .fd = stage.replies[0], .events = POLLIN };
	uint64_t deadline = now_ns() + HANG_SECONDS * 1000000000ULL;
	struct reply reply = { 0 };
	long limits[COUNT(repetitions)] = { 0 };
	int status;

	MUST(write(actor->orders[1], &order, sizeof(order)) == sizeof(order));
	if (order.verb == EXIT) {
		MUST(waitpid(actor->pid, NULL, 0) > 0);
		actor->pid = 0;
		return reply;
	}
	while (poll(&replies, 1, watch_migration() || nr_locked ? 1 : 200) != 1) {
		yield_to_waiters();
		if (waitpid(actor->pid, &status, WNOHANG) > 0) {
			actor->pid = 0;
			impossible("the process died: %s", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
		}
		stop_repetitions(actor, limits);
		if (now_ns() > deadline)
			die("hang: a step had not finished after %d seconds", HANG_SECONDS);
	}
	MUST(read(replies.fd, &reply, sizeof(reply)) == sizeof(reply));
	if (reply.is_stale)
		puts("stale");
	memcpy(actor->asked, reply.asked, sizeof(reply.asked));
	return reply;
}

static void remember_cached(const struct cowcheck_page *page)
{
	size_t i = 0;

	if (!(page->flags & COWCHECK_SWAPCACHE))
		return;
	while (i < nr_cached && cache[i].slot != page->slot)
		i++;
	if (i == COUNT(cache))
		return;
	cache[i] = (struct cached){ page->slot, page->frame };
	nr_cached += i == nr_cached;
}

/* A page that is being migrated is on no LRU list, and can be seen only through a migration entry or a reference. */
static struct cowcheck_page migrating_with(uint64_t slot)
{
	uint32_t of_page = COWCHECK_ANON | COWCHECK_KSM | COWCHECK_MAYBE_PINNED | COWCHECK_SWAPCACHE | COWCHECK_PAGE_DIRTY;
	struct cowcheck_page found = { 0 };

	FOR_EACH_ACTOR(actor)
		for (int page = 0; page < stage.nr_pages; page++)
			if (actor->pages[page].flags & COWCHECK_MIGRATING && actor->pages[page].slot == slot)
				found = actor->pages[page];
	for (int i = 0; i < stage.nr_references; i++)
		if (stage.references[i].page.slot == slot)
			found = stage.references[i].page;
	found.flags &= of_page;
	return found;
}

/* Adds the cached page, if there is one, to a swap entry. The exclusive bit stays the entry's. */
static void find_cached(struct cowcheck_page *entry, uint64_t last_frame)
{
	struct cowcheck_page page = inspect(COWCHECK_BY_FRAME, last_frame);

	for (size_t i = 0; i < nr_cached && page.slot != entry->slot; i++)
		if (cache[i].slot == entry->slot)
			page = inspect(COWCHECK_BY_FRAME, cache[i].frame);
	if (page.slot != entry->slot)
		page = migrating_with(entry->slot);
	if (page.slot != entry->slot)
		return;
	page.flags = (page.flags & ~COWCHECK_EXCLUSIVE) | entry->flags;
	*entry = page;
}

static struct cowcheck_page mapped_by(const struct actor *actor, int page)
{
	struct cowcheck_inspect_other request = { .pid = actor->pid, .address = (uintptr_t)address_of(page) };

	if (!actor->pid || !actor->asked[page])
		return request.page;
	if (ioctl(device, COWCHECK_INSPECT_OTHER, &request))
		impossible("a mapping is gone, or leads to no page: %s", strerror(errno));
	request.page.flags |= actor->asked[page];
	if (request.page.flags & WATCHED)
		request.page.flags &= ~(WATCHED | COWCHECK_UFFD_WP | COWCHECK_HINTING);
	return request.page;
}

/* Brings what the stage knows of every mapping and reference up to date. */
void observe(void)
{
	static uint64_t last_frames[MAX_ACTORS][MAX_PAGES];

	drain_this_cpu();
	for (int i = 0; i < stage.nr_actors - 1; i++) {
		struct actor *actor = &stage.actors[i];

		for (int page = 0; page < stage.nr_pages; page++) {
			last_frames[i][page] = actor->pages[page].frame;
			actor->pages[page] = mapped_by(actor, page);
			remember_cached(&actor->pages[page]);
		}
	}
	for (int i = 0; i < stage.nr_references; i++) {
		struct reference *reference = &stage.references[i];

		reference->page = reference->held ? inspect(COWCHECK_BY_HANDLE, reference->handle)
						  : (struct cowcheck_page){ 0 };
	}
	FOR_EACH_ACTOR(actor)
		for (int page = 0; page < stage.nr_pages; page++)
			if (actor->pages[page].flags & COWCHECK_SWAPPED) {
				find_cached(&actor->pages[page], last_frames[actor - stage.actors][page]);
				remember_cached(&actor->pages[page]);
			}
}
