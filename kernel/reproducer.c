// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The parts of a reproducer. src/cowcheck/linux/reproducer.py takes those that a scenario's steps use, and adds
 * the steps. A part ends at a blank line with no indented line after it. One that defines no name is always taken.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* THE SCENARIO'S NAMES */

#define PAGE 4096UL
#define HUGE (512 * PAGE)
#define WORDS (PAGE / sizeof(uint64_t))
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE_ANON (MAP_PRIVATE | MAP_ANONYMOUS)

/* What all the processes see. */
static struct {
	pid_t pids[PROCESSES];
	int reported, failed;
	char skipped[200];
} *shared;

static int self, in_turn, batons[PROCESSES][2];
static const char *step = "setting up";

static void __attribute__((noreturn)) finish(void)
{
	while (shared->reported < TESTS)
		dprintf(1, "ok %d # SKIP %s\n", ++shared->reported, shared->skipped);
	exit(shared->failed ? 1 : *shared->skipped || !TESTS ? 4 : 0);
}

/* If the machine lacks something, the remaining tests are skipped. */
static void need(bool done, const char *what)
{
	if (done)
		return;
	snprintf(shared->skipped, sizeof(shared->skipped), "%s: %s: %m", step, what);
	if (self == TESTER)
		finish();
	if (write(batons[TESTER][1], "", 1) == 1)
		pause();
	_exit(1);
}

/* Every process goes through all the steps, and takes only its own. A baton keeps them in order. */
static bool turn(int process, const char *what)
{
	char baton = 0;

	if (in_turn == self && process != self)
		need(write(batons[process][1], &baton, 1) == 1, "passing the turn on");
	if (in_turn != self && process == self)
		need(read(batons[self][0], &baton, 1) == 1, "waiting for the turn");
	if (self == TESTER && *shared->skipped)
		finish();
	in_turn = process;
	step = what;
	return process == self;
}

static void report(bool passed, const char *outcome)
{
	shared->failed += !passed;
	dprintf(1, "%s %d %s -> %s\n", passed ? "ok" : "not ok", ++shared->reported, step, outcome);
}

static void judge_read(uint64_t value, const uint64_t *right, size_t count)
{
	char outcome[64];
	bool passed = false;

	for (size_t i = 0; i < count; i++)
		passed |= value == right[i];
	snprintf(outcome, sizeof(outcome), passed ? "%lu" : "%lu, and should be %lu", value, right[0]);
	report(passed, outcome);
}

/* The value must be one of those after it. */
#define EXPECT(value, ...) judge_read(value, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

static char *arena;

static uint64_t *page(int number)
{
	return (uint64_t *)(arena + number * STRIDE);
}

/* What this process has asked for, at each page. */
static struct mapping {
	size_t length;
	bool read_only, tracked, lazy;
} mappings[512];

static int userfault_file = -1;

static bool tracks_soft_dirty;

/* The child goes on with the same steps, and dies with its parent. */
static void fork_as(int child)
{
	pid_t pid = fork();

	need(pid >= 0, "fork");
	if (pid) {
		shared->pids[child] = pid;
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	self = child;
	userfault_file = -1;
	tracks_soft_dirty = false;
	for (int number = 0; number < 512; number++)
		mappings[number].tracked = false;
}

/* A store fills its page, so that a reference can read another word of it each time. */
static uint64_t *filled(volatile uint64_t *words, uint64_t value)
{
	for (size_t i = 0; i < WORDS; i++)
		words[i] = value;
	return (uint64_t *)words;
}

static uint64_t load(int number)
{
	return *(volatile uint64_t *)page(number);
}

static int file;

/* Maps so many bytes, and touches nothing. */
static void map(int number, size_t length, int flags)
{
	bool of_file = !(flags & MAP_ANONYMOUS);

	need(mmap(page(number), length, READ_WRITE, flags | MAP_FIXED, of_file ? file : -1,
		  of_file ? number * PAGE : 0) != MAP_FAILED, flags & MAP_HUGETLB ? "mmap of a hugetlb page" : "mmap");
	madvise(page(number), length, MADV_NOHUGEPAGE);
	for (size_t i = 0; i * STRIDE < length; i++)
		mappings[number + i] = (struct mapping){ .length = flags & MAP_HUGETLB ? HUGE : PAGE };
}

static uint64_t pagemap_entry(uint64_t *address)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	need(pread(pagemap, &entry, sizeof(entry), (uintptr_t)address / PAGE * sizeof(entry)) > 0, "pagemap");
	close(pagemap);
	return entry;
}

