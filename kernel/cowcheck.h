/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The ioctls of /dev/cowcheck. Addresses are the caller's and are page-aligned. References and holds
 * belong to the open file, so they pass through fork and end when its last user closes it or dies.
 */
#ifndef COWCHECK_H
#define COWCHECK_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define COWCHECK_DEVICE			"/dev/cowcheck"
#define COWCHECK_MAX_REFERENCES		1024
#define COWCHECK_MAX_HOLDS		4096
#define COWCHECK_MAX_HOLD_COUNT		(1 << 20)
#define COWCHECK_LOCK_SECONDS		10
#define COWCHECK_MAX_THREADS		16
#define COWCHECK_MAX_ROUNDS		10000000
#define COWCHECK_MAX_FOLIO_PAGES	512

#define COWCHECK_TAKE_PIN	1	/* FOLL_PIN; without it, FOLL_GET */
#define COWCHECK_TAKE_WRITE	2
#define COWCHECK_TAKE_LONGTERM	4	/* needs COWCHECK_TAKE_PIN */
#define COWCHECK_TAKE_SLOW	8	/* without trying GUP-fast */
#define COWCHECK_TAKE_RANGED	16	/* in one call with the page before it, if that can be had */
#define COWCHECK_TAKE_MIRROR	32	/* no reference, but an empty mirror, which only its process can use */

struct cowcheck_take {
	__u64 address;
	__u32 flags;
	__u32 handle;		/* out */
};

/* The aligned 64-bit word at `offset` in a referenced page. */
struct cowcheck_word {
	__u32 handle;
	__u32 offset;
	__u64 value;
};

enum { COWCHECK_BY_ADDRESS, COWCHECK_BY_HANDLE, COWCHECK_BY_FRAME };

/* The entry. One that is not present, swapped, migrating or on a device is empty. */
#define COWCHECK_PRESENT	0x0001
#define COWCHECK_SWAPPED	0x0002
#define COWCHECK_WRITABLE	0x0004
#define COWCHECK_HUGE_ENTRY	0x0008
#define COWCHECK_DIRTY		0x2000
#define COWCHECK_HINTING	0x20000	/* present, but made inaccessible by NUMA balancing */
#define COWCHECK_UFFD_WP	0x40000	/* userfaultfd's mark, which an empty entry may have too */
#define COWCHECK_SOFT_CLEAN	0x80000	/* not written since the soft-dirty bits were cleared */
#define COWCHECK_SOFT_TRACKED	0x100000 /* its mapping has no VM_SOFTDIRTY */
#define COWCHECK_MERGEABLE	0x200000 /* its mapping has been offered to KSM */
#define COWCHECK_MIGRATING	0x400000 /* it remembers whether it was writable and exclusive */
#define COWCHECK_ON_DEVICE	0x800000 /* it leads to private device memory */
#define COWCHECK_CEDED		0x1000000 /* present, but exclusive to a device */
#define COWCHECK_MIRROR		0x2000000 /* only the frame is told, whether it is writable, and the zero page */
/* The page. A swap entry also has an exclusive bit. */
#define COWCHECK_EXCLUSIVE	0x0010
#define COWCHECK_ANON		0x0020
#define COWCHECK_KSM		0x0040
#define COWCHECK_ZERO		0x0080
#define COWCHECK_HUGETLB	0x0100
#define COWCHECK_MAYBE_PINNED	0x0200
#define COWCHECK_SWAPCACHE	0x0400
#define COWCHECK_WRITEBACK	0x0800
#define COWCHECK_WAITERS	0x1000
#define COWCHECK_MAYBE_SHARED	0x4000	/* of a large folio, from Linux 6.15 */
#define COWCHECK_PAGE_DIRTY	0x8000
#define COWCHECK_LAZYFREE	0x10000

struct cowcheck_page {
	__u64 frame;
	__u64 folio;		/* the first frame of its folio */
	__u64 slot;		/* of a swap entry, or of a page in the swap cache */
	__u32 flags;
	__u32 pages;		/* in its folio */
	__u32 refcount;		/* of the folio */
	__u32 mapcount;		/* of this page */
	__u32 node;
	__u32 reserved;
};

