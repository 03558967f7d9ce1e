// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The parts of a reproducer, beside those of runner/system.c and runner/steps.h. src/cowcheck/linux/reproducer/
 * takes those that a scenario's steps use, and adds the steps. A part ends at a blank line with no indented line
 * after it. One that defines no name is always taken.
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
#include <time.h>
#include <unistd.h>

/* THE SCENARIO'S NAMES */

#define PAGE 4096UL
#define MTHP (16 * PAGE)
#define HUGE (512 * PAGE)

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

#define MUST(condition) need(condition, #condition)

#define DO(call) need((call) == 0, #call)

/* With these two errors, a call has seen harm for itself. */
static void need_harmless(bool done, const char *what)
{
	if (!done && (errno == ENOTRECOVERABLE || errno == EILSEQ)) {
		shared->failed++;
		dprintf(1, "# %s: %s\n", step, errno == ENOTRECOVERABLE ? "an access got through" : "the kernel read another value");
	}
	need(done, what);
}

#define HARMLESS(call) need_harmless((call) == 0, #call)

static char *arena;

static char *address_of(int page)
{
	return arena + page * STRIDE;
}

/* A store fills its page, so that a reference can read another word of it each time. */
#define STORE_STRIDE 1

#define VACATE(page, length) unmap(page, length)

#define PAGES 1024

#define FILE_PAGE(page) (page)

static int scratch_file;

#define SCRATCH_FILE scratch_file

/* A file stands for the process that opened it. None is closed, since that would bring back every page. */
static int test_device_file(void)
{
	int file = open("/dev/hmm_dmirror0", O_RDWR);

	need(file >= 0, "the kernel's test device, CONFIG_TEST_HMM");
	return file;
}

#define TEST_DEVICE_FILE test_device_file()

static bool has_variant(const char *name)
{
	return strstr(VARIANTS, name);
}

/* THE RUNNER'S PARTS */

static bool tracks_soft_dirty;