/* The first access to a huge range fills its last page too, if it gets a huge page. */
static void map_thp(bool written)
{
	map(0, HUGE, PRIVATE_ANON);
	need(madvise(page(0), HUGE, MADV_HUGEPAGE) == 0, "transparent huge pages");
	if (written)
		filled(page(0), 0);
	load(0);
	errno = ENOMEM;
	need(pagemap_entry(page(511)) >> 63, "a transparent huge page");
	madvise(page(0), HUGE, MADV_NOHUGEPAGE);
}

/* To the page, this is munmap(). The address stays reserved. */
static void unmap(int number, size_t length)
{
	need(mmap(page(number), length, PROT_NONE, PRIVATE_ANON | MAP_FIXED, -1, 0) != MAP_FAILED, "unmapping");
}

static void protect(int number, size_t length, int protection)
{
	need(mprotect(page(number), length, protection) == 0, "mprotect");
	for (size_t i = 0; i * STRIDE < length; i++)
		mappings[number + i].read_only = protection == PROT_READ;
}

/* Some advice does not apply to some mappings, which is no error. */
static void advise(int number, size_t length, int advice)
{
	need(madvise(page(number), length, advice) == 0 || (errno == EINVAL && advice != MADV_DONTNEED), "madvise");
	mappings[number].lazy |= advice == MADV_FREE;
}

static void page_out(int number, size_t length)
{
	struct sysinfo system;

	errno = ENOSPC;
	need(mappings[number].lazy || (sysinfo(&system) == 0 && system.freeswap), "swap space");
	advise(number, length, MADV_PAGEOUT);
	if (pagemap_entry(page(number)) >> 63)
		dprintf(1, "# %s: the page stayed in memory\n", step);
}

static void remap(int number, int to)
{
	size_t length = mappings[number].length;

	need(mremap(page(number), length, length, MREMAP_MAYMOVE | MREMAP_FIXED, page(to)) != MAP_FAILED, "mremap");
	mappings[to] = mappings[number];
	mappings[to].tracked = false;
	unmap(number, length);
}

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	need(fd >= 0 && write(fd, text, strlen(text)) >= 0, path);
	close(fd);
}

static long read_number(const char *path)
{
	FILE *stream = fopen(path, "r");
	long number;

	need(stream && fscanf(stream, "%ld", &number) == 1, path);
	fclose(stream);
	return number;
}

static void split(int number)
{
	char request[80];

	snprintf(request, sizeof(request), "%d,%p,%p", getpid(), (void *)page(number), (void *)(page(number) + WORDS));
	write_file("/sys/kernel/debug/split_huge_pages", request);
}

static void migrate(int number)
{
	void *address = page(number);
	int node = 0, status;

	syscall(SYS_move_pages, 0, 1, &address, NULL, &node, 0);
	node = !node;
	need(syscall(SYS_move_pages, 0, 1, &address, &node, &status, 4 /* MPOL_MF_MOVE_ALL */) >= 0, "a second NUMA node");
}

/* KSM needs two equal pages. It is switched on for three scans, and then left as it was. */
static void merge(int number)
{
	uint64_t *twin = mmap(NULL, PAGE, READ_WRITE, PRIVATE_ANON, -1, 0);
	long was_running = read_number("/sys/kernel/mm/ksm/run"), scans = read_number("/sys/kernel/mm/ksm/full_scans");

	need(madvise(filled(twin, load(number)), PAGE, MADV_MERGEABLE) == 0, "KSM");
	advise(number, mappings[number].length, MADV_MERGEABLE);
	write_file("/sys/kernel/mm/ksm/run", "1");
	for (int waited = 0; read_number("/sys/kernel/mm/ksm/full_scans") < scans + 3 && waited < 2000; waited++)
		usleep(10000);
	write_file("/sys/kernel/mm/ksm/run", was_running == 1 ? "1" : "0");
	errno = ETIME;
	need(read_number("/sys/kernel/mm/ksm/full_scans") >= scans + 3, "three scans by KSM");
	munmap(twin, PAGE);
}

