/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the reproducers share. Build one with `cc -O2 -pthread NAME.c`, and run it as root in a guest or on a test
 * machine. It exits 1 if the bug shows, 0 if it does not, and 4 if the machine lacks something.
 */
#ifndef FINDING_H
#define FINDING_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096UL
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Bits of an entry in /proc/self/pagemap. A migration entry counts as swapped. */
#define SOFT_DIRTY (1ULL << 55)
#define SWAPPED (1ULL << 62)
#define PRESENT (1ULL << 63)

enum { PASS = 0, FAIL = 1, SKIP = 4 };

static inline void __attribute__((noreturn)) skip(const char *what)
{
	printf("SKIP: this needs %s\n", what);
	exit(SKIP);
}

/* For a call that sets errno. */
static inline void need(bool done, const char *what)
{
	if (done)
		return;
	printf("SKIP: this needs %s: %m\n", what);
	exit(SKIP);
}

static inline int verdict(bool shows, const char *wrong, const char *right)
{
	printf("%s: %s\n", shows ? "BUG" : "ok", shows ? wrong : right);
	return shows ? FAIL : PASS;
}

/* At an address, it replaces what is there. */
static inline char *map(void *address, size_t length, int protection)
{
	char *area = mmap(address, length, protection, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

	need(area != MAP_FAILED, "mmap");
	return area;
}

static inline char load(const char *address)
{
	return *(const volatile char *)address;
}

static inline void store(char *address, char value)
{
	*(volatile char *)address = value;
}

static inline void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	need(sched_setaffinity(0, sizeof(set), &set) == 0, "a processor of its choice");
}

static inline uint64_t pagemap(const char *address)
{
	static int file = -1;
	uint64_t entry;

	if (file < 0)
		file = open("/proc/self/pagemap", O_RDONLY);
	need(pread(file, &entry, sizeof(entry), (uintptr_t)address / PAGE * sizeof(entry)) == sizeof(entry), "pagemap");
	return entry;
}

static inline void clear_soft_dirty(void)
{
	static int file = -1;

	if (file < 0)
		file = open("/proc/self/clear_refs", O_WRONLY);
	need(write(file, "4", 1) == 1, "clear_refs");
}

/* Call it on a page that was just written. */
static inline void need_soft_dirty(const char *address)
{
	if (!(pagemap(address) & SOFT_DIRTY))
		skip("CONFIG_MEM_SOFT_DIRTY");
}

/* Userfaultfd then reports a store by SIGBUS, so that no thread has to listen. */
static inline void write_protect(char *area, size_t length, uint64_t features)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_SIGBUS | features };
	struct uffdio_register range = { .range = { (uintptr_t)area, length }, .mode = UFFDIO_REGISTER_MODE_WP };
	struct uffdio_writeprotect protection = { .range = range.range, .mode = UFFDIO_WRITEPROTECT_MODE_WP };
	int faults = syscall(SYS_userfaultfd, 0);

	need(faults >= 0 && ioctl(faults, UFFDIO_API, &api) == 0, "userfaultfd");
	need(ioctl(faults, UFFDIO_REGISTER, &range) == 0 && ioctl(faults, UFFDIO_WRITEPROTECT, &protection) == 0,
	     "write protection by userfaultfd");
}

static inline sigjmp_buf *before_store(void)
{
	static sigjmp_buf place;

	return &place;
}

static inline void abandon_store(int number)
{
	siglongjmp(*before_store(), number);
}

static inline bool store_is_reported(char *address)
{
	signal(SIGBUS, abandon_store);
	if (sigsetjmp(*before_store(), 1))
		return true;
	store(address, 2);
	return false;
}

#endif