/* Takes no fault and leaves no trace. */
struct cowcheck_inspect {
	__u64 by;
	__u64 which;
	struct cowcheck_page page;	/* out */
};

/* The same by an address of another process. */
struct cowcheck_inspect_other {
	__u64 pid;
	__u64 address;
	struct cowcheck_page page;	/* out */
};

/* Take the unshare fault of a read-only pin, in place of a write fault. */
#define COWCHECK_UNSHARE_READ_ONLY	1

struct cowcheck_unshare {
	__u64 address;
	__u64 length;
	__u64 flags;
};

/* Extra references to an LRU or hugetlb folio, and perhaps its lock, as reclaim or KSM might have. */
struct cowcheck_hold {
	__u64 frame;
	__u32 count;
	__u32 lock;		/* 0 or 1; the lock lapses after COWCHECK_LOCK_SECONDS */
};

/* For a process with one thread. `entry` is 0 at first, and then as the last call has left it. */
struct cowcheck_translation {
	__u64 address;
	__u64 entry;
	__u64 is_stale;		/* out: the TLB still allows what that entry did, and the present one does not */
};

enum { COWCHECK_PAPER, COWCHECK_COMPACT, COWCHECK_PER_PAGE };

/* Thread n is the address space n * id_step, so a step of 0 must fail. */
struct cowcheck_selftest {
	__u32 scheme;
	__u32 threads;
	__u32 rounds;
	__u32 id_step;
	__u64 seed;
	__u64 exclusive;	/* out: answers that the naive count confirmed, of each kind */
	__u64 shared;
	__u64 wrong;
};

struct cowcheck_benchmark {
	__u32 scheme;
	__u32 pages;
	__u64 rounds;
	__u64 map_unmap_ns;	/* out: for all the rounds */
	__u64 query_ns;
};

#define COWCHECK_TAKE		_IOWR(0xC0, 1, struct cowcheck_take)
#define COWCHECK_RELEASE	_IOW(0xC0, 2, __u32)
#define COWCHECK_READ		_IOWR(0xC0, 3, struct cowcheck_word)
#define COWCHECK_WRITE		_IOW(0xC0, 4, struct cowcheck_word)
#define COWCHECK_INSPECT	_IOWR(0xC0, 5, struct cowcheck_inspect)
#define COWCHECK_UNSHARE	_IOW(0xC0, 6, struct cowcheck_unshare)
#define COWCHECK_WRPROTECT	_IOW(0xC0, 7, __u64)
#define COWCHECK_HOLD		_IOW(0xC0, 8, struct cowcheck_hold)
#define COWCHECK_DROP_HOLDS	_IO(0xC0, 9)
#define COWCHECK_SELFTEST	_IOWR(0xC0, 10, struct cowcheck_selftest)
#define COWCHECK_BENCHMARK	_IOWR(0xC0, 11, struct cowcheck_benchmark)
#define COWCHECK_HINT		_IOW(0xC0, 12, __u64)
#define COWCHECK_INSPECT_OTHER	_IOWR(0xC0, 13, struct cowcheck_inspect_other)
/* Returns a file whose page n, on node n, can pause a move_pages() that names it first. From Linux 6.8. */
#define COWCHECK_NEW_GATE	_IO(0xC0, 14)
/* Has a mirror take the faults of a read, or of a write if the word's value is not 0. */
#define COWCHECK_FILL		_IOW(0xC0, 18, struct cowcheck_word)
/* Keeps the file with this descriptor open for as long as the module's own. */
#define COWCHECK_KEEP_FILE	_IOW(0xC0, 19, __u32)
#define COWCHECK_RENEW		_IOWR(0xC0, 20, struct cowcheck_translation)
/* Returns how many folios are charged to some process and on no LRU list. From Linux 6.12. */
#define COWCHECK_COUNT_STRAYS	_IO(0xC0, 21)

/* The ioctls of that file. A gate is shut only to the task that has shut it. */
#define COWCHECK_GATE_SHUT	 _IO(0xC0, 15)
#define COWCHECK_GATE_IS_REACHED _IO(0xC0, 16)
#define COWCHECK_GATE_OPEN	 _IO(0xC0, 17)

#endif
