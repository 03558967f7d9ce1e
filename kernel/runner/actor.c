// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One process of a scenario: it waits for an order, carries it out and replies. */
#include "actor.h"

#include <linux/mempolicy.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/swap.h>
#include <sys/syscall.h>

static int self;
static volatile int storing_to = -1;
static sigjmp_buf refused;

/* Only a store of the scenario's may get a signal. After any other, the fault comes again and ends the actor. */
static void on_signal(int number)
{
	if (storing_to >= 0 && number == SIGSEGV)
		siglongjmp(refused, 1);
	if (storing_to < 0 || !mappings[storing_to].tracked || notice(storing_to))
		signal(number, SIG_DFL);
}

static int store(const struct order *order)
{
	if (sigsetjmp(refused, true)) {
		storing_to = -1;
		return errno = EFAULT;
	}
	storing_to = order->page;
	*(volatile uint64_t *)address_of(order->page) = order->value;
	storing_to = -1;
	return 0;
}

static int force(const struct order *order)
{
	int memory = open("/proc/self/mem", O_WRONLY);
	bool written = pwrite(memory, &order->value, sizeof(order->value), (uintptr_t)address_of(order->page)) > 0;

	close(memory);
	return written ? 0 : (errno = EFAULT);
}

/* A write fault on a writable entry would dirty it, and a store takes none there. */
static int touch(int page)
{
	if (look_at(page).flags & COWCHECK_HINTING && !mappings[page].read_only)
		(void)*(volatile char *)address_of(page);
	if (look_at(page).flags & COWCHECK_WRITABLE)
		return 0;
	if (unshare_pages(address_of(page), PAGE, false) == 0)
		return 0;
	/* The module takes faults only in private mappings. In a shared one, storing the same value does. */
	if (errno != EINVAL)
		return -1;
	if (mappings[page].read_only)
		return errno = EFAULT;
	return store(&(struct order){ .page = page, .value = *(volatile uint64_t *)address_of(page) });
}

/* The module takes faults only in private mappings. In a shared one, a read-only pin takes those of a load. */
static int unshare_page(int page)
{
	if (unshare_pages(address_of(page), PAGE, true) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	(void)*(volatile char *)address_of(page);
	return 0;
}

static int take(void *address, uint32_t flags, struct reply *reply)
{
	struct cowcheck_take request = { .address = (uintptr_t)address, .flags = flags };
	int failed = ioctl(device, COWCHECK_TAKE, &request);

	reply->value = request.handle;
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
		return force(order);
	default:
		return touch(order->page);
	}
}

/* When the kernel writes for the process, userfaultfd's notice comes as an error. */
static int write_with_notice(const struct order *order, struct reply *reply)
{
	const struct mapping *mapping = &mappings[order->page];
	int failed = write_by_kernel(order, reply);

	if (!failed || errno != EFAULT || !mapping->tracked || (mapping->read_only && order->verb != FORCE))
		return failed;
	if (order->verb == FORCE && (look_at(order->page).flags & (COWCHECK_UFFD_WP | COWCHECK_PRESENT)) !=
					    (COWCHECK_UFFD_WP | COWCHECK_PRESENT))
		return errno = EFAULT;
	return notice(order->page) || write_by_kernel(order, reply);
}

static int fork_as(int child, struct reply *reply)
{
	pid_t pid = fork_mappings();

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		forget_userfaultfd();
		act(child);
	}
	reply->value = pid;
	return pid < 0 ? -1 : 0;
}

static int use_reference(const struct order *order, struct reply *reply)
{
	struct cowcheck_word word = { .handle = order->other, .value = order->value };
	int failed;

	switch (order->verb) {
	case RELEASE:
		return ioctl(device, COWCHECK_RELEASE, &word.handle);
	case PIN_SOMETHING:
		/* The device never forks. */
		return 0;
	default:
		failed = ioctl(device, order->verb == READ ? COWCHECK_READ : COWCHECK_WRITE, &word);
		reply->value = word.value;
		return failed;
	}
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
	int page = order->page, node = order->value, status;
	char *address = address_of(page);

	switch (order->verb) {
	case START:
		return map_first_pages();
	case READ:
	case FAULT_READ:
	case FAULT_ABSENT:
	case FAULT_NUMA:
		reply->value = *(volatile uint64_t *)address;
		return 0;
	case WRITE:
		return store(order);
	case PIN:
	case GET:
	case FORCE:
	case TOUCH:
	case FAULT_WRITE:
		return write_with_notice(order, reply);
	case UNSHARE:
	case FAULT_UNSHARE:
		return unshare_page(page);
	case FORK:
		return fork_as(order->other, reply);
	case MAP:
		return map_page(page, order->value);
	case UNMAP:
		return unmap_page(page);
	case UNMAP_ALL:
		return unmap_all();
	case EXIT:
		_exit(0);
	case MPROTECT:
		return protect(page, true) || protect(page, false);
	case MPROTECT_WHOLE:
		return protect_whole(page);
	case PROTECT_RO_WHOLE:
		return forbid_whole(page);
	case PROTECT_RO:
	case PROTECT_RW:
		return protect(page, order->verb == PROTECT_RO);
	case WRPROTECT:
		/* The module refuses a shared mapping, where the bit decides nothing. */
		return unless_invalid(ioctl(device, COWCHECK_WRPROTECT, &address));
	case NUMA:
		return ioctl(device, COWCHECK_HINT, &address);
	case DONTNEED:
		return if_offered(advise(page, MADV_DONTNEED));
	case SUPPLY:
		return supply(page, order->value);
	case DONTFORK:
		return advise(page, MADV_DONTFORK);
	case DOFORK:
		return unless_invalid(advise(page, MADV_DOFORK));
	case WIPEONFORK:
		return unless_invalid(advise(page, MADV_WIPEONFORK));
	case LAZYFREE:
		return unless_invalid(advise(page, MADV_FREE));
	case LAZYFREE_WHOLE:
		return unless_invalid(advise_whole(page, MADV_FREE));
	case REMAP:
		return remap(page, order->other);
	case MOVE:
		return move_page(page, order->other);
	case TRACK:
		return if_offered(track(page));
	case UNTRACK:
		return untrack(page);
	case TRACK_SOFT:
		return !write_file("/proc/self/clear_refs", "4");
	case COLLAPSE:
		return if_offered(collapse());
	case INSPECT:
		for (page = 0; page < stage.nr_pages; page++)
			if (mappings[page].length) {
				reply->pages[page] = look_at(page);
				reply->pages[page].flags |= MAPPED | (mappings[page].read_only ? ASKED_READ_ONLY : 0) |
							    (mappings[page].tracked ? ASKED_TRACKING : 0);
			}
		return 0;
	case PAGE_OUT:
		return advise_whole(page, MADV_PAGEOUT);
	case RESTART_SWAP:
		return swapoff(SCRATCH_SWAP) || swapon(SCRATCH_SWAP, 0);
	case MOVE_TO_NODE:
		return syscall(SYS_move_pages, 0, 1, &address, &node, &status, MPOL_MF_MOVE_ALL) < 0;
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

void act(int actor)
{
	struct order order;

	self = actor;
	signal(SIGSEGV, on_signal);
	signal(SIGBUS, on_signal);
	while (read(stage.actors[self].orders[0], &order, sizeof(order)) == sizeof(order)) {
		struct reply reply = { 0 };

		noticed = false;
		reply.error = (is_device(self) ? use_reference : carry_out)(&order, &reply) ? errno : 0;
		reply.noticed = noticed;
		if (write(stage.replies[1], &reply, sizeof(reply)) != sizeof(reply))
			break;
	}
	_exit(1);
}
