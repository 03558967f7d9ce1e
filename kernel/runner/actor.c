// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One process of a scenario: it waits for an order, carries it out and replies. */
#include "stage.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/swap.h>

#define PAGES stage.nr_pages
#define FILE_PAGE(page) file_page(page)
#define SCRATCH_FILE stage.file
#define TEST_DEVICE_FILE test_device_file()
#define STORE_STRIDE LAST_WORD
#define VACATE vacate
static int vacate(int page, size_t length);
#include "steps.h"
#include "barriers.h"
#include "watch.h"
#include "handlers.h"
#include "tails.h"
#include "calls.h"
#include "device_steps.h"
#include "folio_steps.h"
#include "own_calls.h"

static int self;
/* Whether userfaultfd has told of a store during this order. */
static bool noticed;

/* What MREMAP_DONTUNMAP has left stays until the next order. To unmap it tells the mirrors, even if mremap has not. */
static struct {
	int page;
	size_t length;
} vacated;

static int vacate(int page, size_t length)
{
	if (!has_variant("dontunmap"))
		return unmap(page, length);
	FOR_EACH_MAPPING(mapping, page, length)
		*mapping = (struct mapping){ 0 };
	vacated.page = page;
	vacated.length = length;
	return 0;
}

static int map_hugetlb_file(size_t length)
{
	int file = memfd_create("cowcheck", MFD_HUGETLB);

	return fallocate(file, 0, 0, length) || map(0, length, MAP_PRIVATE | MAP_HUGETLB, file) || close(file);
}

/* Processes share a table of huge entries that one mapping covers. To map it makes the file longer. */
static int map_whole_table(void)
{
	return map(0, BLOCK * HUGE, MAP_SHARED | MAP_HUGETLB | MAP_NORESERVE, stage.file) || ftruncate(stage.file, PAGES * HUGE);
}

static int map_file(int page, size_t length, int flags)
{
	if (stage.file_kind != HUGETLB_FILE)
		return map(page, length, flags, stage.file);
	if (length > PAGE && flags == MAP_SHARED && has_variant("hugetlb_file_pages_table"))
		return map_whole_table();
	return map(page, (length + HUGE - 1) / HUGE * HUGE, flags | MAP_HUGETLB, stage.file);
}

static int map_memory(int page, size_t length, enum memory memory)
{
	if (memory == FILE_PRIVATE || memory == FILE_SHARED)
		return map_file(page, length, memory == FILE_SHARED ? MAP_SHARED : MAP_PRIVATE);
	if (memory == DROPPABLE)
		return map(page, length, DROPPABLE_ANON, -1);
	if (memory == HUGETLB && has_variant("huge_files"))
		return map_hugetlb_file(length);
	return map(page, length, memory == HUGETLB ? PRIVATE_ANON | MAP_HUGETLB : PRIVATE_ANON, -1);
}

static bool is_huge_file(enum memory memory)
{
	return (memory == FILE_PRIVATE || memory == FILE_SHARED) && has_variant("huge_files");
}

/* One mapping for all the pages in the range, as a program would have. */
static int map_and_touch(int page, size_t length, enum memory memory)
{
	bool is_large = starts_large(memory) || (is_huge_file(memory) && length == HUGE);

	if (map_memory(page, length, memory))
		return -1;
	if (is_large)
		madvise(address_of(page), length, MADV_HUGEPAGE);
	/* The model's `map` asks no rule. */
	pause_rules(true);
	FOR_EACH_MAPPING(mapping, page, length)
		if (memory == ANON || memory == DROPPABLE || memory == THP || memory == MULTI_SIZE_THP || memory == HUGETLB)
			filled(address_of(mapping - mappings), 0);
		else
			load(mapping - mappings);
	if (memory == HUGETLB && has_variant("ballasted"))
		FOR_EACH_MAPPING(mapping, page, length)
			load_ballast(mapping - mappings);
	pause_rules(false);
	/* This leaves the huge page as it is, but keeps khugepaged from putting it together again. */
	return is_large ? advise_on_size(address_of(page), length) : 0;
}