static void collapse(void)
{
	madvise(page(0), HUGE, MADV_HUGEPAGE);
	need(madvise(page(0), HUGE, 25 /* MADV_COLLAPSE */) == 0 || errno != EINVAL, "MADV_COLLAPSE");
	madvise(page(0), HUGE, MADV_NOHUGEPAGE);
}

static int open_userfaultfd(uint64_t wanted)
{
	struct uffdio_api offer = { .api = UFFD_API }, request = { .api = UFFD_API };
	int probe = syscall(SYS_userfaultfd, 0), fd = syscall(SYS_userfaultfd, O_NONBLOCK);

	need(probe >= 0 && ioctl(probe, UFFDIO_API, &offer) == 0, "userfaultfd");
	close(probe);
	request.features = offer.features & wanted;
	need(ioctl(fd, UFFDIO_API, &request) == 0, "userfaultfd");
	return fd;
}

static struct uffdio_range range_of(int number)
{
	return (struct uffdio_range){ (uintptr_t)page(number), mappings[number].length };
}

/* Its faults come as SIGBUS. The other two features put marks on files and on empty entries. */
static void enrol(int number, uint64_t mode)
{
	struct uffdio_register request = { .range = range_of(number), .mode = mode };

	if (userfault_file < 0)
		userfault_file = open_userfaultfd(UFFD_FEATURE_SIGBUS | 1 << 12 | 1 << 13);
	need(ioctl(userfault_file, UFFDIO_REGISTER, &request) == 0, "registering with userfaultfd");
}

static void withdraw(int number)
{
	struct uffdio_range range = range_of(number);

	need(ioctl(userfault_file, UFFDIO_UNREGISTER, &range) == 0, "UFFDIO_UNREGISTER");
}

static void write_protect(int number, bool tracked)
{
	struct uffdio_writeprotect request = { range_of(number), tracked ? UFFDIO_WRITEPROTECT_MODE_WP : 0 };

	need(ioctl(userfault_file, UFFDIO_WRITEPROTECT, &request) == 0, "UFFDIO_WRITEPROTECT");
	mappings[number].tracked = tracked;
}

static void track(int number)
{
	enrol(number, UFFDIO_REGISTER_MODE_WP);
	write_protect(number, true);
}

static void untrack(int number)
{
	if (!mappings[number].tracked)
		return;
	write_protect(number, false);
	withdraw(number);
}

/* A word that was just written is soft-dirty, unless the kernel lacks those bits. */
static void track_soft(void)
{
	volatile uint64_t written = 1;

	errno = ENOSYS;
	need(pagemap_entry((uint64_t *)&written) >> 55 & 1, "soft-dirty bits");
	write_file("/proc/self/clear_refs", "4");
	tracks_soft_dirty = true;
}

/* It does nothing where there is a page already. */
static void supply(int number, uint64_t value)
{
	static uint64_t contents[512 * WORDS];
	bool tracked = mappings[number].tracked;
	struct uffdio_copy request = { (uintptr_t)page(number), (uintptr_t)filled(contents, value),
				       mappings[number].length, tracked ? UFFDIO_COPY_MODE_WP : 0, 0 };

	if (!tracked)
		enrol(number, UFFDIO_REGISTER_MODE_MISSING);
	need(ioctl(userfault_file, UFFDIO_COPY, &request) == 0 || errno == EEXIST, "UFFDIO_COPY");
	if (!tracked)
		withdraw(number);
}

/* Older headers lack UFFDIO_MOVE. */
static void move(int number, int to)
{
	uint64_t request[5] = { (uintptr_t)page(to), (uintptr_t)page(number), PAGE };

	map(to, PAGE, PRIVATE_ANON);
	enrol(to, UFFDIO_REGISTER_MODE_MISSING);
	need(ioctl(userfault_file, _IOWR(UFFDIO, 0x05, uint64_t[5]), request) == 0, "UFFDIO_MOVE of this page");
	untrack(number);
	withdraw(to);
}

static sigjmp_buf interrupted;

static void on_fault(int number)
{
	siglongjmp(interrupted, number);
}

/* The signal that it got, or 0. */
static int try_store(int number, uint64_t value)
{
	volatile int got;

	signal(SIGSEGV, on_fault);
	signal(SIGBUS, on_fault);
	if ((got = sigsetjmp(interrupted, true)) == 0)
		filled(page(number), value);
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	return got;
}

