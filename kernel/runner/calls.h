/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The calls of src/cowcheck/systems/cow/calls.py that a reproducer can make too. Linux refuses each for some
 * kinds of mapping, which is no error. One that reads fails with EILSEQ if a load gives another value.
 */

/* From the page to the end of the last one that the process maps. */
static size_t length_from(int page)
{
	int last = PAGES - 1;

	while (last > page && !mappings[last].length)
		last--;
	return address_of(last) + PAGE - address_of(page);
}

static int offer_advice(int page, size_t length, int advice)
{
	madvise(address_of(page), length, advice);
	return 0;
}

static int call_age(__attribute__((unused)) int page)
{
	return !write_file("/proc/self/clear_refs", "1");
}

static int call_cold(int page)
{
	return offer_advice(page, mappings[page].length, MADV_COLD);
}

static int call_pageout(__attribute__((unused)) int page)
{
	return on_each_vma(offer_advice, MADV_PAGEOUT);
}

static int call_willneed(__attribute__((unused)) int page)
{
	return on_each_vma(offer_advice, MADV_WILLNEED);
}

static int call_populate(__attribute__((unused)) int page)
{
	return on_each_vma(offer_advice, 22 /* MADV_POPULATE_READ */);
}

static int call_prefault(int page)
{
	return offer_advice(page, length_from(page), 23 /* MADV_POPULATE_WRITE */);
}

static int call_unmerge(int page)
{
	return offer_advice(page, mappings[page].length, MADV_UNMERGEABLE);
}

static int lock_range(int page, size_t length, int flags)
{
	return mlock2(address_of(page), length, flags) && errno != ENOMEM;
}

static int call_mlock(__attribute__((unused)) int page)
{
	return on_each_vma(lock_range, MLOCK_ONFAULT);
}

static int call_munlock(int page)
{
	return munlock(address_of(page), mappings[page].length);
}

/* The pages stay there when the policy is taken back. */
static int bind_range(int page, size_t length, int node)
{
	unsigned long nodes = 1UL << node;

	syscall(SYS_mbind, address_of(page), length, 2 /* MPOL_BIND */, &nodes, 64, 4 /* MPOL_MF_MOVE_ALL */);
	syscall(SYS_mbind, address_of(page), length, 0, NULL, 0, 0);
	return 0;
}

static int call_mbind(__attribute__((unused)) int page)
{
	return on_each_vma(bind_range, 1);
}

/* Has the kernel copy as much as it can from the page on. */
static int compare_copy(int first, ssize_t (*copy)(struct iovec *to, struct iovec *from))
{
	struct iovec from = { address_of(first), length_from(first) };
	struct iovec to = { mmap(NULL, from.iov_len, READ_WRITE, PRIVATE_ANON, -1, 0), from.iov_len };
	ssize_t copied = copy(&to, &from);
	bool differs = false;

	for (int page = first; page < PAGES && address_of(page) - address_of(first) < copied; page++) {
		uint64_t *words = (void *)((char *)to.iov_base + (address_of(page) - address_of(first)));

		differs |= agreed(words[first_word()], words[last_word()]) != load(page);
	}
	munmap(to.iov_base, to.iov_len);
	return differs ? errno = EILSEQ : 0;
}

static ssize_t copy_remotely(struct iovec *to, struct iovec *from)
{
	return process_vm_readv(getpid(), to, 1, from, 1, 0);
}

static int call_copy(int page)
{
	return compare_copy(page, copy_remotely);
}

static ssize_t copy_by_pipe(struct iovec *to, struct iovec *from)
{
	ssize_t copied;
	int ends[2];

	MUST(pipe2(ends, O_NONBLOCK) == 0);
	vmsplice(ends[1], from, 1, SPLICE_F_NONBLOCK);
	copied = readv(ends[0], to, 1);
	close(ends[0]);
	close(ends[1]);
	return copied;
}

static int call_splice(int page)
{
	return compare_copy(page, copy_by_pipe);
}

/* The first few entries are enough for a batch. */
static int collide_in_vma(int page, size_t length, __attribute__((unused)) int argument)
{
	size_t span = length < 4 * PAGE ? length : 4 * PAGE;
	char *zeroes;

	FOR_EACH_MAPPING(mapping, page, length)
		if (!may_move(mapping - mappings) || mapping->style != PLAIN)
			return 0;
	zeroes = mmap(away_from(address_of(page), span), span, READ_WRITE, PRIVATE_ANON | MAP_FIXED | MAP_POPULATE, -1, 0);
	MUST(zeroes != MAP_FAILED);
	move_what_may(zeroes, address_of(page), span);
	return munmap(zeroes, span);
}

static int call_collide(__attribute__((unused)) int page)
{
	return on_each_vma(collide_in_vma, 0);
}