static int map_first_pages(void)
{
	size_t last = address_of(stage.nr_pages / nr_blocks() - 1) - stage.arena;
	bool fills_block = stage.is_huge || is_huge_file(stage.memory) || has_variant("spacious");
	size_t length = stage.memory == MULTI_SIZE_THP ? MTHP : uses_hugetlb() ? last + HUGE : fills_block ? HUGE : last + PAGE;

	if (has_variant("untouched") && !starts_large(stage.memory))
		return map_memory(0, length, stage.memory);
	return map_and_touch(0, length, stage.memory);
}

/* A signal that is neither a refusal nor a notice ends the actor. */
static int store(int page, uint64_t value)
{
	int got = store_with_notice(page, value, &noticed);

	if (got == SIGBUS)
		raise(got);
	return got ? (errno = EFAULT) : 0;
}

/* A write fault on a writable entry would dirty it, and a store takes none there. */
static int touch(int page)
{
	uint32_t closed = COWCHECK_HINTING | COWCHECK_MIGRATING | COWCHECK_ON_DEVICE | COWCHECK_CEDED;

	if (look_at(page).flags & closed && !mappings[page].read_only)
		load(page);
	if (look_at(page).flags & COWCHECK_WRITABLE)
		return 0;
	if (unshare_pages(address_of(page), PAGE, false) == 0)
		return 0;
	/* The module takes faults only in private mappings. In a shared one, storing the same value does. */
	if (errno != EINVAL)
		return -1;
	if (mappings[page].read_only)
		return errno = EFAULT;
	return store(page, load(page));
}