static void store(int number, uint64_t value)
{
	bool refused = try_store(number, value);

	report(refused == mappings[number].read_only, refused ? "refused" : "stored");
}

/* Whatever tracks the page must learn of the store. */
static void store_tracked(int number, uint64_t value)
{
	bool watched = mappings[number].tracked;
	int got = try_store(number, value);

	if (got == SIGBUS) {
		untrack(number);
		watched = false;
		got = try_store(number, value);
	}
	if (!got && tracks_soft_dirty && mappings[number].length == PAGE)
		watched |= !(pagemap_entry(page(number)) >> 55 & 1);
	report(got ? mappings[number].read_only : !mappings[number].read_only && !watched,
	       got ? "refused" : watched ? "stored, and nobody noticed" : "stored");
}

static void touch(int number)
{
	need(madvise(page(number), PAGE, 23 /* MADV_POPULATE_WRITE */) == 0, "MADV_POPULATE_WRITE");
}

static void force(int number, uint64_t value)
{
	uint64_t contents[WORDS];
	int memory = open("/proc/self/mem", O_WRONLY);

	need(pwrite(memory, filled(contents, value), PAGE, (uintptr_t)page(number)) > 0, "a store by /proc/self/mem");
	close(memory);
}

/* process_vm_readv() pins the page for a moment. */
static void unshare_page(int number)
{
	uint64_t word;

	need(process_vm_readv(getpid(), &(struct iovec){ &word, 8 }, 1, &(struct iovec){ page(number), 8 }, 1, 0) > 0,
	     "process_vm_readv");
}

/* A plain reference is a page that vmsplice() has put into a pipe. */
static int pipes[REFERENCES][2];

static void open_pipe(int reference)
{
	need(pipe2(pipes[reference], O_NONBLOCK) == 0, "pipe");
}

static void get(int reference, int number)
{
	need(vmsplice(pipes[reference][1], &(struct iovec){ page(number), PAGE }, 1, 0) == PAGE, "vmsplice");
}

static uint64_t read_pipe(int reference)
{
	uint64_t value;

	need(read(pipes[reference][0], &value, sizeof(value)) == sizeof(value), "reading the pipe");
	return value;
}

static void empty_pipe(int reference)
{
	char rest[PAGE];

	while (read(pipes[reference][0], rest, sizeof(rest)) > 0)
		continue;
}

/* A writable pin is the fixed buffer of an io_uring. */
static struct ring {
	int fd, scratch;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *request;
} rings[REFERENCES];

static void open_ring(int reference)
{
	struct ring *ring = &rings[reference];

	ring->fd = syscall(SYS_io_uring_setup, 1, &ring->layout);
	need(ring->fd >= 0, "io_uring");
	ring->queues = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQ_RING);
	ring->request = mmap(NULL, sizeof(*ring->request), READ_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQES);
	ring->scratch = memfd_create("scratch", 0);
	need(ring->queues != MAP_FAILED && ring->request != MAP_FAILED && ring->scratch >= 0, "mapping the io_uring");
}

static void pin_writable(int reference, int number)
{
	struct iovec buffer = { page(number), PAGE };

	need(syscall(SYS_io_uring_register, rings[reference].fd, IORING_REGISTER_BUFFERS, &buffer, 1) == 0,
	     "registering the page with io_uring");
}

/* Copies between the pinned page and a scratch file. The address only names the buffer. */
static void transfer(struct ring *ring, int number, uint8_t operation)
{
	uint32_t *tail = (void *)(ring->queues + ring->layout.sq_off.tail);
	uint32_t *head = (void *)(ring->queues + ring->layout.cq_off.head);
	struct io_uring_cqe *results = (void *)(ring->queues + ring->layout.cq_off.cqes);

	*ring->request = (struct io_uring_sqe){ operation, .fd = ring->scratch, .addr = (uintptr_t)page(number), .len = PAGE };
	__atomic_add_fetch(tail, 1, __ATOMIC_RELEASE);
	need(syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1, "io_uring_enter");
	errno = -results[*head % ring->layout.cq_entries].res;
	need(errno == -(int)PAGE, "a transfer by io_uring");
	__atomic_add_fetch(head, 1, __ATOMIC_RELEASE);
}

static uint64_t read_ring(int reference, int number)
{
	uint64_t value;

	transfer(&rings[reference], number, IORING_OP_WRITE_FIXED);
	need(pread(rings[reference].scratch, &value, sizeof(value), 0) > 0, "reading the scratch file");
	return value;
}