/* The child goes on with the same steps, and dies with its parent. */
static void fork_as(int child)
{
	pid_t pid;

	start_reading_events();
	need((pid = fork()) >= 0, "fork");
	if (pid) {
		stop_reading_events();
		shared->pids[child] = pid;
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	self = child;
	tracks_soft_dirty = false;
	after_fork_in_child();
}

/* The first access to a huge range fills its last page too, if it gets a huge page. */
static void map_thp(bool written)
{
	DO(map(0, HUGE, PRIVATE_ANON, -1));
	need(madvise(arena, HUGE, MADV_HUGEPAGE) == 0, "transparent huge pages");
	if (written)
		filled(arena, 0);
	load(0);
	errno = ENOMEM;
	need(pagemap_entry(address_of(511)) >> 63, "a transparent huge page");
	advise_on_size(arena, HUGE);
}

static void map_mthp(void)
{
	DO(map(0, MTHP, PRIVATE_ANON, -1));
	need(madvise(arena, MTHP, MADV_HUGEPAGE) == 0, "transparent huge pages");
	filled(arena, 0);
	errno = ENOMEM;
	need(pagemap_entry(arena + MTHP - PAGE) >> 63, "a folio of 64 KiB; write madvise to hugepages-64kB/enabled");
	advise_on_size(arena, MTHP);
}

static void page_out(int page, size_t length)
{
	struct sysinfo system;

	errno = ENOSPC;
	need(mappings[page].lazy || (sysinfo(&system) == 0 && system.freeswap), "swap space");
	DO(advise(page, length, MADV_PAGEOUT));
	if (pagemap_entry(address_of(page)) >> 63)
		dprintf(1, "# %s: the page stayed in memory\n", step);
}

static void migrate(int page)
{
	void *address = address_of(page);
	int node = 0;

	syscall(SYS_move_pages, 0, 1, &address, NULL, &node, 0);
	need(move_to_node(address, !node) == 0, "a second NUMA node");
}

/* One scan by KSM notes the checksums, the next merges, and a third finds a KSM page's other mappers. */
static bool await_three_scans(long scans_before)
{
	uint64_t deadline = now_ns() + 20000000000ULL;

	while (read_number("/sys/kernel/mm/ksm/full_scans") < scans_before + 3)
		if (sched_yield() || now_ns() > deadline)
			return false;
	return true;
}

/* KSM needs two equal pages. It is switched on for three scans, and then left as it was. */
static void merge(int page)
{
	size_t length = has_variant("replaced") ? 2 * PAGE : PAGE;
	char *twins = mmap(NULL, length, READ_WRITE, PRIVATE_ANON, -1, 0);
	long was_running = read_number("/sys/kernel/mm/ksm/run"), scans = read_number("/sys/kernel/mm/ksm/full_scans");
	bool scanned;

	filled(twins + length - PAGE, load(page));
	need(madvise(filled(twins, load(page)), length, MADV_MERGEABLE) == 0, "KSM");
	DO(advise(page, mappings[page].length, MADV_MERGEABLE));
	need(write_file("/sys/kernel/mm/ksm/run", "1"), "starting KSM");
	scanned = await_three_scans(scans);
	need(write_file("/sys/kernel/mm/ksm/run", was_running == 1 ? "1" : "0"), "stopping KSM");
	errno = ETIME;
	need(scanned, "three scans by KSM");
	munmap(twins, length);
}

/* A word that was just written is soft-dirty, unless the kernel lacks those bits. */
static void clear_soft_dirty(void)
{
	volatile uint64_t written = 1;

	errno = ENOSYS;
	need(pagemap_entry((void *)&written) >> 55 & 1, "soft-dirty bits");
	DO(track_soft());
	tracks_soft_dirty = true;
}

static void move_page(int page, int to)
{
	int refusal = 0;

	DO(move(page, to, &refusal));
	need((errno = refusal) == 0, "UFFDIO_MOVE of this page");
}

static void move_whole(int page)
{
	DO(move_block(page));
	errno = EBUSY;
	need(!(pagemap_entry(address_of(page)) >> 62), "UFFDIO_MOVE of this page");
}

static void expect_record(int page)
{
	bool recorded = pagemap_entry(address_of(page)) >> 55 & 1;

	report(recorded, recorded ? "soft-dirty" : "not soft-dirty");
}

static void expect_no_mark(int page)
{
	bool marked = pagemap_entry(address_of(page)) >> 57 & 1;

	report(!marked, marked ? "write-protected by userfaultfd" : "not write-protected");
}

static void store(int page, uint64_t value)
{
	bool refused = try_store(page, value);

	report(refused == mappings[page].read_only, refused ? "refused" : "stored");
}

/* Whatever tracks the page must learn of the store. */
static void store_tracked(int page, uint64_t value)
{
	bool noticed, refused = store_with_notice(page, value, &noticed), missed = mappings[page].tracked;

	if (!refused && tracks_soft_dirty && mappings[page].length == PAGE)
		missed |= !(pagemap_entry(address_of(page)) >> 55 & 1);
	report(refused ? mappings[page].read_only : !mappings[page].read_only && !missed,
	       refused ? "refused" : missed ? "stored, and nobody noticed" : "stored");
}

static void touch(int page)
{
	need(madvise(address_of(page), PAGE, 23 /* MADV_POPULATE_WRITE */) == 0, "MADV_POPULATE_WRITE");
}

/* process_vm_readv() pins the page for a moment. */
static void unshare_page(int page)
{
	struct iovec source = { address_of(page), 8 };
	uint64_t word;

	need(process_vm_readv(getpid(), &(struct iovec){ &word, 8 }, 1, &source, 1, 0) > 0, "process_vm_readv");
}

/* A plain reference is a page that vmsplice() has put into a pipe. */
static int pipes[REFERENCES][2];

static void open_pipe(int reference)
{
	need(pipe2(pipes[reference], O_NONBLOCK) == 0, "pipe");
}

static void get(int reference, int page)
{
	need(vmsplice(pipes[reference][1], &(struct iovec){ address_of(page), PAGE }, 1, 0) == PAGE, "vmsplice");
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

static void pin_writable(int reference, int page)
{
	struct iovec buffer = { address_of(page), PAGE };

	need(syscall(SYS_io_uring_register, rings[reference].fd, IORING_REGISTER_BUFFERS, &buffer, 1) == 0,
	     "registering the page with io_uring");
}

/* Copies between the pinned page and a scratch file. The address only names the buffer. */
static void transfer(struct ring *ring, int page, uint8_t operation)
{
	uint32_t *tail = (void *)(ring->queues + ring->layout.sq_off.tail);
	uint32_t *head = (void *)(ring->queues + ring->layout.cq_off.head);
	struct io_uring_cqe *results = (void *)(ring->queues + ring->layout.cq_off.cqes);

	*ring->request = (struct io_uring_sqe){ operation, .fd = ring->scratch, .addr = (uintptr_t)address_of(page), .len = PAGE };
	__atomic_add_fetch(tail, 1, __ATOMIC_RELEASE);
	need(syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1, "io_uring_enter");
	errno = -results[*head % ring->layout.cq_entries].res;
	need(errno == -(int)PAGE, "a transfer by io_uring");
	__atomic_add_fetch(head, 1, __ATOMIC_RELEASE);
}

static uint64_t read_ring(int reference, int page)
{
	uint64_t value;

	transfer(&rings[reference], page, IORING_OP_WRITE_FIXED);
	need(pread(rings[reference].scratch, &value, sizeof(value), 0) > 0, "reading the scratch file");
	return value;
}

static void write_ring(int reference, int page, uint64_t value)
{
	uint64_t contents[WORDS];

	need(pwrite(rings[reference].scratch, filled(contents, value), PAGE, 0) > 0, "writing the scratch file");
	transfer(&rings[reference], page, IORING_OP_READ_FIXED);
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

static void pin_read_only(int reference, int process, int page)
{
	struct reader *reader = &readers[reference];
	struct uffdio_register gates = { .range.len = WORDS / 2 * PAGE, .mode = UFFDIO_REGISTER_MODE_MISSING };

	reader->target = shared->pids[process];
	reader->source = (struct iovec){ address_of(page), PAGE };
	need((reader->faults = open_userfaultfd(0, 0)) >= 0, "userfaultfd");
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
	dprintf(1, "TAP version 13\n1..%d\n", TESTS);
	shared = mmap(NULL, sizeof(*shared), READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	signal(SIGALRM, on_timeout);
	alarm(120);
	errno = EINVAL;
	need(sysconf(_SC_PAGESIZE) == PAGE, "pages of 4 KiB");
	stay_on_this_cpu();
	for (int process = 0; process < PROCESSES; process++)
		need(pipe(batons[process]) == 0, "pipe");
	scratch_file = memfd_create("file", 0);
	need(ftruncate(scratch_file, PAGES * PAGE) == 0, "a file in memory");
	arena = reserve(PAGES * STRIDE);
}