/* The module takes faults only in private mappings. In a shared one, a read-only pin takes those of a load. */
static int unshare_page(int page)
{
	if (unshare_pages(address_of(page), PAGE, true) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	load(page);
	return 0;
}

static int take(void *address, uint32_t flags, struct reply *reply)
{
	uint32_t ranged = has_variant("ranged") ? COWCHECK_TAKE_RANGED : 0;
	struct cowcheck_take request = { .address = (uintptr_t)address, .flags = flags | ranged };
	int failed = ioctl(device, COWCHECK_TAKE, &request);

	reply->value = request.handle;
	return failed;
}

static int access_by_handle(const struct order *order, bool write, struct reply *reply)
{
	struct cowcheck_word first = { order->other, first_word() * sizeof(first.value), order->value };
	struct cowcheck_word last = { order->other, last_word() * sizeof(first.value), order->value };
	unsigned long call = write ? COWCHECK_WRITE : COWCHECK_READ;
	int failed = ioctl(device, call, &first) || ioctl(device, call, &last);

	reply->value = agreed(first.value, last.value);
	return failed;
}

static int write_by_kernel(const struct order *order, struct reply *reply)
{
	switch (order->verb) {
	case PIN:
		return take(address_of(order->page), order->value | COWCHECK_TAKE_PIN, reply);
	case GET:
		return take(address_of(order->page), order->value, reply);
	case FORCE:
		/* Only a private mapping takes a forced store without the permission. */
		if (mappings[order->page].shared)
			reveal();
		return force(order->page, order->value);
	case DEVICE_EXCLUSIVE:
		return cede(order->page);
	case FILL_MIRROR:
		return ioctl(device, COWCHECK_FILL, &(struct cowcheck_word){ order->other, 0, order->value });
	case WRITE_MIRROR:
		return access_by_handle(order, true, reply);
	default:
		return touch(order->page);
	}
}

/* When the kernel writes for the process, userfaultfd's notice comes as an error. */
static int write_with_notice(const struct order *order, struct reply *reply)
{
	const struct mapping *mapping = &mappings[order->page];
	bool is_refused = mapping->read_only && (order->verb != FORCE || mapping->shared);
	bool takes = order->verb == PIN || order->verb == GET || order->verb == FILL_MIRROR;
	bool writes = !takes || order->value & COWCHECK_TAKE_WRITE;
	int failed = write_by_kernel(order, reply);

	if (!failed && writes && is_reported(order->page)) {
		noticed = true;
		return untrack(order->page, mapping->length);
	}
	if (!failed || errno != EFAULT || !mapping->tracked || is_async(mapping->style) || is_refused)
		return failed;
	if (order->verb == FORCE && (look_at(order->page).flags & (COWCHECK_UFFD_WP | COWCHECK_PRESENT)) !=
					    (COWCHECK_UFFD_WP | COWCHECK_PRESENT))
		return errno = EFAULT;
	if (untrack(order->page, mapping->length))
		return -1;
	failed = write_by_kernel(order, reply);
	noticed = !failed || order->verb != FORCE;
	/* So it was not the mark that stood in the way. An older kernel forces no store into hugetlb memory. */
	if (!noticed)
		return track(order->page, mapping->length, mapping->style) ?: (errno = EFAULT);
	return failed;
}

/*
 * CLONE_PARENT lets the director wait for every actor. To memory, this is a plain fork. It leaves out the
 * entries that a read fault can restore, so the child reads those. They come back soft-clean.
 */
static int fork_as(int child, struct reply *reply)
{
	bool was_present[MAX_PAGES];
	pid_t pid;

	for (int page = 0; page < stage.nr_pages; page++)
		was_present[page] = mappings[page].length && look_at(page).flags & COWCHECK_PRESENT;
	start_reading_events();
	if ((pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0))) {
		stop_reading_events();
		reply->value = pid;
		return pid < 0 ? -1 : 0;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	reveal();
	for (int page = 0; page < stage.nr_pages; page++)
		if (mappings[page].dontfork)
			unmap(page, mappings[page].length);
		else if (was_present[page] && !mappings[page].wipeonfork && !look_at(page).frame)
			load(page);
	after_fork_in_child();
	act(child);
}

/* It passes over mappings that are too small, and calls that a success. Only that is an error here. */
static int try_collapse(void)
{
	int error = stage.is_huge || is_huge_file(stage.memory) ? collapse() : EINVAL;

	return error == EINVAL || !(error || look_at(0).flags & COWCHECK_HUGE_ENTRY) ? errno = EINVAL : 0;
}

static int collapse_elsewhere(void)
{
	char *other = mmap(reserve(HUGE), HUGE, PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE, stage.file, 0);

	MUST(other != MAP_FAILED);
	madvise(other, HUGE, 25 /* MADV_COLLAPSE */);
	return munmap(other, HUGE);
}

/* It wakes when its time of sleep is set. A scan that is under way may have passed this process. */
static int await_khugepaged(void)
{
	long scans = read_number(THP_SETTINGS "khugepaged/full_scans");

	/* A daemon that makes only huge entries does not run while those are switched off. */
	if (has_variant("khugepaged_mthp") && access(THP_SETTINGS "hugepages-64kB/stats/collapse_alloc", F_OK))
		return errno = EINVAL;
	if (!stage.is_huge || madvise(address_of(0), HUGE, MADV_HUGEPAGE))
		return errno = EINVAL;
	while (read_number(THP_SETTINGS "khugepaged/full_scans") < scans + 2) {
		if (!may_configure || !write_file(THP_SETTINGS "khugepaged/scan_sleep_millisecs", KHUGEPAGED_SLEEP))
			return errno = EINVAL;
		usleep(200);
	}
	return advise_on_size(address_of(0), HUGE);
}

static int map_gate(int node, struct reply *reply)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_POPULATE, stage.gate, node * PAGE);

	reply->value = (uintptr_t)page;
	return page == MAP_FAILED;
}

static int use_reference(const struct order *order, struct reply *reply)
{
	switch (order->verb) {
	case RELEASE:
		return ioctl(device, COWCHECK_RELEASE, &(uint32_t){ order->other });
	case PIN_SOMETHING:
		/* The device never forks. */
		return 0;
	default:
		return access_by_handle(order, order->verb == WRITE, reply);
	}
}