static void write_ring(int reference, int number, uint64_t value)
{
	uint64_t contents[WORDS];

	need(pwrite(rings[reference].scratch, filled(contents, value), PAGE, 0) > 0, "writing the scratch file");
	transfer(&rings[reference], number, IORING_OP_READ_FIXED);
}

static void unpin_writable(int reference)
{
	need(syscall(SYS_io_uring_register, rings[reference].fd, IORING_UNREGISTER_BUFFERS, NULL, 0) == 0, "unpinning");
}

/*
 * A read-only pin is a process_vm_readv() that is held up. It copies by turns into a gate, which is a page that
 * userfaultfd has yet to supply, and into the value of the next read.
 */
static struct reader {
	pid_t helper, target;
	int faults, reads;
	char *gates, stack[4 * PAGE];
	uint64_t values[WORDS / 2];
	struct iovec source, parts[WORDS];
} readers[REFERENCES];

static int read_slowly(void *data)
{
	struct reader *reader = data;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return syscall(SYS_process_vm_readv, reader->target, reader->parts, WORDS, &reader->source, 1, 0);
}

static void await_gate(struct reader *reader)
{
	struct uffd_msg fault;

	poll(&(struct pollfd){ reader->faults, POLLIN, 0 }, 1, 20000);
	need(read(reader->faults, &fault, sizeof(fault)) > 0, "a pin by process_vm_readv");
}

static void pin_read_only(int reference, int process, int number)
{
	struct reader *reader = &readers[reference];
	struct uffdio_register gates = { .range.len = WORDS / 2 * PAGE, .mode = UFFDIO_REGISTER_MODE_MISSING };

	reader->target = shared->pids[process];
	reader->source = (struct iovec){ page(number), PAGE };
	reader->faults = open_userfaultfd(0);
	reader->gates = mmap(NULL, gates.range.len, READ_WRITE, PRIVATE_ANON, -1, 0);
	gates.range.start = (uintptr_t)reader->gates;
	need(ioctl(reader->faults, UFFDIO_REGISTER, &gates) == 0, "registering with userfaultfd");
	for (size_t i = 0; i < WORDS / 2; i++) {
		reader->parts[2 * i] = (struct iovec){ reader->gates + i * PAGE, 8 };
		reader->parts[2 * i + 1] = (struct iovec){ &reader->values[i], 8 };
	}
	reader->helper = clone(read_slowly, reader->stack + sizeof(reader->stack), CLONE_VM | SIGCHLD, reader);
	need(reader->helper > 0, "clone");
	await_gate(reader);
}

static uint64_t read_pinned(int reference)
{
	struct reader *reader = &readers[reference];
	struct uffdio_zeropage gate = { .range = { (uintptr_t)reader->gates + reader->reads * PAGE, PAGE } };

	need(ioctl(reader->faults, UFFDIO_ZEROPAGE, &gate) == 0, "UFFDIO_ZEROPAGE");
	await_gate(reader);
	return *(volatile uint64_t *)&reader->values[reader->reads++];
}

static void unpin_read_only(int reference)
{
	kill(readers[reference].helper, SIGKILL);
	waitpid(readers[reference].helper, NULL, 0);
}

static void on_timeout(int number)
{
	dprintf(1, "Bail out! A process hung or died, and signal %d ended the wait.\n", number);
	_exit(1);
}

/* One processor, so that no page waits in the LRU batch of another. */
static void set_up(void)
{
	cpu_set_t one;

	dprintf(1, "TAP version 13\n1..%d\n", TESTS);
	shared = mmap(NULL, sizeof(*shared), READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	signal(SIGALRM, on_timeout);
	alarm(120);
	errno = EINVAL;
	need(sysconf(_SC_PAGESIZE) == PAGE, "pages of 4 KiB");
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int process = 0; process < PROCESSES; process++)
		need(pipe(batons[process]) == 0, "pipe");
	file = memfd_create("file", 0);
	need(ftruncate(file, HUGE) == 0, "a file in memory");
	arena = mmap(NULL, 512 * STRIDE + 2 * HUGE, PROT_NONE, PRIVATE_ANON, -1, 0);
	need(arena != MAP_FAILED, "address space");
	arena += HUGE - (uintptr_t)arena % HUGE;
}