/* Where nothing is mapped, only a mirror that is out of date can go ahead. */
static int use_mirror(const struct order *order, struct reply *reply)
{
	int failed = unwatch(order->page) || unbar(order->page) ||
		     (order->verb == READ_MIRROR ? access_by_handle(order, false, reply) : write_with_notice(order, reply));

	return failed && !mappings[order->page].length ? errno = ENXIO : failed;
}

static int use_test_device(const struct order *order, struct reply *reply)
{
	if (!has_test_device())
		return errno = ENODEV;
	if (order->verb == DEVICE_EXCLUSIVE)
		return write_with_notice(order, reply);
	if (order->verb == TO_DEVICE_ALL)
		return on_each_vma(send_to_device, 0);
	if (order->verb == TO_DEVICE_WHOLE && look_at(order->page).flags & COWCHECK_HUGE_ENTRY)
		return send_addresses(block_of(order->page), HUGE);
	return send_to_device(order->page, PAGE, 0);
}

/* For a call that does not apply to some kinds of mapping, in any kernel. */
static int unless_invalid(int failed)
{
	return failed && errno != EINVAL;
}

/* For a call that this kernel may lack, or lack for this kind of mapping. */
static int if_offered(int failed)
{
	return failed && errno == EINVAL ? errno = EOPNOTSUPP : failed;
}

static int carry_out(const struct order *order, struct reply *reply)
{
	int page = order->page, refusal;
	size_t length = mappings[page].length;
	char *address = address_of(page);

	switch (order->verb) {
	case START:
		return map_first_pages();
	case READ:
	case FAULT_READ:
	case FAULT_ABSENT:
	case FAULT_NUMA:
	case FAULT_DEVICE:
		/* Reclaim may have taken a page that the step did not name. */
		reveal();
		if (unwatch(page))
			return -1;
		reply->value = load(page);
		return 0;
	case WRITE:
		return store(page, order->value);
	case PIN:
	case GET:
	case FORCE:
	case TOUCH:
	case FAULT_WRITE:
		return write_with_notice(order, reply);
	case MIRROR:
		return take(address, order->value | COWCHECK_TAKE_MIRROR, reply);
	case FILL_MIRROR:
	case READ_MIRROR:
	case WRITE_MIRROR:
		return use_mirror(order, reply);
	case TO_DEVICE:
	case TO_DEVICE_WHOLE:
	case TO_DEVICE_ALL:
	case DEVICE_EXCLUSIVE:
		return use_test_device(order, reply);
	case UNSHARE:
	case FAULT_UNSHARE:
		return unshare_page(page);
	case FORK:
		return fork_as(order->other, reply);
	case MAP:
		return map_and_touch(page, PAGE, order->value);
	case UNMAP:
		return unmap(page, length);
	case UNMAP_ALL:
		return unmap(0, BLOCK * HUGE);
	case EXIT:
		_exit(0);
	case MPROTECT:
		return protect(page, length, PROT_READ) || protect(page, length, READ_WRITE);
	case MPROTECT_WHOLE:
		return protect_whole(page);
	case PROTECT_RO_WHOLE:
		return forbid_whole(page);
	case PROTECT_RO_HUGE:
		return on_entry_or_folio(page, protect_range, PROT_READ);
	case PROTECT_RO:
	case PROTECT_RW:
		return protect(page, length, order->verb == PROTECT_RO ? PROT_READ : READ_WRITE);
	case WRPROTECT:
		if (look_at(page).flags & (COWCHECK_MIGRATING | COWCHECK_ON_DEVICE))
			return errno = EOPNOTSUPP;
		/* The module refuses a shared mapping, where the bit decides nothing. */
		return unless_invalid(ioctl(device, COWCHECK_WRPROTECT, &address));
	case NUMA:
		return ioctl(device, COWCHECK_HINT, &address);
	case DONTNEED:
		return if_offered(discard(page));
	case SUPPLY:
		/* To register the one page would split a huge entry of any kind. */
		if (mappings[page].of_file ||
		    look_at(page).flags & (COWCHECK_PRESENT | COWCHECK_SWAPPED | COWCHECK_MIGRATING | COWCHECK_ON_DEVICE))
			return 0;
		return if_offered(supply(page, order->value));
	case TRUNCATE:
		return truncate_file();
	case DONTFORK:
		return advise(page, length, MADV_DONTFORK);
	case DOFORK:
		return advise(page, length, MADV_DOFORK);
	case WIPEONFORK:
		return advise(page, length, MADV_WIPEONFORK);
	case LAZYFREE:
		return advise(page, length, MADV_FREE);
	case LAZYFREE_WHOLE:
		mappings[page].poisoned = false;
		return unless_invalid(on_folio(page, madvise, MADV_FREE));
	case REMAP:
		return remap(page, order->other);
	case MOVE:
		return move(page, order->other, &refusal);
	case REMAP_WHOLE:
		return remap_block(page);
	case MOVE_WHOLE:
		return move_block(page);
	case ROUNDTRIP_REMAP:
		return on_each_vma(remap_and_back, 0);
	case ROUNDTRIP_MOVE:
		return on_each_vma(move_and_back, 0);
	case DONTNEED_ALL:
		return if_offered(on_each_vma(advise, MADV_DONTNEED));
	case LAZYFREE_ALL:
		return on_each_vma(advise, MADV_FREE);
	case PROTECT_RO_ALL:
	case PROTECT_RW_ALL:
		return on_each_vma(protect, order->verb == PROTECT_RO_ALL ? PROT_READ : READ_WRITE);
	case TRACK_ALL:
		return if_offered(on_each_vma(track, order->value));
	case UNTRACK_ALL:
		return on_each_vma(stop_tracking, 0);
	case TRACK:
		return if_offered(track(page, length, order->value));
	case SCAN:
		return if_offered(track_by_scan(page));
	case TRACK_WHOLE:
		return if_offered(on_entry_or_folio(page, track_range, order->value));
	case UNTRACK:
		return untrack(page, length);
	case UNTRACK_WHOLE:
		return on_entry_or_folio(page, untrack_range, 0);
	case TRACK_SOFT:
		return track_soft();
	case COLLAPSE:
		if (has_variant("huge_files_elsewhere"))
			return collapse_elsewhere();
		return if_offered(has_variant("khugepaged") ? await_khugepaged() : try_collapse());
	case CALL_AGE:
		return call_age(page);
	case CALL_COLD:
		return call_cold(page);
	case CALL_PAGEOUT:
		return call_pageout(page);
	case CALL_WILLNEED:
		return call_willneed(page);
	case CALL_POPULATE:
	case POPULATE:
		return call_populate(page);
	case CALL_PREFAULT:
		return call_prefault(page);
	case CALL_UNMERGE:
		return call_unmerge(page);
	case CALL_MLOCK:
		return call_mlock(page);
	case CALL_MUNLOCK:
		return call_munlock(page);
	case CALL_MBIND:
		return call_mbind(page);
	case CALL_COPY:
		return call_copy(page);
	case CALL_SPLICE:
		return call_splice(page);
	case CALL_COLLIDE:
		return call_collide(page);
	case CALL_TRIM:
		return call_trim(page);
	case CALL_INSPECT:
		return call_inspect();
	case CALL_STARVE:
		return call_starve(page);
	case CALL_SHRINK:
		return call_shrink();
	case REPORT:
		return 0;
	case PAGE_OUT:
		return on_folio(page, madvise, MADV_PAGEOUT);
	case RESTART_SWAP:
		return swapoff(swap_device()) || swapon(swap_device(), 0);
	case MOVE_TO_NODE:
		return move_to_node(address, order->value);
	case HIDE:
		return hide(page);
	case RESOLVE:
		return resolve(page);
	case PUNCH:
		return punch(page);
	case REFILL:
		return refill(page);
	case UNBAR:
		return unbar(page);
	case MISPLACE:
		return misplace(page);
	case WATCH:
		return watch(page);
	case UNWATCH:
		return unwatch(page);
	case AWAIT:
		return await(page);
	case END_WAIT:
		return end_wait(page);
	case WRITE_BACK:
		return write_back();
	case TOUCH_TAIL:
		return touch_tail(page);
	case WEIGH:
		return weigh(page);
	case REVEAL:
		reveal();
		return 0;
	case MAP_GATE:
		return map_gate(order->value, reply);
	case MERGEABLE:
		return madvise(address, PAGE, MADV_MERGEABLE);
	case PIN_SOMETHING:
		/* Fork looks for pins only in a process that has taken one (MMF_HAS_PINNED). */
		return take((void *)((uintptr_t)&self & -PAGE), COWCHECK_TAKE_PIN, reply) ||
		       ioctl(device, COWCHECK_RELEASE, &reply->value);
	default:
		return errno = EINVAL;
	}
}

/* Reclaim would else take these too, and a faulty kernel would harm the actor before the scenario's pages. */
static void lock_own_pages(void)
{
	extern char etext[], end[];
	char *stack = __builtin_frame_address(0);

	mlock2(etext, end - etext, MLOCK_ONFAULT);
	mlock2(end, (char *)sbrk(0) - end, MLOCK_ONFAULT);
	mlock2(stack - 8 * PAGE, 12 * PAGE, MLOCK_ONFAULT);
}

/* Any switch to another process empties the TLB, so only the actor can see that its step has left out a flush. */
static int carry_out_watching_tlb(const struct order *order, struct reply *reply)
{
	struct cowcheck_translation translations[MAX_PAGES];
	int failed, error;

	for (int page = 0; page < stage.nr_pages; page++) {
		translations[page] = (struct cowcheck_translation){ .address = (uintptr_t)address_of(page) };
		ioctl(device, COWCHECK_RENEW, &translations[page]);
	}
	failed = carry_out(order, reply);
	error = errno;
	for (int page = 0; page < stage.nr_pages; page++)
		if (translations[page].entry && ioctl(device, COWCHECK_RENEW, &translations[page]) == 0)
			reply->is_stale |= translations[page].is_stale;
	errno = error;
	return failed;
}

/* A fault renews its own translation, and these change no other. */
static bool only_accesses(enum verb verb)
{
	return verb == READ || verb == WRITE || verb == START || verb == REPORT;
}

void act(int actor)
{
	struct order order;

	self = actor;
	while (read(stage.actors[self].orders[0], &order, sizeof(order)) == sizeof(order)) {
		struct reply reply = { 0 };

		noticed = false;
		MUST(!vacated.length || unmap(vacated.page, vacated.length) == 0);
		vacated.length = 0;
		if (order.verb == LOCK_OWN_PAGES)
			lock_own_pages();
		else if (is_device(self))
			reply.error = use_reference(&order, &reply) ? errno : 0;
		else if (stage.is_review && !only_accesses(order.verb))
			reply.error = carry_out_watching_tlb(&order, &reply) ? errno : 0;
		else
			reply.error = carry_out(&order, &reply) ? errno : 0;
		if (stage.is_review && hides_arrival() && !reply.error)
			reply.error = ENODATA;
		reply.noticed = noticed;
		for (int page = 0; page < stage.nr_pages; page++)
			if (mappings[page].length)
				reply.asked[page] = MAPPED | (mappings[page].read_only ? ASKED_READ_ONLY : 0) |
						    (mappings[page].tracked ? ASKED_TRACKING : 0) | (mappings[page].watched ? WATCHED : 0) |
						    (device_claims(page) ? CLAIMED : 0);
		if (write(stage.replies[1], &reply, sizeof(reply)) != sizeof(reply))
			break;
	}
	_exit(1);
}
